//! Wakes tasks when something in the folders that they care about may have changed.
//!
//! A wake-up is only a hint to look again. A [`Journal`] also says where to look. Folders are
//! watched, not files, because editors and deployments replace files by renaming.

mod journal;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use foldhash::HashMap;
use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use tokio::sync::Notify;

pub use self::journal::{Events, Journal};
use crate::base::unix::{FileId, Stamp};

/// For folders that the system will not watch, as when its limit on watches is reached.
const POLL_INTERVAL: Duration = Duration::from_millis(800);
/// Only inotify says when a writer closes a file.
const REPORTS_CLOSING: bool = cfg!(target_os = "linux");

#[derive(Default)]
pub struct Watcher {
    /// Started on first use. Its thread delivers events while `watch` waits for it,
    /// so it has a lock apart from `folders`.
    system: Mutex<System>,
    folders: Arc<Mutex<Folders>>,
}

/// Stops watching when it is dropped.
pub struct Watch {
    watcher: Arc<Watcher>,
    folders: HashSet<PathBuf>,
    listener: Arc<Listener>,
}

/// The end of a watch that events arrive at.
#[derive(Default)]
pub struct Listener {
    wake: Notify,
    must_poll: AtomicBool,
    /// Only for a [`Journal`].
    events: Option<Mutex<Events>>,
}

#[derive(Default)]
struct System {
    watcher: Option<RecommendedWatcher>,
    has_warned: bool,
}

type Folders = HashMap<PathBuf, Folder>;

#[derive(Default)]
struct Folder {
    listeners: HashMap<usize, Arc<Listener>>,
    /// A watch sticks to the inode, so a folder that was replaced needs a new one.
    watched_inode: Option<FileId>,
    /// The files that were written to, and not closed since.
    being_written: HashSet<PathBuf>,
}

impl Watcher {
    /// Blocks while the system sets up each watch.
    pub fn watch(self: &Arc<Self>, folders: impl IntoIterator<Item = PathBuf>) -> Watch {
        let mut watch = Watch::new(self.clone(), Listener::default());
        // The system reports a folder under one name, however many lead to it.
        for folder in folders.into_iter().flat_map(|it| it.canonicalize()) {
            watch.add(folder);
        }
        watch
    }

    /// Whether `file`, in a folder that is watched, has a writer who is not done. False where
    /// the system does not tell.
    pub fn is_being_written(&self, file: &Path) -> bool {
        let (Ok(file), Some(stamp)) = (file.canonicalize(), Stamp::of_target(file)) else {
            return false;
        };
        // Setting a file's time is reported as a write too, and no closing need follow it.
        if !stamp.was_last_written() {
            return false;
        }
        let folders = self.folders.lock();
        let folder = file.parent().and_then(|folder| folders.get(folder));
        folder.is_some_and(|folder| folder.being_written.contains(&file))
    }

    fn release(&self, listener: &Arc<Listener>, folder: &Path) {
        let mut system = self.system.lock();
        let mut folders = self.folders.lock();
        let Some(remaining) = folders.get_mut(folder) else {
            return;
        };
        remaining.listeners.remove(&listener.id());
        if remaining.listeners.is_empty() {
            folders.remove(folder);
            drop(folders);
            system.unwatch(folder);
        }
    }
}

impl Watch {
    /// Returns at once if there was an event since the last call.
    pub async fn woken(&self) {
        self.listener.woken().await;
    }

    fn new(watcher: Arc<Watcher>, listener: Listener) -> Self {
        Self {
            watcher,
            folders: HashSet::new(),
            listener: listener.into(),
        }
    }

    /// Takes a folder's real path. False if the system will not watch it.
    fn add(&mut self, folder: PathBuf) -> bool {
        let Watcher { system, folders } = &*self.watcher;
        let mut system = system.lock();
        {
            let mut folders = folders.lock();
            let entry = folders.entry(folder.clone()).or_default();
            (entry.listeners).insert(self.listener.id(), self.listener.clone());
        }
        let outcome = system.ensure_watched(&folder, folders);
        self.folders.insert(folder);
        if let Err(error) = &outcome {
            self.listener.must_poll.store(true, Relaxed);
            if !std::mem::replace(&mut system.has_warned, true) {
                tracing::warn!("some folders cannot be watched, and are polled: {error}");
            }
        }
        outcome.is_ok()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let (watcher, listener) = (self.watcher.clone(), self.listener.clone());
        let folders = std::mem::take(&mut self.folders);
        if let (false, Ok(runtime)) = (folders.is_empty(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(move || {
                (folders.iter()).for_each(|folder| watcher.release(&listener, folder));
            });
        }
    }
}

impl Listener {
    /// Returns at once if there was an event since the last call.
    pub async fn woken(&self) {
        match self.must_poll.load(Relaxed) {
            true => drop(tokio::time::timeout(POLL_INTERVAL, self.wake.notified()).await),
            false => self.wake.notified().await,
        }
    }

    fn id(self: &Arc<Self>) -> usize {
        Arc::as_ptr(self) as usize
    }

    fn tell(&self, note: impl Fn(&mut Events)) {
        self.events.iter().for_each(|it| note(&mut it.lock()));
        self.wake.notify_one();
    }
}

impl System {
    fn ensure_watched(
        &mut self,
        folder: &Path,
        folders: &Arc<Mutex<Folders>>,
    ) -> notify::Result<()> {
        let inode = Stamp::of(&folder.metadata()?).id();
        let note = |inode| {
            let mut folders = folders.lock();
            std::mem::replace(
                &mut folders.entry(folder.to_owned()).or_default().watched_inode,
                inode,
            )
        };
        match note(Some(inode)) {
            Some(watched) if watched == inode => return Ok(()),
            Some(_) => self.unwatch(folder),
            None => {}
        }
        let added =
            (self.started(folders)).and_then(|it| it.watch(folder, RecursiveMode::NonRecursive));
        added.inspect_err(|_| {
            note(None);
        })
    }

    fn started(
        &mut self,
        folders: &Arc<Mutex<Folders>>,
    ) -> notify::Result<&mut RecommendedWatcher> {
        let watcher = match &mut self.watcher {
            Some(watcher) => watcher,
            empty => {
                let folders = folders.clone();
                // Without the mask, each read of a file would be an event too.
                let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
                let changes = notify::Config::default().with_event_kinds(kinds);
                empty.insert(RecommendedWatcher::new(
                    move |event| wake(&mut folders.lock(), event),
                    changes,
                )?)
            }
        };
        Ok(watcher)
    }

    fn unwatch(&mut self, folder: &Path) {
        if let Some(watcher) = &mut self.watcher {
            // Fails if the folder is gone, and then so is its watch.
            watcher.unwatch(folder).ok();
        }
    }
}

impl Folder {
    /// Returns whether the event ends a write to `file`.
    fn track_writing(&mut self, file: &Path, event: EventKind) -> bool {
        match event {
            EventKind::Modify(ModifyKind::Data(_)) if REPORTS_CLOSING => {
                self.being_written.insert(file.to_owned());
                false
            }
            EventKind::Access(AccessKind::Close(AccessMode::Write))
            | EventKind::Modify(ModifyKind::Name(_))
            | EventKind::Remove(_) => self.being_written.remove(file),
            _ => false,
        }
    }
}

fn wake(folders: &mut Folders, event: notify::Result<Event>) {
    let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
        // Events were lost, and a closing may be among them.
        for folder in folders.values_mut() {
            folder.being_written.clear();
            folder.watched_inode = None;
            (folder.listeners.values()).for_each(|listener| listener.tell(Events::lose));
        }
        return;
    };
    for path in &event.paths {
        let parent = path.parent().and_then(|folder| folders.get_mut(folder));
        let has_ended_writing = parent.is_some_and(|folder| folder.track_writing(path, event.kind));
        if event.kind.is_access() && !has_ended_writing {
            continue;
        }
        // A folder that takes this one's place may get the same inode number.
        let is_gone = matches!(
            event.kind,
            EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
        );
        if let Some(folder) = folders.get_mut(path).filter(|_| is_gone) {
            folder.watched_inode = None;
            // A new name ends the watches beneath it too.
            if event.kind.is_modify() {
                let beneath = folders.iter_mut().filter(|(it, _)| it.starts_with(path));
                for (path, folder) in beneath {
                    folder.watched_inode = None;
                    let listeners = folder.listeners.values();
                    listeners.for_each(|listener| listener.tell(|events| events.note(path, true)));
                }
            }
        }
        path.ancestors()
            .take(2)
            .filter_map(|folder| folders.get(folder))
            .flat_map(|folder| folder.listeners.values())
            .for_each(|listener| listener.tell(|events| events.note(path, is_gone)));
    }
}
