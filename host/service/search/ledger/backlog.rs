//! The resources that the background has yet to read, and when it is to.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Uri;
use crate::base::unix::SETTLING_TIME;

const LONGEST_DELAY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Backlog(BTreeMap<Uri, Turn>);

struct Turn {
    due: Instant,
    /// How often it has been put off.
    delays: u32,
}

impl Backlog {
    /// One that is waiting already keeps its turn.
    pub(super) fn add(&mut self, uri: &Uri, due: Instant) {
        self.0.entry(uri.clone()).or_insert(Turn { due, delays: 0 });
    }

    pub(super) fn remove(&mut self, uri: &str) {
        self.0.remove(uri);
    }

    /// Twice as long each time, so that a file that is always being written costs next to nothing.
    pub fn put_off(&mut self, uri: &str, now: Instant) {
        if let Some(turn) = self.0.get_mut(uri) {
            let delay = SETTLING_TIME * 2_u32.saturating_pow(turn.delays);
            (turn.due, turn.delays) = (now + delay.min(LONGEST_DELAY), turn.delays + 1);
        }
    }

    /// Whether it has been found to be changing again and again.
    pub(super) fn is_busy(&self, uri: &str) -> bool {
        self.0.get(uri).is_some_and(|turn| turn.delays > 1)
    }

    pub(super) fn due(&self, now: Instant) -> impl Iterator<Item = &Uri> {
        let turns = self.0.iter().filter(move |(_, turn)| turn.due <= now);
        turns.map(|(uri, _)| uri)
    }

    pub(super) fn next(&self) -> Option<Instant> {
        self.0.values().map(|turn| turn.due).min()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
