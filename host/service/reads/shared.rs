//! Between a miss and the provider: the results of the other replicas.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::store::{Contents, Part};
use crate::backends::fleet::{Fleet, MAX_RESULT_BYTES, TierSession};
use crate::base::content::AskedHints;
use crate::model::inputs::Inputs;
use crate::model::routing::Uri;
use crate::service::plugins::{Granted, Permit};

pub struct SharedTier<'a> {
    session: TierSession,
    granted: &'a Granted<'a>,
}

/// [`Contents`] as Redis holds them.
#[derive(Serialize, Deserialize)]
struct SharedContents {
    /// Each as encoded, with its URI if that is another.
    parts: Vec<(String, Option<String>)>,
    hints: AskedHints,
}

impl<'a> SharedTier<'a> {
    /// None while the fleet is out of reach.
    pub fn open(fleet: &Arc<Fleet>, granted: &'a Granted<'a>) -> Option<Self> {
        let name = granted.plugin().fingerprint.result_name(granted.request());
        let session = fleet.tier_session(name)?;
        Some(Self { session, granted })
    }

    pub async fn find(&mut self) -> Option<(Contents, Inputs)> {
        let (record, inputs) = self
            .session
            .find::<SharedContents>(self.granted.account())
            .await?;
        // Before this replica was listening for a source's tags, perhaps none was.
        let may_have_missed_a_tag = inputs.began < self.granted.plugin().loaded
            && inputs.unobservables.iter().any(|source| source.sends_tags);
        Some((record.unpack().filter(|_| !may_have_missed_a_tag)?, inputs))
    }

    pub fn offer(self, contents: &Contents, inputs: &Inputs) {
        (self.session).offer(
            || SharedContents::pack(contents),
            inputs,
            self.granted.account(),
        );
    }
}

impl SharedContents {
    fn pack(contents: &Contents) -> Option<Self> {
        let size: usize = contents.parts.iter().map(|part| part.encoded.len()).sum();
        if size > MAX_RESULT_BYTES {
            return None;
        }
        let pack = |part: &Part| {
            let encoded = str::from_utf8(&part.encoded).ok()?.to_owned();
            Some((encoded, part.other_uri.as_ref().map(Uri::to_string)))
        };
        Some(Self {
            parts: contents.parts.iter().map(pack).collect::<Option<_>>()?,
            hints: contents.hints,
        })
    }

    fn unpack(self) -> Option<Contents> {
        let unpack = |(encoded, other_uri): (String, Option<String>)| {
            Some(Part {
                encoded: encoded.into(),
                other_uri: other_uri.as_deref().map(Uri::parse).transpose().ok()?,
            })
        };
        Some(Contents {
            parts: self.parts.into_iter().map(unpack).collect::<Option<_>>()?,
            hints: self.hints,
        })
    }
}
