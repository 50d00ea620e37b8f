//! Invalidation by tag, in constant time and bounded memory.
//!
//! Nothing maps a tag to its results. Each invalidation gets a serial number, and a
//! result is invalid if one of its tags has a number later than the result's [`Watermark`].
//! The same comparison catches a tag that was invalidated while the call ran.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use foldhash::HashMap;
use parking_lot::RwLock;
use tokio::sync::watch;

use super::fleet::{Batch, Lease};

/// Past this many distinct tags the older half is forgotten, and results that were not
/// checked since then count as invalidated.
const REMEMBERED_TAGS: usize = 200_000;

#[derive(Debug, Default)]
pub struct Invalidations {
    /// The newest serial number. While it equals a result's watermark, a hit takes no lock.
    latest: AtomicU64,
    log: RwLock<Log>,
    hasher: std::hash::RandomState,
    signal: watch::Sender<()>,
    /// Only in a fleet.
    lease: Option<Lease>,
}

/// A point in the sequence of invalidations.
#[derive(Debug)]
pub struct Watermark(AtomicU64);

#[derive(Debug, Default)]
struct Log {
    /// Watermarks before this number are invalid, whatever their tags.
    floor: u64,
    serial_by_tag_hash: HashMap<u64, u64>,
    /// What the fleet has yet to be told. Unused where there is none.
    unsent: Batch,
}

impl Invalidations {
    /// Take this before a call begins.
    pub fn watermark(&self) -> Watermark {
        Watermark(self.latest.load(Ordering::Acquire).into())
    }

    pub fn invalidate(&self, tags: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut log = self.log.write();
        for tag in tags {
            self.record(&mut log, tag.as_ref());
            if self.lease.is_some() {
                log.unsent.add(tag.as_ref());
            }
        }
        drop(log);
        self.signal.send_replace(());
    }

    /// Whether any of `tags` was invalidated after `mark`. If not, moves the mark up.
    pub fn affect(&self, tags: &[impl AsRef<str>], watermark: &Watermark) -> bool {
        let since = watermark.0.load(Ordering::Relaxed);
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
            // `latest` cannot change while the lock is held, so it covers just what was checked.
            let latest = self.latest.load(Ordering::Relaxed);
            watermark.0.store(latest, Ordering::Relaxed);
        }
        affected
    }

    /// Whether `tag` itself was invalidated after `watermark`. Unlike [`Self::affect`], this is
    /// false for what may only have been missed.
    pub fn named(&self, tag: &str, watermark: &Watermark) -> bool {
        let (log, since) = (self.log.read(), watermark.0.load(Ordering::Relaxed));
        log.serial_by_tag_hash.get(&self.hasher.hash_one(tag)) > Some(&since)
    }

    /// Signals after each invalidation has taken effect.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.signal.subscribe()
    }

    fn record(&self, log: &mut Log, tag: &str) {
        let serial = self.next_serial();
        log.serial_by_tag_hash
            .insert(self.hasher.hash_one(tag), serial);
        if log.serial_by_tag_hash.len() > REMEMBERED_TAGS {
            log.forget_until(serial - REMEMBERED_TAGS as u64 / 2);
        }
    }

    fn next_serial(&self) -> u64 {
        self.latest.fetch_add(1, Ordering::AcqRel) + 1
    }
}

/// In a fleet, invalidations from every source are passed on, and others arrive.
impl Invalidations {
    pub fn among_peers(now: Instant) -> Self {
        Self {
            lease: Some(Lease::new(now)),
            ..Self::default()
        }
    }

    /// What was invalidated here since the last call, and the mark that this goes up to.
    pub fn take_unsent(&self) -> (Batch, Watermark) {
        let mut log = self.log.write();
        (std::mem::take(&mut log.unsent), self.watermark())
    }

    /// Applies invalidations that came from the fleet, without sending them back.
    pub fn receive(&self, news: &Batch) {
        let mut log = self.log.write();
        match news {
            Batch::Tags(tags) if tags.is_empty() => return,
            Batch::Tags(tags) => tags.iter().for_each(|tag| self.record(&mut log, tag)),
            Batch::Everything => log.forget_until(self.next_serial()),
        }
        drop(log);
        self.signal.send_replace(());
    }

    /// Says that everything the fleet invalidated before `time` has been received.
    pub fn heard_until(&self, time: Instant) {
        self.lease.iter().for_each(|lease| lease.renew(time));
    }

    pub fn is_in_step(&self, now: Instant) -> bool {
        self.lease.as_ref().is_none_or(|lease| lease.holds(now))
    }

    /// Whether this replica is too far out of touch to serve a result whose call `began` then.
    pub fn may_have_missed(&self, began: Instant, now: Instant) -> bool {
        self.lease
            .as_ref()
            .is_some_and(|lease| !lease.covers(began, now))
    }
}

impl Watermark {
    pub fn reaches(&self, other: &Self) -> bool {
        self.0.load(Ordering::Relaxed) >= other.0.load(Ordering::Relaxed)
    }
}

impl Log {
    fn forget_until(&mut self, floor: u64) {
        self.floor = floor;
        self.serial_by_tag_hash.retain(|_, serial| *serial > floor);
    }
}

impl Clone for Watermark {
    fn clone(&self) -> Self {
        Self(self.0.load(Ordering::Relaxed).into())
    }
}
