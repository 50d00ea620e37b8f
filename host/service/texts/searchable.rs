//! A resource's whole text: as a caller, to cut hits from, and as nobody, for the index.

use std::sync::Arc;

use super::conversions::{self, Trail};
use super::excerpt::Note;
use super::{Part, Piece, Texts};
use crate::backends::disk::Key;
use crate::base::account::Account;
use crate::base::content::Content;
use crate::model::inputs::{Inputs, Recorder};
use crate::service::error::ReadError;
use crate::service::plugins::{IndexPass, Permit, Plugin};
use crate::service::reads::{Accept, Ranges};

const NO_CONVERTER: &str =
    "It is a document, and no converter is enabled, such as builtin:documents.";
const MISREAD: &str = "It does not decode cleanly, so words with accents may be missed. \
    `read_resource` takes an `encoding`, and so does the plugin's configuration.";
const OTHER_PARTS: &str = "It has parts under other URIs, which only `read_resource` gives.";

/// All that the indexer learns of a resource that could be read.
#[derive(Default)]
pub struct Extract {
    pub text: String,
    /// Why `text` is not all that there is to read, as a sentence.
    pub shortfall: Option<String>,
    /// The names of the converted texts that are kept for it.
    pub converted: Vec<Key>,
    /// Whether another try may give more, though nothing has changed.
    pub may_differ: bool,
}

impl Texts {
    /// An ordinary read. Its lines have the numbers that [`Self::read`] gives them.
    pub async fn whole(&self, account: &Arc<Account>, uri: &str) -> Result<String, ReadError> {
        let read = self.reads.read(account, uri, Accept::WholeOrRanges).await?;
        let declare =
            |mime_type: Option<&str>| self.declare(&read.plugin, mime_type, Some(account));
        Ok(joined(self.parts(&read, declare).await?))
    }

    /// Converts nothing if the inputs are not `wanted`.
    pub async fn extract(
        &self,
        pass: IndexPass,
        wanted: impl Fn(&Inputs) -> bool,
    ) -> (Result<Extract, ReadError>, Inputs) {
        let called = Plugin::contents(&pass).await;
        if !wanted(&called.inputs) {
            return (Ok(Extract::default()), called.inputs);
        }
        let failed = |failure| ReadError::of(&pass.plugin().id, failure);
        let contents = called.outcome.map(|raw| raw.contents).map_err(failed);
        let recorder = Recorder::new(called.inputs);
        let extract = self.extract_from(pass, contents, &recorder).await;
        (extract, recorder.finish())
    }

    /// Blocks.
    pub fn remove_converted(&self, names: &[Key]) {
        if let Some(place) = conversions::place(&self.plugins.state().config) {
            names.iter().for_each(|name| place.remove(name));
        }
    }

    async fn extract_from(
        &self,
        pass: IndexPass,
        contents: Result<Vec<Content>, ReadError>,
        recorder: &Recorder,
    ) -> Result<Extract, ReadError> {
        let (plugin, own_uri) = (pass.plugin().clone(), pass.request().uri.clone());
        let (mut parts, mut shortfall) = (Vec::new(), None);
        let mut trail = Trail {
            skips_memory: true,
            ..Trail::default()
        };
        match contents {
            Ok(contents) => {
                for content in contents {
                    // Those have access checks of their own, which an index cannot keep apart.
                    if content.uri != own_uri {
                        shortfall = Some(OTHER_PARTS.to_owned());
                        continue;
                    }
                    let declared = self.declare(&plugin, content.mime_type.as_deref(), None);
                    parts.push(
                        self.part(content.uri, content.body, declared, &mut trail)
                            .await?,
                    );
                }
            }
            Err(error) if Ranges::may_help(&error) => {
                let ranges = Ranges::open(Box::new(pass), Some(recorder.clone()))
                    .await
                    .ok_or(error)?;
                let declared = self.declare(&plugin, ranges.mime_type.as_deref(), None);
                parts.push(self.part_from(&ranges, declared, &mut trail).await?);
            }
            Err(error) => return Err(error),
        }
        let lacking = parts.iter().find_map(|part| match &part.piece {
            Piece::Unconverted(why) => Some(why.clone()),
            Piece::Text {
                note: Some(Note::Malformed(_) | Note::HasNul),
                ..
            } => Some(MISREAD.into()),
            _ => None,
        });
        Ok(Extract {
            shortfall: (lacking.or(shortfall))
                .or_else(|| trail.lacked_a_converter.then(|| NO_CONVERTER.into())),
            text: joined(parts),
            converted: trail.saved,
            may_differ: trail.may_differ,
        })
    }
}

/// No line runs from one content into the next.
fn joined(parts: Vec<Part>) -> String {
    let texts = parts.into_iter().filter_map(|part| match part.piece {
        Piece::Text { text, .. } => Some(text),
        _ => None,
    });
    let join = |all: String, text: String| match all.is_empty() || all.ends_with('\n') {
        true => all + &text,
        false => all + "\n" + &text,
    };
    texts.reduce(join).unwrap_or_default()
}
