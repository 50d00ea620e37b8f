//! What [`super::Invalidations`] needs when other processes invalidate too.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// For how long a replica acts on what it last heard. The promise is one second, and the
/// rest of it is for an invalidation to reach Redis.
const TRUST: Duration = Duration::from_millis(900);
/// Past this many tags, a batch invalidates everything instead.
const MAX_BATCH: usize = 20_000;

/// Invalidations on their way from one process to the others.
#[derive(Debug, PartialEq, Eq)]
pub enum Batch {
    Tags(BTreeSet<String>),
    Everything,
}

/// The last moment up to which this process is known to have heard every invalidation.
///
/// Readers compare it with the clock themselves. A timer could be late, and a process that
/// was paused would then serve what it should not.
#[derive(Debug)]
pub struct Lease {
    origin: Instant,
    heard_ms: AtomicU64,
}

impl Batch {
    pub fn add(&mut self, tag: &str) {
        if let Self::Tags(tags) = self {
            tags.insert(tag.to_owned());
            if tags.len() > MAX_BATCH {
                *self = Self::Everything;
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        match other {
            Self::Tags(tags) => tags.iter().for_each(|tag| self.add(tag)),
            Self::Everything => *self = other,
        }
    }
}

impl Default for Batch {
    fn default() -> Self {
        Self::Tags(BTreeSet::new())
    }
}

impl Lease {
    pub fn new(origin: Instant) -> Self {
        Self {
            origin,
            heard_ms: AtomicU64::new(0),
        }
    }

    /// Call this after applying everything that was invalidated before `heard`.
    pub fn renew(&self, heard: Instant) {
        let heard = heard.saturating_duration_since(self.origin);
        self.heard_ms
            .store(heard.as_millis() as u64, Ordering::Release);
    }

    pub fn holds(&self, now: Instant) -> bool {
        let heard = Duration::from_millis(self.heard_ms.load(Ordering::Acquire));
        !heard.is_zero() && now < self.origin + heard + TRUST
    }

    /// A young result needs no lease: whatever could invalidate it is younger still.
    pub fn covers(&self, began: Instant, now: Instant) -> bool {
        self.holds(now) || now < began + TRUST
    }
}
