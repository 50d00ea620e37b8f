//! What is kept for one client: for the life of a stdio process, or of an HTTP session.

use std::collections::{HashMap, VecDeque};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::message::Id;
use super::revision::Revision;
use crate::backends::auth::Credential;
use crate::service::{Service, Subscription};

const REMEMBERED_CANCELLATIONS: usize = 16;

pub struct Session {
    /// Set by `initialize`.
    pub revision: OnceLock<Revision>,
    /// For `resources/subscribe`. Each `subscriptions/listen` has its own.
    pub subscription: Subscription,
    running: Mutex<HashMap<Id, CancellationToken>>,
    /// The latest, each with its number. A request registers only after its first poll, and on
    /// a busy machine its cancellation can come sooner.
    cancellations: Mutex<VecDeque<(u64, Id)>>,
    next_cancellation: AtomicU64,
}

/// Keeps a request cancellable while it lives.
pub struct Registration {
    session: Arc<Session>,
    id: Id,
    cancelled: CancellationToken,
}

impl Session {
    pub fn new(service: &Arc<Service>, credential: Credential) -> Arc<Self> {
        Arc::new(Self {
            revision: OnceLock::new(),
            subscription: service.subscription(credential),
            running: Mutex::default(),
            cancellations: Mutex::default(),
            next_cancellation: AtomicU64::default(),
        })
    }

    pub fn register(self: &Arc<Self>, id: &Id) -> Registration {
        Registration {
            cancelled: self.running.lock().entry(id.clone()).or_default().clone(),
            session: self.clone(),
            id: id.clone(),
        }
    }

    /// Drops the request's work, which stops its guest.
    pub fn cancel(&self, id: &Id) {
        let mut latest = self.cancellations.lock();
        latest.push_front((self.next_cancellation.fetch_add(1, SeqCst), id.clone()));
        latest.truncate(REMEMBERED_CANCELLATIONS);
        drop(latest);
        self.running
            .lock()
            .get(id)
            .inspect(|request| request.cancel());
    }

    /// None if it was cancelled. Work that finishes at once, as hits do, is never registered.
    pub async fn cancellable<T>(
        self: &Arc<Self>,
        id: &Id,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> Option<T> {
        let since = self.next_cancellation.load(SeqCst);
        if let std::task::Poll::Ready(done) = futures::poll!(work.as_mut()) {
            return Some(done);
        }
        let registration = self.register(id);
        if self.was_cancelled(id, since) {
            return None;
        }
        registration.unless_cancelled(work).await
    }

    fn was_cancelled(&self, id: &Id, since: u64) -> bool {
        let latest = self.cancellations.lock();
        (latest.iter()).any(|(number, cancelled)| *number >= since && cancelled == id)
    }
}

impl Registration {
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.cancelled.run_until_cancelled(work).await
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.session.running.lock().remove(&self.id);
    }
}
