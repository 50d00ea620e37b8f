//! One plugin's index at one moment. Taking one costs nothing, and nothing changes it.

use std::ops::Bound;
use std::sync::Arc;

use foldhash::HashMap;
use imbl::OrdMap;

use super::Gap;
use crate::backends::index::{DocId, Segment};
use crate::model::routing::Listed;

#[derive(Clone, Default)]
pub struct Snapshot {
    /// One for each listed resource, by its normal URI.
    pub entries: OrdMap<Arc<str>, Entry>,
    /// By their serial numbers.
    pub segments: Arc<HashMap<u32, Arc<Segment>>>,
    /// Counts the looks for changes.
    pub round: u64,
}

#[derive(Clone)]
pub struct Entry {
    pub listed: Arc<Listed>,
    /// Small, and never given to another resource.
    pub serial: u32,
    /// As in `listed`. Here, going through all entries does not have to follow each pointer.
    pub template: Option<u32>,
    /// Its latest document, even if that is outdated.
    pub place: Option<Place>,
    pub gap: Option<Arc<Gap>>,
    /// The round in which it was found to be outdated, if it is.
    pub outdated_in: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub segment: u32,
    pub doc: DocId,
}

impl Snapshot {
    pub fn within<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Entry> {
        let rest = (self.entries).range::<_, str>((Bound::Included(prefix), Bound::Unbounded));
        let inside = rest.take_while(move |(uri, _)| prefix.is_empty() || uri.starts_with(prefix));
        inside.map(|(_, entry)| entry)
    }

    /// A change that was found after this snapshot's round came after its search began.
    pub fn gap_of<'a>(&self, entry: &'a Entry) -> Option<&'a Gap> {
        match entry.outdated_in {
            Some(round) if round <= self.round => Some(&Gap::Pending),
            _ => entry.gap.as_deref(),
        }
    }
}
