//! Knows, for each of a plugin's resources, whether the index has it as it is now.
//!
//! Nothing on disk is taken on trust: each record names the files that it was made from, and
//! counts only while they are unchanged. So it does not matter which server wrote it, or when.
//! Everything here blocks.

mod backlog;
mod held;
mod stored;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;

use self::backlog::Backlog;
use self::held::Held;
use super::reading::digest_of;
use super::snapshot::{Entry, Snapshot};
use crate::backends::disk::Key;
use crate::backends::index::Reader;
use crate::base::unix::SETTLING_TIME;
use crate::base::watch::Listener;
use crate::model::inputs::{Tracker, Watermark};
use crate::model::routing::{Catalog, Difference, Listed};
use crate::service::changes::Changes;

type Uri = Arc<str>;

pub struct Ledger {
    current: Snapshot,
    catalog: Arc<Catalog>,
    next_serial: u32,
    outdated: BTreeSet<Uri>,
    tracker: Tracker<Uri>,
    changes: Changes,
    /// The plugin's own, which outdates everything.
    tag: String,
    pub watermark: Watermark,
    /// None if there is no cache folder.
    pub disk: Option<Reader>,
    /// The id of each resource's record on disk.
    stored: HashMap<Uri, u64>,
    /// The URIs of records whose resources are gone.
    pub orphans: BTreeSet<Uri>,
    /// The resources whose documents are in memory.
    held: HashMap<Uri, Held>,
    /// The bytes of text that went into each segment in memory.
    in_memory: HashMap<u32, usize>,
    pub backlog: Backlog,
    converted: HashMap<Uri, Vec<Key>>,
    /// Converted texts that a resource no longer has. Another still may.
    released: Vec<Key>,
}

impl Ledger {
    pub fn new(
        plugin: &str,
        tracker: Tracker<Uri>,
        disk: Option<Reader>,
        changes: Changes,
    ) -> Self {
        Self {
            current: Snapshot::default(),
            catalog: Arc::default(),
            next_serial: 0,
            outdated: BTreeSet::new(),
            tracker,
            tag: format!("plugin:{plugin}"),
            watermark: changes.invalidations.watermark(),
            changes,
            disk,
            stored: HashMap::default(),
            orphans: BTreeSet::new(),
            held: HashMap::default(),
            in_memory: HashMap::default(),
            backlog: Backlog::default(),
            converted: HashMap::default(),
            released: Vec::new(),
        }
    }

    /// Takes in all that has changed. What is momentary is outdated only for a `search` that
    /// began after it was read.
    pub fn sync(
        &mut self,
        catalog: &Arc<Catalog>,
        is_served: impl Fn(&Listed) -> bool,
        search: Option<Instant>,
    ) {
        self.current.round += 1;
        let now = self.changes.clock.now();
        // At first there is no reason to think that a file is still being written.
        let due = match self.current.entries.is_empty() {
            true => now,
            false => now + SETTLING_TIME,
        };
        let older = std::mem::replace(&mut self.catalog, catalog.clone());
        for Difference { uri, new, .. } in catalog.differences(&older) {
            match new.filter(|listed| is_served(listed)) {
                Some(listed) => self.list(uri, listed, due),
                None => self.unlist(uri),
            }
        }
        for uri in self.tracker.changed() {
            self.outdate(&uri, due);
        }
        self.follow_disk(now);
        let watermark = self.changes.invalidations.watermark();
        if self.changes.invalidations.named(&self.tag, &self.watermark) {
            let entries = self.current.entries.clone();
            entries.keys().for_each(|uri| self.outdate(uri, now));
        }
        self.watermark = watermark;
        self.check_held(now, search);
    }

    pub fn snapshot(&self) -> Snapshot {
        self.current.clone()
    }

    pub fn outdated(&self) -> impl ExactSizeIterator<Item = &Arc<Listed>> {
        (self.outdated.iter()).map(|uri| &self.current.entries[uri].listed)
    }

    pub fn resources(&self) -> usize {
        self.current.entries.len()
    }

    /// The resources that the background is to read now.
    pub fn due(&self, now: Instant) -> Vec<Arc<Listed>> {
        let uris = self.backlog.due(now);
        uris.map(|uri| self.current.entries[uri].listed.clone())
            .collect()
    }

    /// What to wait for before the next sync in the background.
    pub fn wake_ups(&self) -> (Arc<Listener>, Option<Instant>) {
        let times = [
            self.backlog.next(),
            self.next_expiry(),
            self.tracker.next_sweep(),
        ];
        (self.tracker.listener(), times.into_iter().flatten().min())
    }

    /// The converted texts that no resource needs any more.
    pub fn take_unused_texts(&mut self) -> Vec<Key> {
        // A document that was renamed is about to need its text again.
        if self.released.is_empty() || !self.outdated.iter().all(|uri| self.backlog.is_busy(uri)) {
            return Vec::new();
        }
        let used: BTreeSet<_> = self.converted.values().flatten().collect();
        self.released
            .drain(..)
            .filter(|name| !used.contains(name))
            .collect()
    }

    fn list(&mut self, uri: &Uri, listed: &Arc<Listed>, due: Instant) {
        if let Some(entry) = self.current.entries.get_mut(uri)
            && digest_of(&entry.listed) == digest_of(listed)
        {
            entry.template = listed.template.map(|position| position as u32);
            return entry.listed = listed.clone();
        }
        let entry = Entry {
            listed: listed.clone(),
            serial: self.next_serial,
            template: listed.template.map(|position| position as u32),
            place: None,
            gap: None,
            outdated_in: None,
        };
        self.next_serial += 1;
        self.orphans.remove(uri);
        match self.current.entries.insert(uri.clone(), entry) {
            Some(_) => self.lose(uri, due),
            None => self.outdate(uri, due),
        }
    }

    fn unlist(&mut self, uri: &Uri) {
        self.current.entries.remove(uri);
        self.outdated.remove(uri);
        self.tracker.forget(uri);
        self.held.remove(uri);
        self.backlog.remove(uri);
        self.set_converted(uri, Vec::new());
        self.orphans
            .extend(self.stored.remove(uri).map(|_| uri.clone()));
    }

    /// The background reads it again when that is `due`, and a search at once.
    fn outdate(&mut self, uri: &Uri, due: Instant) {
        if let Some(entry) = self.current.entries.get_mut(uri) {
            entry.outdated_in.get_or_insert(self.current.round);
            self.outdated.insert(uri.clone());
            self.tracker.forget(uri);
            self.backlog.add(uri, due);
        }
    }

    /// The index no longer has what it had of the resource. That concerns searches under way too.
    fn lose(&mut self, uri: &Uri, due: Instant) {
        self.held.remove(uri);
        self.current.entries[uri].outdated_in = Some(0);
        self.outdate(uri, due);
    }

    fn set_converted(&mut self, uri: &Uri, names: Vec<Key>) {
        let before = match names.is_empty() {
            true => self.converted.remove(uri),
            false => self.converted.insert(uri.clone(), names),
        };
        self.released.extend(before.into_iter().flatten());
    }
}
