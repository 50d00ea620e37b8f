//! Tells which of many results have had a file change, at a cost in proportion to the changes.
//!
//! Stamps decide, as they do for one result. The system's events only say which paths to stamp
//! again, and any path for which it may not say is stamped every time.

mod tickets;

use std::ffi::{OsStr, OsString};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use self::tickets::{Ticket, Tickets};
use super::files::{FEW_FILES, is_root};
use super::{Depth, Files, Seen};
use crate::base::unix::links::folders_around;
use crate::base::unix::names::split_at_last_slash as split;
use crate::base::unix::{FileId, FileType, Stamp};
use crate::base::watch::{Events, Journal, Listener, Watcher};

/// No event tells of a new mount, or of a write through a new hard link from outside.
const SWEEP_INTERVAL: Duration = Duration::from_secs(300);

/// Results are known by keys of type `K`. All its methods block.
pub struct Tracker<K> {
    /// None in a process that does not follow changes.
    journal: Option<Journal>,
    /// By their paths, without a final slash.
    folders: HashMap<OsString, Folder>,
    /// The keys of `folders`, by the real path under which events arrive.
    spellings: HashMap<PathBuf, SmallVec<OsString, 1>>,
    /// The paths that can change without an event. As in `Files`, a final slash matters.
    polled: HashSet<OsString>,
    /// The files that events have shown to have several names.
    linked: HashSet<FileId>,
    names: usize,
    tickets: Tickets<K>,
    last_sweep: Instant,
}

struct Folder {
    /// A granted folder is its own entry, with an empty name.
    names: HashMap<Box<OsStr>, Name>,
    real: Option<PathBuf>,
    is_reported: bool,
}

struct Name {
    stamp: Option<Stamp>,
    /// Who depends on which file this is, and who on its contents. Some have expired.
    dependents: [SmallVec<Ticket, 2>; 2],
}

impl<K: Clone + Eq + Hash> Tracker<K> {
    pub fn new(watcher: Option<Arc<Watcher>>) -> Self {
        Self {
            journal: watcher.map(Journal::new),
            folders: HashMap::default(),
            spellings: HashMap::default(),
            polled: HashSet::default(),
            linked: HashSet::default(),
            names: 0,
            tickets: Tickets::new(),
            last_sweep: Instant::now(),
        }
    }

    /// Follows `files` for `key`, in place of any before. False if one has changed already.
    pub fn track<'a>(&mut self, key: K, files: impl IntoIterator<Item = (&'a Path, Seen)>) -> bool {
        let ticket = self.tickets.issue(key.clone());
        let holds = (files.into_iter()).all(|(path, seen)| self.depend(ticket, path, seen))
            && self.tickets.is_valid(ticket);
        if !holds {
            self.forget(&key);
        }
        holds
    }

    /// Like [`Self::track`] for each, and quicker where there are many new folders.
    pub fn track_all(&mut self, results: &[(K, Arc<Files>)]) -> Vec<bool> {
        let folders = results
            .iter()
            .flat_map(|(_, files)| files.folders().map(as_folder));
        let is_new =
            |folder: &&OsStr| self.journal.is_some() && !self.folders.contains_key(*folder);
        let new: HashSet<_> = folders.filter(is_new).collect();
        let new: Vec<_> = (new.into_iter().filter_map(|it| Some((it, real_path(it)?)))).collect();
        if let Some(journal) = self.journal.as_mut().filter(|_| !new.is_empty()) {
            journal.prepare(new.iter().map(|(_, real)| real.clone()));
        }
        (new.iter()).for_each(|(folder, real)| self.watch_as(folder, Some(real.clone())));
        let track = |(key, files): &(K, Arc<Files>)| self.track(key.clone(), files.seen());
        let outcomes = results.iter().map(track).collect();
        // Nothing would notice the replacement of a folder whose own name is not known.
        for (folder, _) in new {
            let as_root = join(folder, "".as_ref());
            if self.name_mut(folder.as_ref()).is_none() && self.name_mut(&as_root).is_none() {
                self.remove(folder.as_ref());
            }
        }
        outcomes
    }

    pub fn forget(&mut self, key: &K) {
        self.tickets.withdraw(key);
    }

    /// The keys that any write so far has outdated. They are no longer followed.
    pub fn changed(&mut self) -> HashSet<K> {
        let events = (self.journal.as_mut()).map_or_else(Events::default, Journal::take);
        let mut has_new_link = false;
        for (path, is_gone) in &events.touched {
            // No event names the file that a new hard link leads to.
            let linked = Stamp::of_name(path).filter(Stamp::has_other_names);
            has_new_link |= linked.is_some_and(|stamp| self.linked.insert(stamp.id()));
            self.touch(path, *is_gone);
        }
        if events.are_incomplete {
            let folders: Vec<_> = self.folders.keys().cloned().collect();
            folders.iter().for_each(|folder| self.watch(folder));
        }
        let is_due = self.next_sweep().is_none_or(|due| due <= Instant::now());
        if is_due {
            self.linked.clear();
        }
        let suspects: Vec<_> = if is_due || has_new_link || events.are_incomplete {
            self.last_sweep = Instant::now();
            let folders = self.folders.iter();
            let paths = folders.flat_map(|(path, it)| it.names.keys().map(|n| join(path, n)));
            paths.collect()
        } else {
            self.polled.iter().map(PathBuf::from).collect()
        };
        suspects.iter().for_each(|path| self.stamp(path, false));
        if self.tickets.expired > self.tickets.valid() + FEW_FILES {
            self.compact();
        }
        std::mem::take(&mut self.tickets.changed)
    }

    /// When [`Self::changed`] will stamp every path. None if they are so few that it always does.
    pub fn next_sweep(&self) -> Option<Instant> {
        (self.names > FEW_FILES).then(|| self.last_sweep + SWEEP_INTERVAL)
    }

    /// Is woken when something may have changed.
    pub fn listener(&self) -> Arc<Listener> {
        (self.journal.as_ref()).map_or_else(Arc::default, Journal::listener)
    }

    fn depend(&mut self, ticket: Ticket, path: &Path, seen: Seen) -> bool {
        let add = |known: Option<&mut Name>| {
            let known = known.filter(|known| seen.holds(known.stamp));
            known.map(|known| known.dependents[seen.depth as usize].push(ticket))
        };
        if add(self.name_mut(path)).is_some() {
            return true;
        }
        // Either stamp may be the older one.
        self.stamp(path, false);
        if self.name_mut(path).is_none() {
            self.insert(path);
        }
        add(self.name_mut(path)).is_some()
    }

    /// The watch comes before the stamp, so that no change falls between them.
    fn insert(&mut self, path: &Path) {
        let (parent, name) = split(path);
        if !self.folders.contains_key(parent) {
            self.watch(parent);
        }
        if let Some(journal) = self.journal.as_mut().filter(|_| is_root(path)) {
            for folder in folders_around(path) {
                journal.add(folder);
            }
        }
        let mut stamp = Stamp::of_name(path);
        let mut is_reported = self.folders[parent].is_reported && !is_root(path);
        if stamp.is_some_and(|it| it.kind() == FileType::Directory) {
            self.watch(as_folder(path));
            is_reported &= self.folders[as_folder(path)].is_reported;
            stamp = Stamp::of_name(path);
        }
        if !is_reported || stamp.is_some_and(|it| it.has_other_names()) {
            self.polled.insert(path.into());
        }
        let folder = self.folders.get_mut(parent).expect("it was just added");
        let dependents = Default::default();
        folder.names.insert(name.into(), Name { stamp, dependents });
        self.names += 1;
    }

    fn watch(&mut self, path: &OsStr) {
        let known = self
            .folders
            .get(path)
            .and_then(|folder| folder.real.clone());
        let real = known.or_else(|| self.journal.as_ref().and_then(|_| real_path(path)));
        self.watch_as(path, real);
    }

    fn watch_as(&mut self, path: &OsStr, real: Option<PathBuf>) {
        let folder = self.folders.entry(path.to_owned()).or_insert(Folder {
            names: HashMap::default(),
            real: None,
            is_reported: false,
        });
        if let Some((journal, real)) = self.journal.as_mut().zip(real) {
            folder.is_reported = journal.add(real.clone());
            if folder.real.replace(real.clone()).is_none() {
                (self.spellings.entry(real).or_default()).push(path.to_owned());
            }
        }
        if !folder.is_reported {
            let paths = folder.names.keys().map(|name| join(path, name).into());
            self.polled.extend(paths);
        }
    }

    /// Looks again at what an event named, and at the folder that it is in.
    fn touch(&mut self, real: &Path, is_gone: bool) {
        let spellings = |it: &Self, real| it.spellings.get(real).cloned().unwrap_or_default();
        for folder in spellings(self, real) {
            self.stamp(&join(&folder, "".as_ref()), is_gone);
        }
        let (parent, name) = real
            .parent()
            .zip(real.file_name())
            .unwrap_or((real, "".as_ref()));
        for folder in spellings(self, parent) {
            self.stamp(&join(&folder, name), is_gone);
            self.stamp(&join(&folder, "".as_ref()), false);
            self.stamp(folder.as_ref(), false);
        }
    }

    /// Brings a known path up to date. One that `was_gone` is new even if its inode is not.
    fn stamp(&mut self, path: &Path, was_gone: bool) {
        let Some(known) = self.name_mut(path) else {
            return;
        };
        let now = Stamp::of_name(path);
        let stamp = std::mem::replace(&mut known.stamp, now);
        let holds = |depth| Seen::new(stamp, depth).holds(now);
        if was_gone || !holds(Depth::Identity) {
            self.remove(path);
        } else if !holds(Depth::Contents) {
            let outdated = std::mem::take(&mut known.dependents[Depth::Contents as usize]);
            self.tickets.outdate(outdated);
            if now.is_some_and(|it| it.has_other_names()) {
                self.polled.insert(path.into());
            }
        }
    }

    /// Outdates all that depends on `path` or on anything beneath it.
    fn remove(&mut self, path: &Path) {
        let (parent, name) = split(path);
        let folder = self.folders.get_mut(parent);
        if let Some(known) = folder.and_then(|folder| folder.names.remove(name)) {
            self.end(path, known);
        }
        let mut beneath = vec![as_folder(path).to_owned()];
        while let Some(path) = beneath.pop() {
            for (name, known) in self.unwatch(&path) {
                let path = join(&path, &name);
                self.end(&path, known);
                beneath.push(path.into());
            }
        }
    }

    fn end(&mut self, path: &Path, known: Name) {
        self.names -= 1;
        self.polled.remove(path.as_os_str());
        self.tickets.outdate(known.dependents.into_iter().flatten());
    }

    /// Returns the names that were known in the folder.
    fn unwatch(&mut self, path: &OsStr) -> HashMap<Box<OsStr>, Name> {
        let Some(folder) = self.folders.remove(path) else {
            return HashMap::default();
        };
        if let Some((real, journal)) = folder.real.zip(self.journal.as_mut()) {
            let spellings = self.spellings.entry(real.clone()).or_default();
            spellings.retain(|spelling| spelling != path);
            if spellings.is_empty() {
                self.spellings.remove(&real);
                journal.remove(&real);
            }
        }
        folder.names
    }

    /// Drops expired tickets, and the paths that only they needed.
    fn compact(&mut self) {
        let mut unused = Vec::new();
        for (path, folder) in &mut self.folders {
            for (name, known) in &mut folder.names {
                for tickets in &mut known.dependents {
                    tickets.retain(|ticket| self.tickets.is_valid(*ticket));
                }
                if known.dependents.iter().all(SmallVec::is_empty) {
                    unused.push(join(path, name));
                }
            }
        }
        unused.iter().for_each(|path| self.remove(path));
        self.tickets.expired = 0;
    }

    fn name_mut(&mut self, path: &Path) -> Option<&mut Name> {
        let (parent, name) = split(path);
        self.folders.get_mut(parent)?.names.get_mut(name)
    }
}

fn join(folder: &OsStr, name: &OsStr) -> PathBuf {
    [folder, name].join("/".as_ref() as &OsStr).into()
}

/// Its key in `folders`.
fn as_folder(path: &Path) -> &OsStr {
    if is_root(path) {
        split(path).0
    } else {
        path.as_os_str()
    }
}

fn real_path(folder: &OsStr) -> Option<PathBuf> {
    join(folder, "".as_ref()).canonicalize().ok()
}
