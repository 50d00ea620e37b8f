//! Brings each enabled plugin to the version that the configuration names.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, anyhow, bail, ensure};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::lister::Lister;
use super::plugin::Program;
use super::{Plugin, Plugins, Running, Slot};
use crate::backends::builtin;
use crate::backends::registry;
use crate::backends::sandbox::{Component, Converter, PluginLog, Provider};
use crate::base::scheduling::off_thread;
use crate::base::text::Printable;
use crate::model::config::{Config, Source};

/// How long the first requests wait for slow plugins before the others serve without them.
/// Clients commonly give up after 60 s.
const OPENING_PATIENCE: Duration = Duration::from_secs(30);

/// Components by digest, so that one used by several plugins is compiled once.
#[derive(Default)]
struct Compiled(Mutex<HashMap<String, Compilation>>);

type Compilation = Arc<OnceCell<Result<Component, String>>>;

impl Plugins {
    /// Loads, in parallel, every plugin whose entry or component has changed.
    pub(super) async fn load_plugins(self: &Arc<Self>) {
        let state = self.state.load_full();
        let compiled = Arc::new(Compiled::default());
        for Running { plugin, .. } in state.plugins() {
            let component = OnceCell::from(Ok(plugin.component()));
            compiled
                .0
                .lock()
                .insert(plugin.digest.clone(), component.into());
        }
        let mut loading = JoinSet::new();
        for slot in state.slots.iter().cloned() {
            let (plugins, config, compiled) =
                (self.clone(), state.config.clone(), compiled.clone());
            loading.spawn(async move { plugins.load_slot(slot, &config, &compiled).await });
        }
        let mut deadline = Instant::now()
            + if state.is_open {
                Duration::ZERO
            } else {
                OPENING_PATIENCE
            };
        drop(state);
        loop {
            let mut loaded = Vec::new();
            while let Ok(Some(slot)) = timeout_at(deadline, loading.join_next()).await {
                loaded.extend(slot);
            }
            if loaded.is_empty() && self.state().is_open {
                let Some(slot) = loading.join_next().await else {
                    return;
                };
                loaded.extend(slot);
            }
            self.install(loaded).await;
            deadline = Instant::now();
        }
    }

    async fn install(self: &Arc<Self>, loaded: Vec<Slot>) {
        let install = |state: &mut super::State| {
            state.is_open = true;
            for new in loaded {
                let Some(slot) = state.slots.iter_mut().find(|slot| slot.id == new.id) else {
                    continue;
                };
                let generation = |slot: &Slot| slot.running.as_ref().map(|r| r.plugin.generation);
                // A version that stays may have refreshed its catalog meanwhile.
                if generation(slot) != generation(&new) {
                    slot.running = new.running;
                }
                slot.problem = new.problem;
                slot.is_suspended = false;
            }
        };
        self.update(install).await;
    }

    async fn load_slot(&self, slot: Slot, config: &Config, compiled: &Compiled) -> Slot {
        let (running, problem) = match self.load_newest(&slot, config, compiled).await {
            Ok(running) => (Some(running), None),
            Err(error) => (
                self.last_good(&slot, config).await,
                Some(format!("{error:#}")),
            ),
        };
        Slot {
            running,
            problem,
            ..slot
        }
    }

    async fn load_newest(
        &self,
        slot: &Slot,
        config: &Config,
        compiled: &Compiled,
    ) -> anyhow::Result<Running> {
        let source = slot.config.source(&slot.id, config);
        if let Source::Registry { location, copy } = &source {
            registry::ensure_copy(&slot.id, location, slot.config.sha256.as_deref(), copy).await?;
        }
        let (bytes, digest) = read_component(source.clone()).await?;
        check_pin(slot, &digest)?;
        if let Some(running) = &slot.running
            && (&running.plugin.digest, &running.plugin.config) == (&digest, &slot.config)
            && running.plugin.has_grants_of(&slot.config, config)
        {
            return Ok(running.clone());
        }
        let compilation = compiled.0.lock().entry(digest.clone()).or_default().clone();
        let sandbox = self.sandbox.clone();
        let compile = move || Component::new(&sandbox, bytes).map_err(|error| format!("{error:#}"));
        let component = compilation
            .get_or_init(|| off_thread(compile))
            .await
            .clone();
        let component = component.map_err(|problem| anyhow!("{source}: {problem}"))?;
        self.run(slot, config, component, digest).await
    }

    /// The running version may stay, but never under terms that have been withdrawn.
    async fn last_good(&self, slot: &Slot, config: &Config) -> Option<Running> {
        let running = slot.running.as_ref()?;
        let Plugin { digest, .. } = &*running.plugin;
        if running.plugin.config.same_terms(&slot.config)
            && running.plugin.has_grants_of(&slot.config, config)
        {
            return Some(running.clone());
        }
        check_pin(slot, digest).ok()?;
        self.run(slot, config, running.plugin.component(), digest.clone())
            .await
            .ok()
    }

    async fn run(
        &self,
        slot: &Slot,
        config: &Config,
        component: Component,
        digest: String,
    ) -> anyhow::Result<Running> {
        let (sandbox, id) = (self.sandbox.clone(), &slot.id);
        let program = match component {
            Component::Provider(it) => Program::Provider(Provider::new(sandbox, it, id, config)?),
            Component::Converter(it) => {
                Program::Converter(Converter::new(sandbox, it, id, config).await?)
            }
        };
        let (now, retired) = (self.changes.clock.now(), self.stopping.child_token());
        let lister = Lister::new(self.follows_changes.then(|| self.changes.watcher.clone()));
        let plugin = Arc::new(Plugin::new(slot, program, digest, now, retired, lister));
        let listing = (plugin.lister.lock().await)
            .update(&plugin, &self.changes, now)
            .await
            .context("`get-resources` failed")?;
        Ok(Running {
            plugin,
            listing: listing.into(),
            refresh_failure: None,
        })
    }

    pub(super) fn started(self: &Arc<Self>, running: &Running) {
        let (plugin, catalog) = (&running.plugin, running.catalog());
        let (resources, templates) = (catalog.resources().len(), catalog.templates.len());
        tracing::info!(plugin = plugin.id, resources, templates, "loaded");
        let state = self.state();
        let tools = state
            .position(&plugin.id)
            .map(|index| state.tools_of(index));
        let withheld = tools
            .iter()
            .flatten()
            .filter_map(|tool| tool.as_ref().err());
        (catalog.problems.iter().chain(withheld)).for_each(|problem| plugin.log().outcome(problem));
        if self.follows_changes {
            let keeper = self.clone().keep_catalog_current(plugin.clone());
            tokio::spawn(plugin.retired.clone().run_until_cancelled_owned(keeper));
        }
    }
}

pub fn report(plugin: &str, problem: &str, is_serving: bool) {
    let consequence = if is_serving {
        "keeping its last good version"
    } else {
        "not serving"
    };
    tracing::error!(target: PluginLog::OUTCOME_TARGET, plugin, "{consequence}: {}", Printable(problem));
}

/// The digest is of the very bytes that are compiled, so a swap cannot get past a pin.
async fn read_component(source: Source) -> anyhow::Result<(Cow<'static, [u8]>, String)> {
    let read = move || {
        let bytes = match &source {
            Source::Builtin(name) => {
                let builtin = builtin::component(name)?;
                return Ok((Cow::Borrowed(builtin.bytes), builtin.digest.to_owned()));
            }
            Source::File(path) | Source::Registry { copy: path, .. } => match fs::read(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    bail!(
                        "{source} does not exist; put the component there, or set `component` to its path"
                    )
                }
                result => result.with_context(|| format!("cannot read {source}"))?,
            },
        };
        let digest = hex::encode(Sha256::digest(&bytes));
        Ok((Cow::Owned(bytes), digest))
    };
    off_thread(read).await
}

fn check_pin(slot: &Slot, digest: &str) -> anyhow::Result<()> {
    ensure!(
        slot.config
            .sha256
            .as_ref()
            .is_none_or(|pin| pin.eq_ignore_ascii_case(digest)),
        "the component's digest is {digest}, which is not the `sha256` that it is pinned to; \
         restore the component or, if you trust this one, update the pin"
    );
    Ok(())
}
