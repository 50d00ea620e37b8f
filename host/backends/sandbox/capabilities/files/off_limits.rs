//! What no folder grant reaches, by any name: Purvey's own files, granted databases, and
//! the folders of plugins with `roles`.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use crate::backends::database::sqlite_path;
use crate::base::paths::cache_folder;
use crate::base::unix::Stamp;
use crate::base::unix::staging::staging_path;
use crate::model::config::{Config, PluginConfig};

/// SQLite keeps these beside a database, under its name.
const SQLITE_SUFFIXES: [&str; 4] = ["", "-wal", "-shm", "-journal"];

/// The paths that are off limits to one plugin. They need not exist yet.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct OffLimits {
    paths: Vec<PathBuf>,
    databases: Vec<PathBuf>,
    /// Folders, each with how the names that are off limits in it start.
    name_prefixes: Vec<(PathBuf, String)>,
}

/// The files that those paths lead to, as one instance found them. Comparing inodes
/// catches links, hard links, mounts and other spellings alike.
pub struct Identities {
    off_limits: Arc<OffLimits>,
    files: Vec<(PathBuf, Option<Stamp>)>,
    looked: Option<SystemTime>,
}

impl OffLimits {
    /// Entries that are not enabled count too: turning one off must not open its data.
    pub fn of(plugin: &PluginConfig, config: &Config) -> Self {
        if plugin.allow.dirs.is_empty() {
            return Self::default();
        }
        let keys = config.auth.jwt.iter().flat_map(|jwt| &jwt.jwks_file);
        let caches = [config.converted_folder(), config.index_folder()];
        let (reserved, name_prefixes) = reserved(plugin, config);
        let paths = [config.path.clone(), staging_path(&config.path)]
            .into_iter()
            .chain(keys.map(|file| config.resolve(file)))
            .chain(cache_folder())
            .chain(caches.into_iter().flatten().map(|(folder, _)| folder))
            .chain(reserved)
            .chain(restricted_folders(plugin, config));
        let databases = (config.plugins.values())
            .flat_map(|entry| entry.allow.databases.values())
            .filter_map(|url| sqlite_path(url.reveal(), config.folder()));
        let mut databases: Vec<_> = databases.collect();
        databases.sort();
        databases.dedup();
        Self {
            paths: paths.collect(),
            databases,
            name_prefixes,
        }
    }

    /// The path that puts all of `folder` off limits, if one does.
    pub fn covering(&self, folder: &Path) -> Option<&Path> {
        let folder = folder.canonicalize().ok()?;
        let covers = |path: &&PathBuf| path.canonicalize().is_ok_and(|it| folder.starts_with(it));
        self.paths.iter().find(covers).map(PathBuf::as_path)
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let companions = self.databases.iter().flat_map(|path| {
            let real = path.is_symlink().then(|| path.canonicalize().ok());
            let real = real.flatten().unwrap_or_else(|| path.clone());
            SQLITE_SUFFIXES.map(|suffix| {
                let mut name = real.clone().into_os_string();
                name.push(suffix);
                PathBuf::from(name)
            })
        });
        let by_prefix = self.name_prefixes.iter().flat_map(|(folder, prefix)| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let fits = move |name: &OsStr| {
                String::from_iter(name.to_string_lossy().nfc()).starts_with(prefix)
            };
            entries.filter_map(move |entry| fits(&entry.file_name()).then(|| entry.path()))
        });
        (self.paths.iter().cloned().chain(companions)).chain(by_prefix)
    }
}

impl Identities {
    /// Looks at nothing yet: most instances open no file.
    pub fn of(off_limits: Arc<OffLimits>) -> Self {
        Self {
            off_limits,
            files: Vec::new(),
            looked: None,
        }
    }

    /// Whether the file that was stamped at `path` is one of them.
    pub fn contain(&mut self, path: &Path, stamp: &Stamp) -> bool {
        // Creating, renaming or linking a file sets its change time, so only a new one can
        // have become off limits since the last look.
        if !self.looked.is_some_and(|looked| stamp.is_settled(looked)) {
            self.look();
        }
        let mut stamps = self.files.iter().flat_map(|(_, stamp)| stamp);
        stamps.any(|known| known.is_same_file(stamp))
            || (path.parent().zip(path.file_name()))
                .is_some_and(|(folder, name)| self.are_at(folder, name))
    }

    /// Whether this name in this folder is one of theirs. A journal comes and goes too
    /// quickly to be known by its inode.
    pub fn are_at(&mut self, folder: &Path, name: &OsStr) -> bool {
        if self.looked.is_none() {
            self.look();
        }
        let is_there = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
                && (path
                    .parent()
                    .and_then(Stamp::of_target)
                    .zip(Stamp::of_target(folder)))
                .is_some_and(|(own, other)| own.is_same_file(&other))
        };
        self.files.iter().map(|(path, _)| path).any(is_there)
    }

    fn look(&mut self) {
        self.looked = Some(SystemTime::now());
        let identify = |path: PathBuf| {
            let stamp = Stamp::of_target(&path);
            (path, stamp)
        };
        self.files = self.off_limits.files().map(identify).collect();
    }
}

/// What `plugin`'s grants hold of the `file:` URIs that a plugin with `roles` owns: folders, and
/// prefixes of names. Routing keeps those URIs from `plugin`, but a link could still lead it there.
fn reserved(plugin: &PluginConfig, config: &Config) -> (Vec<PathBuf>, Vec<(PathBuf, String)>) {
    let restricted = config.plugins.values().filter(|it| !it.roles.is_empty());
    let prefixes = restricted
        .flat_map(|entry| &entry.uris)
        .filter(|prefix| !plugin.uris.iter().any(|own| own.starts_with(*prefix)));
    let (mut folders, mut name_prefixes) = (Vec::new(), Vec::new());
    for prefix in prefixes.filter_map(|prefix| prefix.strip_prefix("file://")) {
        let reserved = String::from_iter(percent_decode_str(prefix).decode_utf8_lossy().nfc());
        let (folder, name) = reserved.rsplit_once('/').unwrap_or_default();
        for (guest_path, host_path) in &plugin.allow.dirs {
            let guest_path = String::from_iter(guest_path.nfc());
            let Ok(inside) = Path::new(&format!("{folder}/"))
                .strip_prefix(guest_path)
                .map(Path::to_owned)
            else {
                continue;
            };
            let composed = inside.to_string_lossy();
            for spelling in BTreeSet::from([composed.to_string(), composed.nfd().collect()]) {
                let path = config.resolve(host_path).join(&spelling);
                if !name.is_empty() {
                    name_prefixes.push((path, name.to_owned()));
                } else if !spelling.is_empty() {
                    folders.push(path);
                }
            }
        }
    }
    (folders, name_prefixes)
}

/// The folders of plugins with `roles` that lie inside the grants of `plugin`, if it has none.
fn restricted_folders(plugin: &PluginConfig, config: &Config) -> Vec<PathBuf> {
    let folders_of = |entry: &PluginConfig| -> Vec<_> {
        let paths = entry.allow.dirs.values().map(|path| config.resolve(path));
        (paths.map(|path| path.canonicalize().unwrap_or(path))).collect()
    };
    let own = folders_of(plugin);
    let is_strictly_inside = |folder: &PathBuf| {
        own.iter().any(|own| folder.starts_with(own))
            && !own.iter().any(|own| own.starts_with(folder))
    };
    (config.plugins.values())
        .filter(|entry| plugin.roles.is_empty() && !entry.roles.is_empty())
        .flat_map(folders_of)
        .filter(is_strictly_inside)
        .collect()
}
