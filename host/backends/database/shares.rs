//! Keeps one caller's slow queries from taking every connection.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::MAX_CONNECTIONS;

const MAX_PER_CALLER: usize = MAX_CONNECTIONS - 2;

/// The turns of each account that has a query under way. Anonymous callers count as one.
#[derive(Default)]
pub struct Shares(Mutex<HashMap<Option<String>, Weak<Semaphore>>>);

impl Shares {
    /// Waits until the caller may start another query.
    pub async fn turn(&self, caller: Option<&str>) -> OwnedSemaphorePermit {
        let turn = self.of(caller.map(str::to_owned)).acquire_owned().await;
        turn.expect("it is never closed")
    }

    fn of(&self, caller: Option<String>) -> Arc<Semaphore> {
        let mut shares = self.0.lock();
        if let Some(share) = shares.get(&caller).and_then(Weak::upgrade) {
            return share;
        }
        shares.retain(|_, share| share.strong_count() > 0);
        let share = Arc::new(Semaphore::new(MAX_PER_CALLER));
        shares.insert(caller, Arc::downgrade(&share));
        share
    }
}
