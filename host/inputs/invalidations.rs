//! Invalidation by tag, in constant time and bounded memory.
//!
//! Nothing maps a tag to its results. Each invalidation gets a serial number, and a
//! result is void if one of its tags has a number later than the result's [`Mark`].
//! The same comparison catches a tag that was invalidated while the call ran.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use parking_lot::RwLock;
use tokio::sync::watch;

/// Past this many distinct tags the older half is forgotten, and results that were not
/// checked since then count as invalidated.
const REMEMBERED_TAGS: usize = 200_000;

#[derive(Debug, Default)]
pub struct Invalidations {
    /// The newest serial number. While it equals a result's mark, a hit takes no lock.
    latest: AtomicU64,
    log: RwLock<Log>,
    hasher: std::hash::RandomState,
    signal: watch::Sender<()>,
}

/// A point in the sequence of invalidations.
#[derive(Debug)]
pub struct Mark(AtomicU64);

#[derive(Debug, Default)]
struct Log {
    /// Marks before this number are void, whatever their tags.
    floor: u64,
    serial_by_tag_hash: HashMap<u64, u64>,
}

impl Invalidations {
    /// Take this before a call begins.
    pub fn mark(&self) -> Mark {
        Mark(self.latest.load(Ordering::Acquire).into())
    }

    pub fn invalidate(&self, tags: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut log = self.log.write();
        for tag in tags {
            let serial = self.next_serial();
            let hash = self.hasher.hash_one(tag.as_ref());
            log.serial_by_tag_hash.insert(hash, serial);
            if log.serial_by_tag_hash.len() > REMEMBERED_TAGS {
                log.forget_until(serial - REMEMBERED_TAGS as u64 / 2);
            }
        }
        drop(log);
        self.signal.send_replace(());
    }

    /// For when invalidations may have been missed.
    pub fn invalidate_all(&self) {
        let mut log = self.log.write();
        log.forget_until(self.next_serial());
        drop(log);
        self.signal.send_replace(());
    }

    /// Whether any of `tags` was invalidated after `mark`. If not, moves the mark up.
    pub fn affect(&self, tags: &[impl AsRef<str>], mark: &Mark) -> bool {
        let since = mark.0.load(Ordering::Relaxed);
        if since == self.latest.load(Ordering::Acquire) {
            return false;
        }
        let log = self.log.read();
        let affected = since < log.floor
            || tags.iter().any(|tag| {
                let hash = self.hasher.hash_one(tag.as_ref());
                log.serial_by_tag_hash.get(&hash) > Some(&since)
            });
        if !affected {
            // Writers hold the lock, so `latest` is what the log was just checked against.
            let latest = self.latest.load(Ordering::Relaxed);
            mark.0.store(latest, Ordering::Relaxed);
        }
        affected
    }

    /// Signals after each invalidation has taken effect.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.signal.subscribe()
    }

    fn next_serial(&self) -> u64 {
        self.latest.fetch_add(1, Ordering::AcqRel) + 1
    }
}

impl Log {
    fn forget_until(&mut self, floor: u64) {
        self.floor = floor;
        self.serial_by_tag_hash.retain(|_, serial| *serial > floor);
    }
}

impl Clone for Mark {
    fn clone(&self) -> Self {
        Self(self.0.load(Ordering::Relaxed).into())
    }
}
