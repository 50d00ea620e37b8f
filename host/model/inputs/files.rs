//! The files and folders that a call depended on, also those that were missing.
//!
//! A path is resolved one name at a time, and each name is stamped without following
//! links. So the host never looks outside the grant, and swapping any folder or link on
//! the way changes a stamp.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Check, SharedCheck};
use crate::base::scheduling::off_thread;
use crate::base::unix::links::{self, Resolved};
use crate::base::unix::{FileType, Stamp};

/// Checking this many paths takes about two milliseconds. More are checked on another thread.
pub(super) const FEW_FILES: usize = 2000;
/// Enough for a catalog of over a million files.
const MAX_WEIGHT: usize = 384 << 20;

#[derive(Clone, Debug, Default)]
pub struct Files {
    // Not keyed by `PathBuf`, for which `link/` and `link` are equal.
    seen: HashMap<OsString, Seen>,
    weight: usize,
    unsettled: bool,
    shared_check: OnceLock<Arc<SharedCheck<bool>>>,
}

/// How much of a file a result depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Depth {
    /// That the name leads to this very file or folder.
    Identity,
    /// Also its data, entries and times.
    Contents,
}

/// A path as a call found it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Seen {
    /// None if nothing was there.
    stamp: Option<Stamp>,
    pub(super) depth: Depth,
    /// It was missing from a folder that had settled, whose stamp would show it appear.
    #[serde(skip)]
    is_implied: bool,
}

impl Files {
    /// The spelling of a granted folder to pass as `base`. The trailing slash makes
    /// the system follow it if it is a link.
    pub fn root(folder: &Path) -> PathBuf {
        folder.join("")
    }

    /// Notes each name from `base` to `path`. None if it is missing, leaves `base`, or
    /// `may_pass` refuses a name on the way.
    pub fn resolve(
        &mut self,
        base: &Path,
        path: &str,
        follow_last: bool,
        mut may_pass: impl FnMut(&Path, &Stamp) -> bool,
    ) -> Option<Resolved> {
        if path.is_empty() {
            return None;
        }
        let follow_last = follow_last || path.ends_with('/') || path.ends_with("/.");
        links::walk(base, path.as_ref(), follow_last, |name| {
            self.stamp(name).filter(|stamp| may_pass(name, stamp))
        })
    }

    /// Notes that the contents of `path`, which was resolved earlier, are read.
    pub fn read(&mut self, path: &Path, now: SystemTime) {
        if let Some(seen) = self.seen.get_mut(path.as_os_str()) {
            seen.depth = Depth::Contents;
            self.unsettled |= seen.stamp.is_some_and(|stamp| !stamp.is_settled(now));
        }
    }

    /// The first stamp taken of `path`, taking it now if need be.
    pub fn stamp(&mut self, path: &Path) -> Option<Stamp> {
        if let Some(seen) = self.seen.get(path.as_os_str()) {
            return seen.stamp;
        }
        let stamp = Stamp::of_name(path);
        if !self.overflowed() {
            // Inode numbers are reused, so only its times tell a link from its replacement.
            let is_link = stamp.is_some_and(|stamp| stamp.kind() == FileType::Symlink);
            let depth = if is_link {
                Depth::Contents
            } else {
                Depth::Identity
            };
            // A hash table is up to half empty.
            self.weight += path.as_os_str().len() + 2 * size_of::<(OsString, Seen)>();
            let is_implied = stamp.is_none() && self.is_in_a_settled_folder(path);
            self.seen.insert(
                path.into(),
                Seen {
                    stamp,
                    depth,
                    is_implied,
                },
            );
        }
        stamp
    }

    pub(super) fn check(self: &Arc<Self>) -> Check {
        if self.count() <= FEW_FILES {
            return Check::that(self.are_unchanged());
        }
        let (files, shared) = (
            self.clone(),
            self.shared_check.get_or_init(Arc::default).clone(),
        );
        Check::pending(async move { shared.run(off_thread(move || files.are_unchanged())).await })
    }

    fn is_in_a_settled_folder(&self, path: &Path) -> bool {
        let parent = path.parent().filter(|_| !is_root(path));
        let seen = |path: &Path| self.seen.get(path.as_os_str());
        let folder = parent.and_then(|parent| seen(&Self::root(parent)).or(seen(parent)));
        (folder.and_then(|folder| folder.stamp)).is_some_and(|it| it.is_settled(SystemTime::now()))
    }

    fn are_unchanged(&self) -> bool {
        let mut are_identical = true;
        let mut holds = |(path, seen): (&Path, Seen)| {
            let now = Stamp::of_name(path);
            are_identical &= now == seen.stamp;
            seen.holds(now)
        };
        let mut implied = self.seen().filter(|(_, seen)| seen.is_implied);
        self.seen()
            .filter(|(_, seen)| !seen.is_implied)
            .all(&mut holds)
            && (are_identical || implied.all(|(path, _)| Stamp::of_name(path).is_none()))
    }

    pub fn seen(&self) -> impl Iterator<Item = (&Path, Seen)> {
        (self.seen.iter()).map(|(path, seen)| (Path::new(path), *seen))
    }

    /// Each path, with how much of it matters, or none if it was missing.
    pub fn iter(&self) -> impl Iterator<Item = (&Path, Option<Depth>)> {
        self.seen
            .iter()
            .map(|(path, seen)| (Path::new(path), seen.stamp.map(|_| seen.depth)))
    }

    /// The paths that are folders, which are the parents of all the others.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.seen
            .iter()
            .filter(|(_, seen)| seen.stamp.is_some_and(|s| s.kind() == FileType::Directory))
            .map(|(path, _)| Path::new(path))
    }

    /// The granted folders that were used.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        (self.seen.keys().map(Path::new)).filter(|path| is_root(path))
    }

    pub fn count(&self) -> usize {
        self.seen.len()
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    /// Whether something was read too soon after its last change.
    pub fn unsettled(&self) -> bool {
        self.unsettled
    }

    /// Whether paths have gone unrecorded.
    pub fn overflowed(&self) -> bool {
        self.weight >= MAX_WEIGHT
    }
}

impl Seen {
    pub(super) fn new(stamp: Option<Stamp>, depth: Depth) -> Self {
        let is_implied = false;
        Self {
            stamp,
            depth,
            is_implied,
        }
    }

    /// Whether what depended on this is still right, now that the path has that stamp.
    pub(super) fn holds(&self, now: Option<Stamp>) -> bool {
        match (self.stamp, now) {
            (Some(then), Some(now)) if self.depth == Depth::Identity => then.is_same_file(&now),
            (then, now) => then == now,
        }
    }
}

pub(super) fn is_root(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}
