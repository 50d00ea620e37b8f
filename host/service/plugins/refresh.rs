//! Keeps each plugin's anonymous catalog current. Routes are made from it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use futures::future::join_all;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::{Listing, Plugin, Plugins, State};
use crate::backends::sandbox::Failure;
use crate::base::account::Account;
use crate::service::changes::{CATALOG_REFRESH, DEBOUNCE, InputWatch, RETRY_DELAY};

/// How long a list waits for one plugin's catalog.
const LIST_PATIENCE: Duration = Duration::from_secs(5);
/// However busy a tree is, following it takes a small part of a core. Lists do not wait for this.
const REST_PER_WORK: u32 = 50;

impl Plugins {
    /// The state for a new list, and the plugins whose new catalog did not come in time.
    pub async fn state_for_listing(
        self: &Arc<Self>,
        account: &Account,
    ) -> (Arc<State>, Vec<String>) {
        let resumed = self.state_when(|state| state.slots.iter().all(|slot| !slot.is_suspended));
        timeout(LIST_PATIENCE, resumed).await.ok();
        let state = self.opened().await;
        let (mut refreshes, since) = (Vec::new(), self.changes.clock.now());
        for (_, running) in state.open_to(account) {
            let task = self.refresh_in_a_task(&running.plugin, since);
            refreshes.push((&running.plugin.id, task));
        }
        let tasks: Vec<_> = refreshes.iter_mut().map(|(_, task)| task).collect();
        timeout(LIST_PATIENCE, join_all(tasks)).await.ok();
        let late = refreshes.iter().filter(|(_, task)| !task.is_finished());
        (
            self.state.load_full(),
            late.map(|(id, _)| (*id).clone()).collect(),
        )
    }

    /// A refresh that was dropped half-way would lose changes, so those who wait have no hold on it.
    pub fn refresh_in_a_task(
        self: &Arc<Self>,
        plugin: &Arc<Plugin>,
        since: Instant,
    ) -> JoinHandle<bool> {
        let (plugins, plugin) = (self.clone(), plugin.clone());
        tokio::spawn(async move { plugins.refresh_catalog(&plugin, since).await })
    }

    pub(super) async fn keep_catalog_current(self: Arc<Self>, plugin: Arc<Plugin>) {
        let (mut watch, mut rest) = (InputWatch::default(), Duration::ZERO);
        let (changes, mut has_failed) = (&self.changes, false);
        loop {
            let wake_ups = plugin.lister.lock().await.wake_ups(changes).await;
            if let Some((inputs, listener, due)) = wake_ups.filter(|_| !has_failed) {
                tokio::select! {
                    () = watch.until_stale(changes, &inputs, due) => {}
                    () = listener.woken() => sleep(DEBOUNCE).await,
                }
            }
            let began = Instant::now();
            has_failed = !self.refresh_catalog(&plugin, changes.clock.now()).await;
            rest = match has_failed {
                true => (rest * 2).max(RETRY_DELAY),
                false => began.elapsed() * REST_PER_WORK,
            };
            rest = rest.min(CATALOG_REFRESH);
            sleep(rest).await;
        }
    }

    /// Brings the catalog up to date with all that was written before `since`.
    async fn refresh_catalog(self: &Arc<Self>, plugin: &Arc<Plugin>, since: Instant) -> bool {
        let mut lister = plugin.lister.lock().await;
        let refresh = async {
            let listing = lister.update(plugin, &self.changes, since).await?;
            self.adopt(plugin, listing).await
        };
        let Err(error) = refresh.await else {
            return true;
        };
        let cause = format!("keeping its last good catalog: {error:#}");
        plugin.log().outcome(&cause);
        let failure = match error.downcast_ref() {
            Some(Failure::Unavailable(_)) => Failure::Unavailable(cause),
            _ => Failure::Failed(cause),
        };
        let note = |state: &mut State| {
            if let Some(running) = state.running_mut(plugin) {
                running.refresh_failure = Some(failure);
            }
        };
        self.update(note).await;
        false
    }

    async fn adopt(self: &Arc<Self>, plugin: &Plugin, mut listing: Listing) -> anyhow::Result<()> {
        let _turn = self.publishing.lock().await;
        let current = self.state.load_full();
        let mut next = State::clone(&current);
        let Some(running) = next.running_mut(plugin) else {
            return Ok(());
        };
        // Keeping the same `Arc` is what spares the router and the subscribers.
        if listing.catalog.same_as(running.catalog()) {
            if Arc::ptr_eq(&listing.inputs, &running.listing.inputs)
                && running.refresh_failure.is_none()
            {
                return Ok(());
            }
            listing.catalog = running.catalog().clone();
        }
        running.listing = listing.into();
        running.refresh_failure = None;
        next.reroute().await;
        // Otherwise a plugin could push out a later one just by growing into its URIs.
        for index in (0..next.slots.len()).filter(|index| current.serving(*index).is_some()) {
            if let Some(refusal) = next.router.refusal(index) {
                bail!(
                    "with the new one, `{}` would be refused: {refusal}",
                    next.slots[index].id
                );
            }
        }
        self.publish(next);
        Ok(())
    }
}
