//! Where indexes are kept, and which of them have to go.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use crate::base::unix::process::create_private_folder;

/// Raise this with any change to the fields, the terms, the signatures or the records.
const FORMAT: u32 = 2;
const MAX_IDLE_TIME: Duration = Duration::from_secs(30 * 24 * 3600);
/// Each user of an index holds a shared lock on this file, which names the configuration.
const LEASE: &str = "lease";
const DIGEST_DIGITS: usize = 16;

/// Servers share an index if they give it the same name.
#[derive(Clone, PartialEq, Eq)]
pub struct IndexName(String);

#[derive(Clone, PartialEq, Eq)]
pub struct Folder {
    /// Holds the indexes of all configurations.
    pub parent: PathBuf,
    /// The most that they may take together.
    pub capacity: u64,
    pub name: IndexName,
    pub config: PathBuf,
}

impl IndexName {
    /// `version` stands for all that decides the plugin's texts.
    pub fn new(config: &Path, plugin: &str, version: &str) -> Self {
        let version = digest(format!("{FORMAT} {version}").as_bytes());
        Self(Self::start(config, Some(plugin)) + &version)
    }

    /// How the names of a configuration's indexes start, or those of one of its plugins.
    pub fn start(config: &Path, plugin: Option<&str>) -> String {
        let parts = [
            Some(config.as_os_str().as_encoded_bytes()),
            plugin.map(str::as_bytes),
        ];
        (parts.into_iter().flatten().map(|part| digest(part) + "-")).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Folder {
    pub(super) fn path(&self) -> PathBuf {
        self.parent.join(&self.name.0)
    }

    /// The engine's own files.
    pub(super) fn segments(&self) -> PathBuf {
        self.path().join("segments")
    }

    /// Creates the folder if need be. No sweep removes it while the returned file is open.
    pub(super) fn lease(&self) -> anyhow::Result<File> {
        create_private_folder(&self.parent)?;
        create_private_folder(&self.path())?;
        let (path, config) = (self.path().join(LEASE), self.config.to_string_lossy());
        if fs::read_to_string(&path).ok().as_deref() != Some(&config) {
            fs::write(&path, config.as_bytes())?;
        }
        let lease = File::open(path)?;
        lease.try_lock_shared()?;
        lease.set_modified(SystemTime::now()).ok();
        Ok(lease)
    }

    /// The bytes that may still be written, after removing unused indexes if there are few.
    pub(super) fn room(&self) -> u64 {
        let mut indexes: Vec<_> = indexes_in(&self.parent)
            .map(|path| {
                (
                    idle_time(&path),
                    size_of_folder(&path.join("segments")),
                    path,
                )
            })
            .collect();
        indexes.sort();
        let mut used: u64 = indexes.iter().map(|(_, size, _)| size).sum();
        while used > self.capacity / 10 * 9
            && let Some((_, size, path)) = indexes.pop()
        {
            used -= remove_if_unused(&path).map_or(0, |()| size);
        }
        self.capacity.saturating_sub(used)
    }
}

/// Removes the indexes that no server uses, if they are old, their configuration is gone,
/// or their name `is_obsolete`.
pub fn sweep(parent: &Path, is_obsolete: impl Fn(&str) -> bool) {
    for path in indexes_in(parent) {
        let config = fs::read_to_string(path.join(LEASE)).unwrap_or_default();
        let is_orphan = !config.is_empty() && matches!(fs::exists(config), Ok(false));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if is_orphan || is_obsolete(&name) || idle_time(&path) > MAX_IDLE_TIME {
            remove_if_unused(&path).ok();
        }
    }
}

/// Others' files are left alone.
fn indexes_in(parent: &Path) -> impl Iterator<Item = PathBuf> {
    let is_digest = |part: &str| part.len() == DIGEST_DIGITS && hex::decode(part).is_ok();
    let is_ours = move |name: &str| name.split('-').map(is_digest).eq([true; 3]);
    (fs::read_dir(parent).into_iter().flatten().flatten())
        .filter(move |entry| entry.file_name().to_str().is_some_and(is_ours))
        .map(|entry| entry.path())
}

fn remove_if_unused(index: &Path) -> io::Result<()> {
    let lease = File::options()
        .append(true)
        .create(true)
        .open(index.join(LEASE))?;
    lease.try_lock()?;
    fs::remove_dir_all(index)
}

fn idle_time(index: &Path) -> Duration {
    let used = fs::metadata(index.join(LEASE)).and_then(|lease| lease.modified());
    used.map_or(Duration::ZERO, |time| time.elapsed().unwrap_or_default())
}

fn size_of_folder(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .flat_map(|it| it.metadata())
        .map(|it| it.len())
        .sum()
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))[..DIGEST_DIGITS].to_owned()
}
