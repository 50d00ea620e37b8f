//! Owns clients' subscriptions, and turns changes into events for them.

mod inbox;
mod list;
mod resource;

use std::collections::HashMap;
use std::future::pending;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use inbox::Event;
use inbox::Inbox;
pub use list::Followed;
use resource::Snapshots;

use super::changes::Changes;
use super::error::ReadError;
use super::lists::Lists;
use super::plugins::Plugins;
use super::reads::Store;
use crate::backends::auth::Credential;
use crate::base::account::Account;
use crate::model::routing::{MAX_PATH_BYTES, Uri};

const MAX_URIS_EACH: usize = 1000;
const MAX_URIS_OVERALL: usize = 50_000;

/// What all subscriptions share.
pub struct Subscriptions {
    plugins: Arc<Plugins>,
    store: Arc<Store>,
    lists: Arc<Lists>,
    changes: Changes,
    stopping: CancellationToken,
    snapshots: Snapshots,
    room: Arc<Semaphore>,
}

/// One client's interest in changes.
pub struct Subscription {
    all: Arc<Subscriptions>,
    inbox: Arc<Inbox>,
    /// By the client's own spelling, which is the one that it expects back.
    resources: Mutex<HashMap<String, (AbortOnDropHandle<()>, OwnedSemaphorePermit)>>,
    list: Mutex<Option<AbortOnDropHandle<()>>>,
}

#[derive(Debug, thiserror::Error)]
pub enum SubscribeError {
    #[error(
        "too many subscriptions; the limits are {MAX_URIS_EACH} URIs for a client and {MAX_URIS_OVERALL} in all"
    )]
    TooMany,
    #[error(transparent)]
    Refused(#[from] ReadError),
}

impl Subscriptions {
    pub fn new(
        plugins: Arc<Plugins>,
        store: Arc<Store>,
        lists: Arc<Lists>,
        changes: Changes,
        stopping: CancellationToken,
    ) -> Arc<Self> {
        Arc::new(Self {
            plugins,
            store,
            lists,
            changes,
            stopping,
            snapshots: Snapshots::default(),
            room: Arc::new(Semaphore::new(MAX_URIS_OVERALL)),
        })
    }

    pub fn open(self: &Arc<Self>, credential: Credential) -> Subscription {
        Subscription {
            all: self.clone(),
            inbox: Arc::new(Inbox::new(credential)),
            resources: Mutex::default(),
            list: Mutex::default(),
        }
    }

    async fn may_read(&self, account: &Arc<Account>, uri: &Uri) -> Result<(), ReadError> {
        let state = self.plugins.state().clone();
        state.authorize(uri, account).await.map(drop)
    }
}

impl Subscription {
    pub const MAX_URIS: usize = MAX_URIS_EACH;

    /// For a client that has refreshed its token.
    pub fn renew(&self, credential: &Credential) {
        self.inbox.renew(credential);
    }

    /// Any change after this returns is notified. Repeating it only checks access again.
    pub async fn add(&self, account: &Arc<Account>, spelling: &str) -> Result<(), SubscribeError> {
        let uri = Uri::parse(spelling).map_err(ReadError::from)?;
        self.all.plugins.await_route(&uri).await;
        if self.resources.lock().contains_key(spelling) {
            return Ok(self.all.may_read(account, &uri).await?);
        }
        let has_room = || self.resources.lock().len() < MAX_URIS_EACH;
        // A long query counts as several URIs, since this bounds their memory.
        let places = uri
            .as_str()
            .len()
            .max(spelling.len())
            .div_ceil(MAX_PATH_BYTES) as u32;
        let room = self.all.room.clone().try_acquire_many_owned(places);
        let place = room
            .ok()
            .filter(|_| has_room())
            .ok_or(SubscribeError::TooMany)?;
        let (all, event) = (self.all.clone(), Event::Updated(spelling.to_owned()));
        let follower = resource::follow(all, self.inbox.clone(), account, uri, event).await?;
        if !has_room() {
            return Err(SubscribeError::TooMany);
        }
        let task = AbortOnDropHandle::new(tokio::spawn(follower));
        self.resources
            .lock()
            .entry(spelling.to_owned())
            .or_insert((task, place));
        Ok(())
    }

    pub fn remove(&self, spelling: &str) {
        self.resources.lock().remove(spelling);
        self.inbox.remove(&Event::Updated(spelling.to_owned()));
    }

    /// Any change to the caller's lists after this returns is notified.
    pub async fn add_lists(&self, account: &Arc<Account>, followed: Followed) {
        if self.list.lock().is_none() {
            let follower = list::follow(
                self.all.clone(),
                self.inbox.clone(),
                account.clone(),
                followed,
            )
            .await;
            *self.list.lock() = Some(AbortOnDropHandle::new(tokio::spawn(follower)));
        }
    }

    /// None once the token has expired or been revoked, or the server is stopping.
    /// If this is cancelled, no event is lost.
    pub async fn next(&self) -> Option<Event> {
        let mut published = self.all.plugins.subscribe();
        loop {
            let caller = self.inbox.caller(&self.all.plugins).await?;
            let Some(event) = self.inbox.peek() else {
                tokio::select! {
                    () = self.all.stopping.cancelled() => return None,
                    () = self.inbox.pushed() => continue,
                    () = until(caller.expires) => continue,
                    _ = published.changed() => continue,
                }
            };
            let is_allowed = match &event {
                Event::Updated(spelling) => self
                    .all
                    .may_read(&caller.account, &Uri::parse(spelling).ok()?)
                    .await
                    .is_ok(),
                Event::ListChanged | Event::ToolsChanged => true,
            };
            if self.inbox.remove(&event) && is_allowed {
                return Some(event);
            }
        }
    }
}

async fn until(time: Option<SystemTime>) {
    match time {
        Some(time) => {
            tokio::time::sleep(time.duration_since(SystemTime::now()).unwrap_or_default()).await
        }
        None => pending().await,
    }
}
