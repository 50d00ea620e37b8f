//! The notifications that wait for one client.

use indexmap::IndexSet;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::backends::auth::{Caller, Credential};
use crate::service::plugins::Plugins;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Updated(String),
    ListChanged,
    ToolsChanged,
}

/// A set, so a reader that stalls costs at most one event for each URI that it follows.
pub struct Inbox {
    credential: Mutex<Credential>,
    waiting: Mutex<IndexSet<Event>>,
    wake: Notify,
}

impl Inbox {
    pub fn new(credential: Credential) -> Self {
        Self {
            credential: credential.into(),
            waiting: Mutex::default(),
            wake: Notify::new(),
        }
    }

    pub fn renew(&self, credential: &Credential) {
        let mut held = self.credential.lock();
        if *held != *credential {
            *held = credential.clone();
        }
    }

    /// Who the subscriber is now, which a reload may have changed.
    pub async fn caller(&self, plugins: &Plugins) -> Option<Caller> {
        let credential = self.credential.lock().clone();
        plugins.authenticate(&credential).await.ok()
    }

    pub fn push(&self, event: Event) {
        self.waiting.lock().insert(event);
        self.wake.notify_one();
    }

    pub fn peek(&self) -> Option<Event> {
        self.waiting.lock().last().cloned()
    }

    /// Whether it was waiting.
    pub fn remove(&self, event: &Event) -> bool {
        self.waiting.lock().swap_remove(event)
    }

    pub async fn pushed(&self) {
        self.wake.notified().await;
    }
}
