//! An amount that all instances share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The last quarter is held back for modest claims, so that one greedy provider cannot
/// keep the others from running.
pub struct Budget {
    total: usize,
    modest: usize,
    used: AtomicUsize,
}

/// One instance's part of a budget, given back when it is dropped.
pub struct Share {
    budget: Arc<Budget>,
    held: usize,
}

impl Budget {
    pub fn new(total: usize, modest: usize) -> Arc<Self> {
        let used = AtomicUsize::new(0);
        Arc::new(Self {
            total,
            modest,
            used,
        })
    }

    pub fn share(self: &Arc<Self>) -> Share {
        Share {
            budget: self.clone(),
            held: 0,
        }
    }

    pub fn is_half_spent(&self) -> bool {
        self.used.load(Relaxed) > self.total / 2
    }
}

impl Share {
    pub fn held(&self) -> usize {
        self.held
    }

    /// Makes the share at least `amount`, if the budget allows.
    pub fn grow_to(&mut self, amount: usize) -> bool {
        let Budget {
            total,
            modest,
            used,
        } = &*self.budget;
        let Some(more) = amount.checked_sub(self.held).filter(|more| *more > 0) else {
            return true;
        };
        let ceiling = if amount <= *modest {
            *total
        } else {
            total - total / 4
        };
        let take = |used: usize| used.checked_add(more).filter(|sum| *sum <= ceiling);
        let granted = used.try_update(Relaxed, Relaxed, take).is_ok();
        if granted {
            self.held = amount;
        }
        granted
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.held, Relaxed);
    }
}
