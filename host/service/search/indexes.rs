//! Which plugins have an index, and under what name it is shared.

use std::sync::Arc;

use super::Context;
use super::audience::Audiences;
use super::index::{Index, RunningIndex};
use crate::backends::database::sqlite_path;
use crate::backends::index::{Folder, IndexName, sweep};
use crate::backends::sandbox::OffLimits;
use crate::model::config::Config;
use crate::service::plugins::{Plugin, State};

/// The indexes for one configuration and one version of each plugin.
#[derive(Default)]
pub struct Indexes {
    config: Arc<Config>,
    generations: Vec<Option<u64>>,
    /// By the plugins' positions.
    indexes: Vec<Option<(String, Arc<RunningIndex>, Audiences)>>,
}

impl Indexes {
    pub fn are_for(&self, state: &State) -> bool {
        Arc::ptr_eq(&self.config, &state.config) && self.generations == generations(state)
    }

    /// Keeps those of its indexes that are right for `state` too.
    pub fn renewed(&self, state: &State, context: &Arc<Context>) -> Self {
        let index_at = |position| {
            let plugin = &state.serving(position)?.plugin;
            if plugin.converter().is_some() || why_left_out(plugin, &state.config).is_some() {
                return None;
            }
            let version = version_of(plugin, state);
            let folder = folder_of(plugin, &version, &state.config);
            let kept = self
                .indexes
                .iter()
                .flatten()
                .find(|(made_for, running, _)| {
                    let Index {
                        plugin: theirs,
                        folder: place,
                        ..
                    } = &*running.index;
                    Arc::ptr_eq(theirs, plugin) && (made_for, place) == (&version, &folder)
                });
            let running = match kept {
                Some((_, running, _)) => running.clone(),
                None => RunningIndex::start(context.clone(), plugin.clone(), folder).into(),
            };
            Some((version, running, Audiences::default()))
        };
        Self {
            config: state.config.clone(),
            generations: generations(state),
            indexes: (0..state.slots.len()).map(index_at).collect(),
        }
    }

    pub fn get(&self, position: usize) -> Option<(&Arc<Index>, &Audiences)> {
        let (_, running, audiences) = self.indexes.get(position)?.as_ref()?;
        Some((&running.index, audiences))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Index>> {
        self.indexes
            .iter()
            .flatten()
            .map(|(_, running, _)| &running.index)
    }

    /// Removes from disk what this configuration no longer has. A plugin that is down keeps
    /// its index. This blocks.
    pub fn sweep(&self, state: &State) {
        let start = |plugin| IndexName::start(&self.config.path, plugin);
        let down = (state.slots.iter().zip(&self.generations)).filter(|(_, it)| it.is_none());
        let in_use = self.iter().flat_map(|index| &index.folder);
        let kept: Vec<_> = (down.map(|(slot, _)| start(Some(&slot.id))))
            .chain(in_use.map(|folder| folder.name.as_str().to_owned()))
            .collect();
        if let Some((parent, _)) = self.config.index_folder() {
            let is_kept = |name: &str| kept.iter().any(|kept| name.starts_with(kept));
            sweep(&parent, |name| {
                name.starts_with(&start(None)) && !is_kept(name)
            });
        }
    }
}

/// For the operator. Indexing would send requests that nobody has asked for.
pub fn why_left_out(plugin: &Plugin, config: &Config) -> Option<&'static str> {
    let mut databases = plugin.config.allow.databases.values();
    let reaches_a_server = !plugin.config.allow.http.is_empty()
        || databases.any(|url| sqlite_path(url.reveal(), config.folder()).is_none());
    match plugin.config.search {
        Some(false) => Some("its plugin has `search = false`"),
        None if reaches_a_server => {
            Some("its plugin can reach a server, and lacks `search = true`")
        }
        _ => None,
    }
}

fn generations(state: &State) -> Vec<Option<u64>> {
    let generation = |position| Some(state.serving(position)?.plugin.generation);
    (0..state.slots.len()).map(generation).collect()
}

/// All that decides which texts the plugin gives, besides the files that it reads.
fn version_of(plugin: &Plugin, state: &State) -> String {
    let serving = (0..state.slots.len()).filter_map(|position| state.serving(position));
    let converters = serving
        .map(|it| &it.plugin)
        .filter(|it| it.converter().is_some());
    let converters: Vec<_> = converters
        .map(|it| (&it.digest, it.config.limits.memory))
        .collect();
    let reserved: Vec<_> = (state.config.plugins.values())
        .filter(|entry| entry.enabled || !entry.roles.is_empty())
        .flat_map(|entry| &entry.uris)
        .collect();
    let off_limits = OffLimits::of(&plugin.config, &state.config);
    let own = (plugin.fingerprint.as_str(), &plugin.config.uris);
    format!("{own:?} {converters:?} {reserved:?} {off_limits:?}")
}

fn folder_of(plugin: &Plugin, version: &str, config: &Config) -> Option<Folder> {
    let (parent, capacity) = config
        .index_folder()
        .filter(|(_, capacity)| *capacity > 0)?;
    Some(Folder {
        parent,
        capacity,
        name: IndexName::new(&config.path, &plugin.id, version),
        config: config.path.clone(),
    })
}
