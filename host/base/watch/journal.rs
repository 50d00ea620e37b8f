//! Which names were touched in some folders, up to this very moment.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use notify::{PathOp, RecursiveMode, Watcher as _};

use super::{Listener, Watch, Watcher};
use crate::base::unix::{Stamp, reports_every_change};

/// Past this, looking at everything is as quick as remembering.
const MAX_EVENTS: usize = 100_000;

/// All its methods block.
pub struct Journal(Watch);

#[derive(Default)]
pub struct Events {
    /// Real paths, each with whether it was removed or renamed.
    pub touched: HashMap<PathBuf, bool>,
    pub are_incomplete: bool,
}

impl Journal {
    pub fn new(watcher: Arc<Watcher>) -> Self {
        let listener = Listener {
            events: Some(Default::default()),
            ..Listener::default()
        };
        Self(Watch::new(watcher, listener))
    }

    /// Takes a folder's real path. True if every change in it from now on will be reported.
    pub fn add(&mut self, folder: PathBuf) -> bool {
        let is_reliable = reports_every_change(&folder);
        if !is_reliable && cfg!(target_os = "linux") {
            self.0.listener.must_poll.store(true, Relaxed);
        }
        self.0.add(folder) && is_reliable
    }

    /// Spares [`Self::add`] its wait for the system's thread, which is slow for many folders.
    /// Each of these real paths must be added afterwards.
    pub fn prepare(&mut self, real: impl Iterator<Item = PathBuf>) {
        let Watcher { system, folders } = &*self.0.watcher;
        let mut system = system.lock();
        let mut unwatched = Vec::new();
        for (inode, folder) in real.filter_map(|it| Some((Stamp::of_target(&it)?.id(), it))) {
            let mut folders = folders.lock();
            let watched = &mut folders.entry(folder.clone()).or_default().watched_inode;
            if watched.is_none() {
                *watched = Some(inode);
                unwatched.push(folder);
            }
        }
        let requests = unwatched.iter().map(PathOp::watch_non_recursive).collect();
        if !(system.started(folders)).is_ok_and(|it| it.update_paths(requests).is_ok()) {
            for folder in unwatched {
                folders.lock().entry(folder).or_default().watched_inode = None;
            }
        }
    }

    pub fn remove(&mut self, folder: &Path) {
        self.0.folders.remove(folder);
        self.0.watcher.release(&self.0.listener, folder);
    }

    /// The events of all writes that have finished, since the last call.
    pub fn take(&mut self) -> Events {
        // The kernel queues an event before the write returns, and `notify` empties that queue
        // before it answers a request for a watch, even one that must fail.
        if let Some(system) = &mut self.0.watcher.system.lock().watcher {
            (system.watch(Path::new("/dev/null/none"), RecursiveMode::NonRecursive)).ok();
        }
        let events = self.0.listener.events.as_ref();
        events.map_or_else(Events::default, |it| std::mem::take(&mut it.lock()))
    }

    pub fn listener(&self) -> Arc<Listener> {
        self.0.listener.clone()
    }
}

impl Events {
    pub(super) fn note(&mut self, path: &Path, is_gone: bool) {
        if self.touched.len() < MAX_EVENTS {
            *self.touched.entry(path.to_owned()).or_default() |= is_gone;
        } else {
            self.lose();
        }
    }

    pub(super) fn lose(&mut self) {
        self.are_incomplete = true;
    }
}
