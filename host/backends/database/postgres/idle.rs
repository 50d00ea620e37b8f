//! The sessions that are waiting for a query.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::session::Session;

/// Firewalls forget quiet connections without a word, and a query on one would hang.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

/// Each with the time of its last query.
#[derive(Default)]
pub struct Idle(Mutex<Vec<(Session, Instant)>>);

impl Idle {
    pub fn add(&self, session: Session) {
        self.0.lock().push((session, Instant::now()));
    }

    pub fn take(&self) -> Option<Session> {
        let mut idle = self.0.lock();
        idle.retain_mut(|(session, used)| session.is_idle() && used.elapsed() < MAX_IDLE_TIME);
        idle.pop().map(|(session, _)| session)
    }

    /// For when one connection has gone silent: after a failover, all of them have.
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
