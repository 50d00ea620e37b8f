//! One consistent view of the configuration, the plugins and their routes.

use std::sync::Arc;

use super::plugin::{Listing, Plugin};
use crate::backends::auth::Authenticator;
use crate::backends::sandbox::Failure;
use crate::backends::telemetry::ReadMeter;
use crate::base::account::Account;
use crate::base::scheduling::off_thread;
use crate::model::config::{Config, PluginConfig};
use crate::model::routing::{Catalog, Mount, Router, ToolNames, Uri};
use crate::service::rate::RateLimit;

#[derive(Clone)]
pub struct State {
    pub config: Arc<Config>,
    pub auth: Arc<Authenticator>,
    /// The enabled plugins in the order of the file, which is how the router knows them.
    pub slots: Vec<Slot>,
    pub router: Arc<Router>,
    /// Why the file on disk is not the configuration in use, if it is not.
    pub config_problem: Option<String>,
    rate_limit: Option<Arc<RateLimit>>,
    /// False until the first plugins are in, so that no request sees half of them.
    pub(super) is_open: bool,
    /// Worked out once, as the state is published.
    pub(super) is_loading: bool,
}

#[derive(Clone)]
pub struct Slot {
    pub id: String,
    /// The newest entry. Its `roles` and `uris` apply even to an older running version.
    pub config: Arc<PluginConfig>,
    pub running: Option<Running>,
    /// Why the newest version is not the one running.
    pub problem: Option<String>,
    /// The running version's grants have been changed, so its reads wait for the next.
    pub(super) is_suspended: bool,
    /// Shared by all its versions.
    pub meter: Arc<ReadMeter>,
}

#[derive(Clone)]
pub struct Running {
    pub plugin: Arc<Plugin>,
    /// The last good catalog for an anonymous caller.
    pub listing: Arc<Listing>,
    /// Why there is no newer one, if the last try failed.
    pub refresh_failure: Option<Failure>,
}

impl State {
    pub(super) fn initial(config: Arc<Config>) -> Self {
        let slots = slots_for(&config, &[]);
        Self {
            auth: Arc::new(Authenticator::new(config.clone(), None)),
            router: Arc::new(Router::new(mounts(&slots, &config))),
            rate_limit: config
                .rate_limit
                .map(|limit| RateLimit::configured(limit, None)),
            slots,
            config,
            config_problem: None,
            is_open: false,
            is_loading: true,
        }
    }

    /// Applies accounts, roles, withdrawn grants and removals at once. Other changes to a
    /// plugin wait until its new version is ready.
    pub(super) fn configure(&mut self, config: Arc<Config>) {
        self.auth = Arc::new(Authenticator::new(config.clone(), Some(&self.auth)));
        self.slots = slots_for(&config, &self.slots);
        self.rate_limit =
            (config.rate_limit).map(|limit| RateLimit::configured(limit, self.rate_limit.as_ref()));
        self.config = config;
        self.config_problem = None;
    }

    pub fn is_loading(&self) -> bool {
        self.is_loading
    }

    /// Whether `account` is within `[rate_limit]`. Asking uses up one request.
    pub fn is_within_rate(&self, account: &Account) -> bool {
        (self.rate_limit.as_ref()).is_none_or(|limit| limit.admits(account))
    }

    /// Why a balancer should send requests elsewhere, if it should. A reload is no reason,
    /// nor is one plugin's failure: all replicas would leave at once.
    pub fn why_not_ready(&self) -> Option<&'static str> {
        let plugins = (0..self.slots.len()).map(|index| self.serving(index));
        let mut providers = plugins
            .filter(|running| running.is_none_or(|it| it.plugin.converter().is_none()))
            .peekable();
        if !self.is_open {
            Some("loading")
        } else if providers.peek().is_some() && providers.all(|running| running.is_none()) {
            Some("no plugin is serving")
        } else {
            None
        }
    }

    /// The plugin at `index`, if it is serving.
    pub fn serving(&self, index: usize) -> Option<&Running> {
        let slot = &self.slots[index];
        let may_serve = !slot.is_suspended && self.router.refusal(index).is_none();
        slot.running.as_ref().filter(|_| may_serve)
    }

    /// What is wrong with the plugin at `index`, with the remedy.
    pub fn problem(&self, index: usize) -> Option<&str> {
        self.slots[index]
            .problem
            .as_deref()
            .or(self.router.refusal(index))
    }

    /// The entry behind the router's mount `index`, which is a slot's unless it is disabled.
    pub(super) fn owner_of(&self, index: usize) -> (&str, &PluginConfig) {
        match self.slots.get(index) {
            Some(slot) => (&slot.id, &slot.config),
            None => {
                let id = self.router.owner_of(index);
                (id, &self.config.plugins[id])
            }
        }
    }

    /// Whether the plugin at `index` is serving, and its sources were there when last asked.
    pub fn is_up(&self, index: usize) -> bool {
        let is_cut_off =
            |running: &Running| matches!(running.refresh_failure, Some(Failure::Unavailable(_)));
        self.serving(index)
            .is_some_and(|running| !is_cut_off(running))
    }

    /// The ids of the plugins open to `account` whose catalogs are out of date, or not `listed`.
    pub fn unavailable(&self, account: &Account, listed: &[usize]) -> Vec<String> {
        let is_current = |index: &usize| {
            listed.contains(index)
                && (self.serving(*index)).is_some_and(|running| running.refresh_failure.is_none())
        };
        (self.slots.iter().enumerate())
            .filter(|(index, slot)| slot.admits(account) && !is_current(index))
            .map(|(_, slot)| slot.id.clone())
            .collect()
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.slots.iter().position(|slot| slot.id == id)
    }

    pub fn tool_names(&self) -> ToolNames<'_> {
        ToolNames::new(self.slots.iter().map(|slot| slot.id.as_str()))
    }

    /// The serving plugins whose `roles` let `account` in.
    pub fn open_to(&self, account: &Account) -> impl Iterator<Item = (usize, &Running)> {
        (0..self.slots.len())
            .filter(|index| self.slots[*index].admits(account))
            .filter_map(|index| Some((index, self.serving(index)?)))
    }

    /// The first converter that takes `media_type`, and whose `roles` let any `account` in.
    pub fn converter_for(
        &self,
        media_type: &str,
        account: Option<&Account>,
    ) -> Option<&Arc<Plugin>> {
        let mut plugins = (0..self.slots.len())
            .filter(|index| account.is_none_or(|account| self.slots[*index].admits(account)))
            .filter_map(|index| Some(&self.serving(index)?.plugin));
        plugins.find(|plugin| {
            (plugin.converter())
                .is_some_and(|it| it.media_types().iter().any(|it| it == media_type))
        })
    }

    pub(super) fn running_mut(&mut self, plugin: &Plugin) -> Option<&mut Running> {
        let mut running = self
            .slots
            .iter_mut()
            .filter_map(|slot| slot.running.as_mut());
        running.find(|running| running.plugin.generation == plugin.generation)
    }

    pub(super) fn plugins(&self) -> impl Iterator<Item = &Running> {
        self.slots.iter().filter_map(|slot| slot.running.as_ref())
    }

    pub fn running(&self, generation: u64) -> Option<&Running> {
        self.plugins()
            .find(|running| running.plugin.generation == generation)
    }

    /// Brings the router up to date with the slots.
    pub(super) async fn reroute(&mut self) {
        let mounts = mounts(&self.slots, &self.config);
        if !self.router.is_for(&mounts) {
            let router = self.router.clone();
            self.router = Arc::new(off_thread(move || router.updated(mounts)).await);
        }
    }
}

impl Slot {
    pub fn is_loading(&self) -> bool {
        self.is_suspended || (self.running.is_none() && self.problem.is_none())
    }

    pub fn admits(&self, account: &Account) -> bool {
        account.has_any_of(&self.config.roles)
    }
}

impl Running {
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.listing.catalog
    }
}

fn slots_for(config: &Config, previous: &[Slot]) -> Vec<Slot> {
    let slot = |(id, entry): (&String, &PluginConfig)| {
        let before = previous.iter().find(|slot| slot.id == *id);
        let running = before.and_then(|slot| slot.running.clone());
        Slot {
            id: id.clone(),
            config: Arc::new(entry.clone()),
            is_suspended: running
                .as_ref()
                .is_some_and(|it| !it.plugin.has_grants_of(entry, config)),
            running,
            problem: before.and_then(|slot| slot.problem.clone()),
            meter: before.map(|slot| slot.meter.clone()).unwrap_or_default(),
        }
    };
    config.enabled_plugins().map(slot).collect()
}

/// The slots' mounts, in their order. An entry with `roles` follows them while it is disabled:
/// its URIs would otherwise fall to a plugin that has none.
fn mounts(slots: &[Slot], config: &Config) -> Vec<Mount> {
    let mount = |id: &String, entry: &PluginConfig, running: Option<&Running>| Mount {
        id: id.clone(),
        prefixes: (entry.uris.iter())
            // A disabled entry's variables may be unset. All that they could be is closed.
            .flat_map(|prefix| Uri::parse(prefix.split("${").next().unwrap_or_default()))
            .collect(),
        catalog: running.map(|running| running.catalog().clone()),
    };
    let enabled = (slots.iter()).map(|slot| mount(&slot.id, &slot.config, slot.running.as_ref()));
    let closed = (config.plugins.iter())
        .filter(|(_, entry)| !entry.enabled && !entry.roles.is_empty())
        .map(|(id, entry)| mount(id, entry, None));
    enabled.chain(closed).collect()
}
