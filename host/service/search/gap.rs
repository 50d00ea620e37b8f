//! What a search did not look into. A reply names it, so that it never seems more whole than it is.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::text::{Printable, clipped};

const MAX_KINDS_NAMED: usize = 4;
const MAX_NAME_BYTES: usize = 200;

/// Why the index lacks a resource's text, or some of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Gap {
    Pending,
    NoRoom,
    Failed,
    Personal,
    Unobserved,
    /// With a sentence that any of its readers may be told.
    Unreadable(Arc<str>),
    /// Likewise, for one of which the index has some text.
    Partial(Arc<str>),
}

/// The gaps among resources that the caller may read.
#[derive(Default)]
pub struct Gaps {
    /// Each with how many resources have it, and the first of them.
    resources: BTreeMap<Gap, (usize, String)>,
    /// The ids of plugins that are down, or whose access checks gave no answer.
    pub unavailable: Vec<String>,
}

impl Gaps {
    pub fn add(&mut self, gap: &Gap, uri: &str) {
        match self.resources.get_mut(gap) {
            Some((count, _)) => *count += 1,
            None => drop(self.resources.insert(gap.clone(), (1, uri.to_owned()))),
        }
    }

    /// Whether the index may lack what a later search would find.
    pub fn may_close(&self) -> bool {
        !self.unavailable.is_empty() || self.resources.contains_key(&Gap::Pending)
    }

    pub fn into_notes(mut self) -> Vec<String> {
        self.unavailable.sort();
        self.unavailable.dedup();
        let unavailable = (self.unavailable.iter())
            .map(|id| format!("May be incomplete: the source `{id}` is unavailable or slow."));
        let mut kinds = self.resources.into_iter();
        let named = kinds
            .by_ref()
            .take(MAX_KINDS_NAMED)
            .map(|(gap, (count, uri))| {
                let uri = Printable(clipped(&uri, MAX_NAME_BYTES));
                let which = match count - 1 {
                    0 => format!("{uri} was"),
                    more => format!("{uri} and {more} like it were"),
                };
                let how = match gap {
                    Gap::Partial(_) => "searched only in part",
                    _ => "not searched",
                };
                format!("May be incomplete: {which} {how}. {gap}")
            });
        let mut notes: Vec<_> = unavailable.chain(named).collect();
        let others: usize = kinds.map(|(_, (count, _))| count).sum();
        notes.extend(
            (others > 0).then(|| format!("For other reasons, {others} more were left out.")),
        );
        notes
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pending => "It is still being indexed; try again shortly.",
            Self::NoRoom => "The index has no room for it, on disk or in memory.",
            Self::Failed => "It could not be read.",
            Self::Personal => "Its text differs from caller to caller; read it instead.",
            Self::Unobserved => "It can change without notice; read it instead.",
            Self::Unreadable(why) | Self::Partial(why) => why,
        })
    }
}
