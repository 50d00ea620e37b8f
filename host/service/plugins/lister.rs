//! Makes a plugin's anonymous catalog, and makes again only the sections whose files change.
//!
//! A provider that has no sections is treated as one with a single section.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, ensure};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::{Listing, Plugin};
use crate::backends::sandbox::{CallResult, RawCatalog};
use crate::base::memory;
use crate::base::scheduling::off_thread;
use crate::base::watch::{Listener, Watcher};
use crate::model::inputs::{Files, Inputs, Tracker};
use crate::model::routing::Catalog;
use crate::service::changes::{CATALOG_REFRESH, Changes};

const FIRST: &str = "";
const CALLS_AT_ONCE: usize = 4;
const MANY_SECTIONS: usize = 100;
const MAX_PROBLEMS: usize = 20;

type Name = Arc<str>;

pub struct Lister {
    /// Its inputs are those of the first section, without the files.
    listing: Option<Listing>,
    sections: HashMap<Name, Section>,
    /// The sections to list again, each with when to do so if nobody asks sooner.
    outdated: HashMap<Name, Instant>,
    /// Put off, so that a plugin serves without waiting for its folders to be watched.
    untracked: Vec<(Name, Arc<Files>)>,
    tracker: Arc<Mutex<Tracker<Name>>>,
    has_read_files: bool,
    uses_sections: bool,
    weight: usize,
    /// When the last update that succeeded began.
    updated: Option<Instant>,
}

struct Section {
    uris: Vec<Arc<str>>,
    more: Vec<Name>,
    problems: Vec<String>,
    weight: usize,
}

/// What one call gave.
struct Fetched {
    raw: RawCatalog,
    inputs: Inputs,
    weight: usize,
}

impl Lister {
    pub fn new(watcher: Option<Arc<Watcher>>) -> Self {
        Self {
            listing: None,
            sections: HashMap::default(),
            outdated: HashMap::default(),
            untracked: Vec::new(),
            tracker: Arc::new(Tracker::new(watcher).into()),
            has_read_files: false,
            uses_sections: true,
            weight: 0,
            updated: None,
        }
    }

    /// The catalog with all that was written before `since`.
    pub async fn update(
        &mut self,
        plugin: &Arc<Plugin>,
        changes: &Changes,
        since: Instant,
    ) -> anyhow::Result<Listing> {
        let began = changes.clock.now();
        if self.updated.is_none_or(|updated| updated <= since) {
            self.find_changes(began).await;
            let starts_over = match &self.listing {
                Some(listing) => !changes.is_fresh(&listing.inputs).await,
                None => true,
            };
            if starts_over || !self.outdated.is_empty() {
                self.list(plugin, changes, starts_over).await?;
            }
            self.updated = Some(began);
        }
        self.listing.clone().context("it gave no first section")
    }

    /// What to wait for before the next update: a change to the inputs, the listener, or the time.
    pub async fn wake_ups(
        &mut self,
        changes: &Changes,
    ) -> Option<(Arc<Inputs>, Arc<Listener>, Option<Instant>)> {
        if !self.untracked.is_empty() {
            self.find_changes(changes.clock.now()).await;
        }
        let (inputs, tracker) = (self.listing.as_ref()?.inputs.clone(), self.tracker.lock());
        let times = [
            changes.due(&inputs, Some(CATALOG_REFRESH)),
            tracker.next_sweep(),
        ];
        let due = (times.iter().flatten()).chain(self.outdated.values()).min();
        Some((inputs, tracker.listener(), due.copied()))
    }

    async fn find_changes(&mut self, now: Instant) {
        if !self.has_read_files {
            return self.untracked.clear();
        }
        let (tracker, untracked) = (self.tracker.clone(), std::mem::take(&mut self.untracked));
        let find = move || {
            let mut tracker = tracker.lock();
            // Events from before a section was listed must not count against it.
            let mut changed = tracker.changed();
            let (outcomes, is_large) = (
                tracker.track_all(&untracked),
                untracked.len() > MANY_SECTIONS,
            );
            for ((name, _), is_current) in untracked.into_iter().zip(outcomes) {
                match is_current {
                    true => changed.remove(&name),
                    false => changed.insert(name),
                };
            }
            if is_large {
                memory::release_unused();
            }
            changed
        };
        let changed = off_thread(find).await.into_iter();
        (self.outdated).extend(changed.map(|name| (name, now)));
    }

    /// Changes nothing unless every call succeeds.
    async fn list(
        &mut self,
        plugin: &Arc<Plugin>,
        changes: &Changes,
        mut starts_over: bool,
    ) -> anyhow::Result<()> {
        loop {
            starts_over |= self.sections.len() <= 1;
            let Some(mut fetched) = self.fetch(plugin, starts_over).await? else {
                (self.uses_sections, starts_over) = (false, true);
                continue;
            };
            let mut catalog = self.listing.as_ref().map(|it| Catalog::clone(&it.catalog));
            if let Some(first) = fetched.get_mut(FIRST) {
                let templates = std::mem::take(&mut first.raw.templates);
                let tools = std::mem::take(&mut first.raw.tools);
                let empty = off_thread(|| Catalog::new(Vec::new(), templates, tools)).await?;
                if starts_over {
                    catalog = Some(empty);
                } else if catalog
                    .as_ref()
                    .is_some_and(|it| !it.has_templates_of(&empty))
                {
                    starts_over = true;
                    continue;
                }
            }
            (self.apply(catalog.unwrap_or_default(), fetched, changes)).await;
            return Ok(());
        }
    }

    /// The outdated sections and the new ones that they name. None if sections will not do.
    async fn fetch(
        &self,
        plugin: &Arc<Plugin>,
        starts_over: bool,
    ) -> anyhow::Result<Option<HashMap<Name, Fetched>>> {
        let (mut queue, mut weight): (Vec<Name>, _) = match starts_over {
            true => (vec![FIRST.into()], 0),
            false => (self.outdated.keys().cloned().collect(), self.weight),
        };
        let kept = |name: &str| self.sections.get(name).filter(|_| !starts_over);
        let mut asked: HashSet<_> = queue.iter().cloned().collect();
        let (mut calls, mut fetched) = (JoinSet::new(), HashMap::default());
        let limit = plugin.config.limits.catalog;
        loop {
            while calls.len() < CALLS_AT_ONCE
                && let Some(name) = queue.pop()
            {
                calls.spawn(call(plugin.clone(), name, self.uses_sections));
            }
            let Some(joined) = calls.join_next().await else {
                return Ok(Some(fetched));
            };
            let Some((name, CallResult { outcome, inputs })) = joined? else {
                return Ok(None);
            };
            if self.uses_sections && !inputs.has_only_files() {
                return Ok(None);
            }
            let section = Fetched::new(outcome?, inputs);
            weight = weight + section.weight - kept(&name).map_or(0, |old| old.weight);
            ensure!(
                weight <= limit.get() || !self.uses_sections,
                "its catalog is larger than {limit}; raise `limits.catalog` under [plugins.{}]",
                plugin.id
            );
            let unknown = section.raw.more.iter().filter(|name| kept(name).is_none());
            let unknown = unknown.map(|name| Name::from(&**name));
            queue.extend(unknown.filter(|name| asked.insert(name.clone())));
            fetched.insert(name, section);
        }
    }

    async fn apply(
        &mut self,
        mut catalog: Catalog,
        mut fetched: HashMap<Name, Fetched>,
        changes: &Changes,
    ) {
        let unreachable = self.unreachable(&fetched);
        let mut replaced = Vec::new();
        for name in &unreachable {
            fetched.remove(name);
            self.tracker.lock().forget(name);
        }
        for name in unreachable.iter().chain(fetched.keys()) {
            replaced.extend(self.sections.remove(name));
        }
        self.weight -= replaced.iter().map(|section| section.weight).sum::<usize>();
        self.outdated.clear();
        let (mut first, mut additions) = (None, Vec::new());
        for (name, mut section) in fetched {
            let doubt = changes.doubted_until(&section.inputs);
            self.outdated.extend(doubt.map(|due| (name.clone(), due)));
            let files = std::mem::take(&mut section.inputs.files);
            self.has_read_files |= files.count() > 0;
            self.untracked.push((name.clone(), files));
            self.weight += section.weight;
            if *name == *FIRST {
                first = Some((section.raw.hints, Arc::new(section.inputs)));
            }
            additions.push((name, section.raw, section.weight));
        }
        let edit = move || {
            let gone = replaced.iter().flat_map(|section| &section.uris);
            gone.for_each(|uri| catalog.remove(uri));
            let add = |(name, raw, weight)| (name, Section::added(&mut catalog, raw, weight));
            let sections: Vec<_> = additions.into_iter().map(add).collect();
            (catalog, sections)
        };
        let (mut catalog, sections) = off_thread(edit).await;
        self.sections.extend(sections);
        catalog.problems = (self.sections.values())
            .flat_map(|section| section.problems.iter().cloned())
            .collect();
        catalog.problems.sort();
        catalog.problems.dedup();
        catalog.problems.truncate(MAX_PROBLEMS);
        let first = first.or_else(|| self.listing.take().map(|it| (it.hints, it.inputs)));
        self.listing = first.map(|(hints, inputs)| Listing {
            catalog: catalog.into(),
            hints,
            inputs,
        });
    }

    /// The sections, old or `fetched`, that the first one no longer leads to.
    fn unreachable(&self, fetched: &HashMap<Name, Fetched>) -> Vec<Name> {
        let names_the_same = |(name, new): (&Name, &Fetched)| {
            let old = self.sections.get(name).map(|old| old.more.iter());
            old.is_some_and(|old| old.map(|name| &**name).eq(&new.raw.more))
        };
        if fetched.iter().all(names_the_same) {
            return Vec::new();
        }
        let (mut reached, mut ahead) = (HashSet::default(), vec![FIRST]);
        while let Some(name) = ahead.pop() {
            match (
                reached.insert(name),
                fetched.get(name),
                self.sections.get(name),
            ) {
                (true, Some(new), _) => ahead.extend(new.raw.more.iter().map(|name| &**name)),
                (true, None, Some(old)) => ahead.extend(old.more.iter().map(|name| &**name)),
                _ => {}
            }
        }
        let all = self.sections.keys().chain(fetched.keys());
        (all.filter(|name| !reached.contains(&***name)).cloned()).collect()
    }
}

impl Fetched {
    fn new(raw: RawCatalog, inputs: Inputs) -> Self {
        let resources = raw
            .resources
            .iter()
            .map(|it| it.uri.len() + it.about.weight());
        let names = raw.more.iter().map(|name| name.len() + size_of::<Self>());
        let weight = resources.chain(names).sum();
        Self {
            raw,
            inputs,
            weight,
        }
    }
}

impl Section {
    fn added(catalog: &mut Catalog, raw: RawCatalog, weight: usize) -> Self {
        let (uris, mut problems) = catalog.add(raw.resources);
        problems.extend(raw.problems);
        Self {
            uris,
            more: raw.more.into_iter().map(Name::from).collect(),
            problems,
            weight,
        }
    }
}

async fn call(
    plugin: Arc<Plugin>,
    name: Name,
    uses_sections: bool,
) -> Option<(Name, CallResult<RawCatalog>)> {
    let called = match uses_sections {
        true => plugin.section(&name).await?,
        false => plugin.catalog(&Arc::default()).await,
    };
    Some((name, called))
}
