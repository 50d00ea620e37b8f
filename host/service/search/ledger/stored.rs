//! The ledger's part that follows the index on disk.

use std::sync::Arc;
use std::time::Instant;

use super::{Ledger, Uri};
use crate::backends::index::Segment;
use crate::base::unix::names::path_from_bytes;
use crate::service::search::reading::{Record, digest_of};
use crate::service::search::snapshot::Place;

impl Ledger {
    pub(super) fn follow_disk(&mut self, now: Instant) {
        let Some(mut segments) = self.disk.as_mut().and_then(|disk| disk.refresh()) else {
            return;
        };
        let known = self.current.segments.clone();
        let mut unknown = segments.iter().filter(|it| !known.contains_key(&it.serial));
        if let Err(error) = unknown.try_for_each(|segment| self.admit_all(segment, now)) {
            self.disk.iter_mut().for_each(|disk| disk.distrust(&error));
            segments.clear();
        }
        let all = Arc::make_mut(&mut self.current.segments);
        all.retain(|serial, _| self.in_memory.contains_key(serial));
        all.extend(
            segments
                .into_iter()
                .map(|segment| (segment.serial, segment)),
        );
        let is_damaged = self.disk.as_ref().is_some_and(|disk| disk.damage.is_some());
        if is_damaged || known.keys().any(|serial| !all.contains_key(serial)) {
            self.drop_lost_places(now);
        }
    }

    /// Outdates the resources whose segments are gone.
    pub(super) fn drop_lost_places(&mut self, now: Instant) {
        let segments = &self.current.segments;
        let lost = (self.current.entries.iter()).filter(|(_, it)| {
            it.place
                .is_some_and(|at| !segments.contains_key(&at.segment))
        });
        for uri in lost.map(|(uri, _)| uri.clone()).collect::<Vec<_>>() {
            self.current.entries[&uri].place = None;
            self.lose(&uri, now);
        }
    }

    fn admit_all(&mut self, segment: &Segment, now: Instant) -> anyhow::Result<()> {
        segment.records(|doc, record| {
            let segment = segment.serial;
            self.admit(postcard::from_bytes(record)?, Place { segment, doc }, now);
            Ok(())
        })
    }

    fn admit(&mut self, record: Record<'_>, place: Place, now: Instant) {
        let Some((uri, entry)) = self.current.entries.get_key_value(&*record.uri) else {
            self.orphans.insert(record.uri.into());
            return self.released.extend(record.converted);
        };
        let (uri, is_described_so) = (uri.clone(), digest_of(&entry.listed) == record.described);
        // A record that was judged before has only been moved, by a merge.
        if self.stored.insert(uri.clone(), record.id) == Some(record.id) && entry.place.is_some() {
            if !self.held.contains_key(&uri) {
                self.current.entries[&uri].place = Some(place);
            }
            return;
        }
        self.held.remove(&uri);
        self.set_converted(&uri, record.converted);
        let entry = &mut self.current.entries[&uri];
        (entry.place, entry.gap) = (Some(place), record.gap.map(Arc::new));
        let files = record
            .files
            .iter()
            .map(|(path, seen)| (path_from_bytes(path), *seen));
        if is_described_so && self.tracker.track(uri.clone(), files) {
            self.mark_current(&uri);
            self.backlog.remove(&uri);
        } else {
            self.lose(&uri, now);
        }
    }

    pub(super) fn mark_current(&mut self, uri: &Uri) {
        self.current.entries[uri].outdated_in = None;
        self.outdated.remove(uri);
    }
}
