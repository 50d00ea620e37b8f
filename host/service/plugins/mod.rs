//! Owns the configuration in use and the loaded plugins, and keeps both current.

mod access;
mod lister;
mod load;
mod plugin;
mod refresh;
mod reload;
mod report;
mod state;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, Guard};
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use access::{Granted, IndexPass, Permit};
pub use plugin::{Listing, Plugin};
pub use report::{PluginReport, Status};
pub use state::{Running, Slot, State};

use super::changes::Changes;
use crate::backends::auth::{AuthError, Caller, Credential};
use crate::backends::sandbox::Sandbox;
use crate::backends::telemetry::Telemetry;
use crate::model::cache::Cache;
use crate::model::config::Config;
use crate::model::routing::Uri;

/// How long a read waits for a plugin that is still loading.
const LOADING_PATIENCE: Duration = Duration::from_secs(25);

pub struct Plugins {
    /// Replaced whole, so that a request sees one configuration and takes no lock.
    state: ArcSwap<State>,
    published: watch::Sender<()>,
    publishing: Mutex<()>,
    sandbox: Arc<Sandbox>,
    /// For resizing it, and for freeing the entries of versions that are gone.
    cache: Arc<Cache>,
    telemetry: Arc<Telemetry>,
    changes: Changes,
    follows_changes: bool,
    stopping: CancellationToken,
}

impl Plugins {
    /// Returns at once, and loads the enabled plugins in the background.
    pub fn start(
        config: Config,
        cache: Arc<Cache>,
        telemetry: Arc<Telemetry>,
        changes: Changes,
        follows_changes: bool,
        stopping: CancellationToken,
    ) -> anyhow::Result<Arc<Self>> {
        let (clock, invalidations) = (changes.clock.clone(), changes.invalidations.clone());
        telemetry.follow(&config);
        let plugins = Arc::new(Self {
            sandbox: Arc::new(Sandbox::new(config.limits, clock, invalidations)?),
            state: ArcSwap::from_pointee(State::initial(Arc::new(config))),
            published: watch::Sender::default(),
            publishing: Mutex::default(),
            cache,
            telemetry,
            changes,
            follows_changes,
            stopping: stopping.clone(),
        });
        tokio::spawn(stopping.run_until_cancelled_owned(plugins.clone().load_and_reload()));
        Ok(plugins)
    }

    pub fn state(&self) -> Guard<Arc<State>> {
        self.state.load()
    }

    /// Signals each new state.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.published.subscribe()
    }

    pub async fn authenticate(&self, credential: &Credential) -> Result<Caller, AuthError> {
        self.state().auth.authenticate(credential).await
    }

    /// The state once the first plugins are in.
    pub async fn opened(&self) -> Arc<State> {
        self.state_when(|state| state.is_open).await
    }

    /// The state once every enabled plugin is serving or has failed.
    pub async fn loaded(&self) -> Arc<State> {
        self.state_when(|state| !state.is_loading()).await
    }

    /// Waits while a plugin that has `uri`, or may turn out to, is loading.
    pub async fn await_route(&self, uri: &Uri) {
        self.opened().await;
        let is_decided = |state: &State| match state.router.route(uri) {
            Some(route) => !state.slots[route.plugin].is_loading(),
            None => !state.is_loading(),
        };
        timeout(LOADING_PATIENCE, self.state_when(is_decided))
            .await
            .ok();
    }

    /// The state once the plugin that `choose` picks, if it picks one, is no longer loading.
    pub async fn await_plugin(&self, choose: impl Fn(&State) -> Option<usize>) -> Arc<State> {
        self.opened().await;
        let is_decided =
            |state: &State| choose(state).is_none_or(|it| !state.slots[it].is_loading());
        let decided = timeout(LOADING_PATIENCE, self.state_when(is_decided)).await;
        decided.unwrap_or_else(|_| self.state.load_full())
    }

    async fn state_when(&self, is_ready: impl Fn(&State) -> bool) -> Arc<State> {
        let mut published = self.published.subscribe();
        loop {
            let state = self.state.load_full();
            if is_ready(&state)
                || self
                    .stopping
                    .run_until_cancelled(published.changed())
                    .await
                    .is_none()
            {
                return state;
            }
        }
    }

    /// Publishes a changed copy of the state.
    async fn update(self: &Arc<Self>, change: impl FnOnce(&mut State)) {
        let _turn = self.publishing.lock().await;
        let mut next = State::clone(&self.state());
        change(&mut next);
        next.reroute().await;
        self.publish(next);
    }

    /// The caller holds `publishing`.
    fn publish(self: &Arc<Self>, mut next: State) {
        next.is_loading = !next.is_open || next.slots.iter().any(Slot::is_loading);
        let next = Arc::new(next);
        let previous = self.state.swap(next.clone());
        self.published.send_replace(());

        for (index, slot) in next.slots.iter().enumerate() {
            let before = previous
                .position(&slot.id)
                .and_then(|index| previous.problem(index));
            if let Some(problem) = next
                .problem(index)
                .filter(|problem| before != Some(problem))
            {
                load::report(&slot.id, problem, next.serving(index).is_some());
            }
        }
        let is_in =
            |state: &State, running: &Running| state.running(running.plugin.generation).is_some();
        for new in next.plugins().filter(|running| !is_in(&previous, running)) {
            self.started(new);
        }
        let gone: Vec<_> = previous
            .plugins()
            .filter(|running| !is_in(&next, running))
            .collect();
        gone.iter()
            .for_each(|running| running.plugin.retired.cancel());
        let gone: Vec<_> = gone
            .iter()
            .map(|running| running.plugin.generation)
            .collect();
        if !gone.is_empty() {
            let cache = self.cache.clone();
            tokio::task::spawn_blocking(move || cache.remove_generations(&gone));
        }
    }
}
