//! Reads one resource for the index. This is the only user of an [`IndexPass`].

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{Context, Gap};
use crate::backends::disk::Key;
use crate::backends::index::Document;
use crate::base::text::clipped;
use crate::model::inputs::{Inputs, Lifetime, Seen};
use crate::model::routing::Listed;
use crate::service::error::ReadError;
use crate::service::plugins::{IndexPass, Plugin};
use crate::service::texts::Extract;

const LISTING_TYPE: &str = "text/uri-list";
const RETRY_DELAY: Duration = Duration::from_secs(600);
/// A failure that comes sooner costs a search little to try again.
const QUICK: Duration = Duration::from_millis(500);
const MAX_NAME_BYTES: usize = 2000;
/// A first line that is longer is no title.
const MAX_TITLE_BYTES: usize = 300;

pub struct Reading {
    pub listed: Arc<Listed>,
    pub began: Instant,
    pub text: String,
    pub gap: Option<Gap>,
    pub converted: Vec<Key>,
    /// None if it was not read.
    pub inputs: Option<Inputs>,
    pub life: Life,
}

/// How long a reading holds, if its inputs are not seen to change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    /// And any process can tell whether they have, so it may go to disk.
    Portable,
    Local,
    Until(Instant),
    /// Every search has to read it again.
    Momentary,
    /// Likewise, until its files have stood still for a while.
    Unsettled,
}

/// What is stored with a document, for any server to judge whether it is still right.
#[derive(Serialize, Deserialize)]
pub struct Record<'a> {
    /// Random.
    pub id: u64,
    pub uri: String,
    /// See [`digest_of`].
    pub described: u64,
    #[serde(borrow)]
    pub files: Vec<(&'a [u8], Seen)>,
    pub gap: Option<Gap>,
    pub converted: Vec<Key>,
}

impl Reading {
    pub async fn of(context: Arc<Context>, plugin: Arc<Plugin>, listed: Arc<Listed>) -> Self {
        let began = context.changes.clock.now();
        let mut reading = Self {
            began,
            text: String::new(),
            gap: None,
            converted: Vec::new(),
            inputs: None,
            life: Life::Portable,
            listed,
        };
        if is_folder(&reading.listed) {
            return reading;
        }
        let Some(pass) = IndexPass::issue(&context.plugins.state(), &plugin, &reading.listed.uri)
        else {
            (reading.gap, reading.life) = (Some(Gap::Failed), Life::Momentary);
            return reading;
        };
        let is_wanted = |inputs: &Inputs| exclusion(inputs, &plugin).is_none();
        let (extract, inputs) = context.texts.extract(pass, is_wanted).await;
        reading.life = life_of(&inputs);
        match (exclusion(&inputs, &plugin), extract) {
            (Some(gap), _) => (reading.gap, reading.life) = (Some(gap), Life::Local),
            (None, Ok(extract)) => reading.take(extract),
            (None, Err(error)) => {
                let may_pass = !inputs.is_storable()
                    || matches!(
                        error,
                        ReadError::Busy { .. } | ReadError::Unavailable { .. }
                    );
                // The others would be logged at each search.
                if !may_pass {
                    let uri = &reading.listed.uri;
                    (plugin.log()).outcome(&format!("{uri} was not indexed: {error}"));
                }
                reading.gap = Some(match &error {
                    ReadError::Invalid(why) => Gap::Unreadable(format!("{why}.").into()),
                    _ => Gap::Failed,
                });
                match may_pass && reading.life != Life::Unsettled && began.elapsed() < QUICK {
                    true => reading.life = Life::Momentary,
                    false => reading.retry_later(),
                }
            }
        }
        reading.inputs = Some(inputs);
        reading
    }

    /// Takes the text out of it.
    pub fn document(&mut self) -> Document {
        let (mut names, text) = (names_of(&self.listed), std::mem::take(&mut self.text));
        let first_line = text.trim_start().lines().next();
        names.extend(
            first_line
                .filter(|line| line.len() <= MAX_TITLE_BYTES)
                .map(String::from),
        );
        Document {
            uri: self.listed.uri.to_string(),
            record: Vec::new(),
            names,
            text,
        }
    }

    pub fn into_stored(mut self) -> Document {
        let files = self.inputs.iter().flat_map(|inputs| inputs.files.seen());
        let record = Record {
            id: getrandom::u64().unwrap_or_default(),
            uri: self.listed.uri.to_string(),
            described: digest_of(&self.listed),
            files: files
                .map(|(path, seen)| (path.as_os_str().as_encoded_bytes(), seen))
                .collect(),
            gap: self.gap.take(),
            converted: std::mem::take(&mut self.converted),
        };
        let record = postcard::to_vec(&record).expect("all its lengths are known");
        Document {
            record,
            ..self.document()
        }
    }

    fn take(&mut self, extract: Extract) {
        (self.text, self.converted) = (extract.text, extract.converted);
        self.gap = extract.shortfall.map(|why| match self.text.is_empty() {
            true => Gap::Unreadable(why.into()),
            false => Gap::Partial(why.into()),
        });
        if extract.may_differ {
            self.retry_later();
        }
    }

    pub fn retry_later(&mut self) {
        if self.life != Life::Unsettled {
            self.life = Life::Until(self.began + RETRY_DELAY);
        }
    }
}

/// Its text only repeats names that are indexed with their own resources.
pub fn is_folder(listed: &Listed) -> bool {
    listed.resource.about.mime_type.as_deref() == Some(LISTING_TYPE)
}

/// What a resource is called and said to be. A query's words count here too.
pub fn names_of(listed: &Listed) -> Vec<String> {
    let about = &listed.resource.about;
    let path = listed
        .uri
        .as_str()
        .split_once(':')
        .map_or("", |(_, path)| path);
    let path = percent_decode_str(path).decode_utf8_lossy();
    let path = Some(&*path).filter(|path| about.name.is_empty() || !path.ends_with(&about.name));
    let names = [
        Some(&*about.name),
        about.title.as_deref(),
        about.description.as_deref(),
        path,
    ];
    (names.into_iter().flatten())
        .map(|name| clipped(name, MAX_NAME_BYTES).to_owned())
        .collect()
}

/// Of all in a catalog's entry that bears on its document.
pub fn digest_of(listed: &Listed) -> u64 {
    let (resource, mut hasher) = (&listed.resource, DefaultHasher::new());
    (
        names_of(listed),
        &resource.uri,
        &resource.template,
        &resource.about.mime_type,
    )
        .hash(&mut hasher);
    hasher.finish()
}

fn exclusion(inputs: &Inputs, plugin: &Plugin) -> Option<Gap> {
    let is_unobserved = !inputs.unobservables.is_empty() || inputs.upstream.is_some();
    if inputs.asked_about_account() {
        Some(Gap::Personal)
    } else if is_unobserved && plugin.config.search != Some(true) {
        Some(Gap::Unobserved)
    } else {
        None
    }
}

fn life_of(inputs: &Inputs) -> Life {
    match inputs.lifetime() {
        _ if inputs.files.unsettled() => Life::Unsettled,
        _ if !inputs.is_storable() => Life::Momentary,
        _ if inputs.has_only_files() => Life::Portable,
        Lifetime::Until(end) => Life::Until(end),
        Lifetime::Permanent | Lifetime::None(_) => Life::Local,
    }
}
