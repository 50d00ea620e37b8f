//! The ledger's part for documents in memory: those that cannot go to disk, or have not yet.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tokio::runtime::Handle;

use super::{Ledger, Uri};
use crate::backends::index::Segment;
use crate::base::unix::SETTLING_TIME;
use crate::model::inputs::Inputs;
use crate::service::search::Gap;
use crate::service::search::reading::{Life, Reading, digest_of};
use crate::service::search::snapshot::Place;

/// Of text. Its index takes less than half as much memory.
const MAX_BYTES: usize = 128 << 20;
/// Past this many, the smaller half is dropped, and their resources are read again as one.
const MAX_SEGMENTS: usize = 32;
/// What expires sooner is read again only for a search.
const MIN_REFRESH: Duration = Duration::from_secs(60);

pub struct Held {
    segment: u32,
    bytes: usize,
    began: Instant,
    life: Life,
    /// Without the files, which the tracker has. None if there is nothing else.
    inputs: Option<Inputs>,
}

impl Ledger {
    /// Takes in what was read for a search, or cannot go to disk.
    pub fn hold(&mut self, mut readings: Vec<Reading>) -> anyhow::Result<()> {
        readings.retain(|reading| self.needs(reading));
        if readings.is_empty() {
            return Ok(());
        }
        for reading in &readings {
            self.held.remove(reading.listed.uri.as_str());
        }
        let mut room = MAX_BYTES.saturating_sub(self.held.values().map(|held| held.bytes).sum());
        for reading in &mut readings {
            match room.checked_sub(reading.text.len()) {
                Some(left) => room = left,
                None => {
                    (reading.text, reading.gap) = (String::new(), Some(Gap::NoRoom));
                    if reading.life == Life::Local {
                        reading.retry_later();
                    }
                }
            }
        }
        let sizes: Vec<_> = readings.iter().map(|reading| reading.text.len()).collect();
        let documents = readings.iter_mut().map(Reading::document);
        let segment = Arc::new(Segment::in_memory(documents)?);
        self.in_memory.insert(segment.serial, sizes.iter().sum());
        for ((reading, bytes), doc) in readings.into_iter().zip(sizes).zip(0..) {
            let segment = segment.serial;
            self.hold_one(reading, Place { segment, doc }, bytes);
        }
        Arc::make_mut(&mut self.current.segments).insert(segment.serial, segment);
        Ok(())
    }

    pub(super) fn check_held(&mut self, now: Instant, search: Option<Instant>) {
        let is_before_search = |held: &Held| search.is_some_and(|began| held.began < began);
        let has_ended = |held: &Held| match held.life {
            Life::Until(end) => {
                end <= now && (is_before_search(held) || held.began + MIN_REFRESH <= now)
            }
            Life::Momentary | Life::Unsettled => is_before_search(held),
            Life::Portable | Life::Local => false,
        };
        let has_changed =
            |inputs| !Handle::current().block_on(self.changes.check(inputs).is_unchanged());
        let ended = (self.held.iter())
            .filter(|(_, held)| has_ended(held) || held.inputs.as_ref().is_some_and(has_changed));
        for uri in ended.map(|(uri, _)| uri.clone()).collect::<Vec<_>>() {
            // A search is about to read it, and the background need not do so too.
            let due = search.map_or(now, |_| now + SETTLING_TIME);
            self.outdate(&uri, due);
        }
        self.free_memory(now);
    }

    pub(super) fn next_expiry(&self) -> Option<Instant> {
        let held = self
            .held
            .iter()
            .filter(|(uri, _)| !self.outdated.contains(*uri));
        let expiries = held.filter_map(|(_, held)| match held.life {
            Life::Until(end) => Some(end.max(held.began + MIN_REFRESH)),
            _ => None,
        });
        expiries.min()
    }

    /// False if its resource is gone, or the index has something as new.
    fn needs(&self, reading: &Reading) -> bool {
        let uri = reading.listed.uri.as_str();
        let entry = self.current.entries.get(uri);
        entry.is_some_and(|entry| digest_of(&entry.listed) == digest_of(&reading.listed))
            && (self.held.get(uri))
                .map_or(self.outdated.contains(uri), |it| it.began <= reading.began)
    }

    fn hold_one(&mut self, mut reading: Reading, place: Place, bytes: usize) {
        let uri = Uri::from(reading.listed.uri.as_str());
        let entry = &mut self.current.entries[&uri];
        (entry.place, entry.gap) = (Some(place), reading.gap.map(Arc::new));
        self.mark_current(&uri);
        self.set_converted(&uri, reading.converted);
        let files = (reading.inputs.as_mut()).map(|inputs| std::mem::take(&mut inputs.files));
        let is_current = (self.tracker).track(uri.clone(), files.iter().flat_map(|it| it.seen()));
        // A change during the read came after its search began, and counts from the next one.
        let life = if is_current {
            reading.life
        } else {
            Life::Unsettled
        };
        match life {
            Life::Portable | Life::Unsettled => self.backlog.add(&uri, reading.began),
            Life::Local | Life::Until(_) | Life::Momentary => self.backlog.remove(&uri),
        }
        let held = Held {
            segment: place.segment,
            bytes,
            began: reading.began,
            life,
            inputs: reading.inputs.filter(|inputs| !inputs.has_only_files()),
        };
        self.held.insert(uri, held);
    }

    /// Drops the segments that are unused, mostly so, or too many.
    fn free_memory(&mut self, now: Instant) {
        const NEGLIGIBLE_BYTES: usize = 1 << 20;
        let mut used = HashMap::<u32, usize>::default();
        for held in self.held.values() {
            *used.entry(held.segment).or_default() += held.bytes + 1;
        }
        let mut kept: Vec<_> = (used.iter().map(|(serial, bytes)| (*bytes, *serial)))
            .filter(|(bytes, serial)| self.in_memory[serial] <= 4 * bytes + NEGLIGIBLE_BYTES)
            .collect();
        kept.sort_unstable_by(|a, b| b.cmp(a));
        if kept.len() > MAX_SEGMENTS {
            kept.truncate(MAX_SEGMENTS / 2);
        }
        let is_dropped = |serial: &u32, _: &mut usize| kept.iter().all(|(_, it)| it != serial);
        for (serial, _) in self.in_memory.extract_if(is_dropped) {
            Arc::make_mut(&mut self.current.segments).remove(&serial);
        }
        if kept.len() < used.len() {
            self.drop_lost_places(now);
        }
    }
}
