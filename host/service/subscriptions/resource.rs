//! Follows one resource, with no help from its provider.
//!
//! The host reads the resource and watches what that read observed. It holds those inputs
//! itself, so it does not matter whether the result is in the cache.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::time::timeout;

use super::Subscriptions;
use super::inbox::{Event, Inbox};
use crate::base::account::Account;
use crate::base::content::Request;
use crate::model::inputs::Inputs;
use crate::model::routing::Uri;
use crate::service::changes::{InputWatch, RETRY_DELAY};
use crate::service::error::ReadError;
use crate::service::plugins::{Granted, Permit};

/// The newest snapshot of each followed URI, so that one read serves all its followers.
#[derive(Default)]
pub struct Snapshots(Mutex<HashMap<Uri, Weak<Latest>>>);

type Latest = tokio::sync::Mutex<Option<Arc<Snapshot>>>;

/// A resource as one read found it.
struct Snapshot {
    generation: u64,
    request: Request,
    inputs: Arc<Inputs>,
    /// Of the contents; none if there were none.
    digest: Option<u64>,
    due: Option<Instant>,
}

struct Follower {
    all: Arc<Subscriptions>,
    uri: Uri,
    latest: Arc<Latest>,
}

/// Takes a first look, and returns the work of following from there.
pub async fn follow(
    all: Arc<Subscriptions>,
    inbox: Arc<Inbox>,
    account: &Arc<Account>,
    uri: Uri,
    event: Event,
) -> Result<impl Future<Output = ()> + use<>, ReadError> {
    let follower = Follower {
        latest: all.snapshots.latest(&uri),
        all: all.clone(),
        uri,
    };
    let mut published = all.plugins.subscribe();
    let log = |error: &ReadError| all.plugins.state().log_cause(error, account, &follower.uri);
    let mut seen = follower.look(account, None).await.inspect_err(log)?;
    Ok(async move {
        let mut watch = InputWatch::default();
        loop {
            tokio::select! {
                () = watch.until_stale(&all.changes, &seen.inputs, seen.due) => {}
                _ = published.changed() => {}
            }
            // Look before telling, so that a change after the client's own read is seen.
            let next = loop {
                if let Some(caller) = inbox.caller(&all.plugins).await
                    && let Ok(next) = Box::pin(follower.look(&caller.account, Some(&seen))).await
                {
                    break next;
                }
                // The route or the caller's access is gone, and may come back.
                timeout(RETRY_DELAY, published.changed()).await.ok();
            };
            // An input may have changed where this caller cannot see, so only contents count.
            if (next.generation, next.digest) != (seen.generation, seen.digest) {
                inbox.push(event.clone());
            }
            seen = next;
        }
    })
}

impl Follower {
    /// A current snapshot for `account`: their `own`, another follower's, or a new one.
    async fn look(
        &self,
        account: &Arc<Account>,
        own: Option<&Arc<Snapshot>>,
    ) -> Result<Arc<Snapshot>, ReadError> {
        let state = self.all.plugins.state().clone();
        let granted = state.authorize(&self.uri, account).await?;
        if let Some(own) = own
            && own.inputs.shared_with(account)
            && self.is_current(own, &granted).await
        {
            return Ok(own.clone());
        }
        let mut latest = self.latest.lock().await;
        if let Some(shared) = latest.clone()
            && self.is_current(&shared, &granted).await
        {
            // If the resource is personal, the others need not wait for this caller's read.
            drop(latest);
            return Ok(match shared.inputs.shared_with(account) {
                true => shared,
                false => self.read(&granted).await,
            });
        }
        Ok(latest.insert(self.read(&granted).await).clone())
    }

    async fn is_current(&self, snapshot: &Snapshot, granted: &Granted<'_>) -> bool {
        let changes = &self.all.changes;
        (snapshot.generation, &snapshot.request) == (granted.plugin().generation, granted.request())
            && snapshot.due.is_none_or(|due| changes.clock.now() < due)
            && changes.check(&snapshot.inputs).is_unchanged().await
    }

    async fn read(&self, granted: &Granted<'_>) -> Arc<Snapshot> {
        let changes = &self.all.changes;
        let (inputs, digest, retry) = match self.all.store.fetch(granted).await {
            Ok((entry, _)) => {
                let mut digest = DefaultHasher::new();
                (entry.value.parts.iter()).for_each(|part| part.encoded.hash(&mut digest));
                (entry.inputs.clone(), Some(digest.finish()), None)
            }
            Err(call) => {
                let retry = (call.error.plugin()).map(|_| changes.clock.now() + RETRY_DELAY);
                (call.inputs, None, retry)
            }
        };
        Arc::new(Snapshot {
            generation: granted.plugin().generation,
            request: granted.request().clone(),
            due: changes.due(&inputs, None).into_iter().chain(retry).min(),
            inputs,
            digest,
        })
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let mut snapshots = self.all.snapshots.0.lock();
        // Released under the lock, so that of two last followers one sees that it is last.
        let latest = Arc::downgrade(&std::mem::take(&mut self.latest));
        if latest.strong_count() == 0 {
            snapshots.remove(&self.uri);
        }
    }
}

impl Snapshots {
    fn latest(&self, uri: &Uri) -> Arc<Latest> {
        let mut snapshots = self.0.lock();
        let latest = snapshots
            .get(uri)
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        snapshots.insert(uri.clone(), Arc::downgrade(&latest));
        latest
    }
}
