//! Follows a database file through commits and replacements, and pools its connections.
//!
//! Only SQLite opens the file here: closing any other descriptor of it would drop every lock
//! that this process holds on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use parking_lot::Mutex;

use super::connection::{Access, Connection, Failure};
use super::writers::Reading;
use crate::backends::database::Limits;
use crate::base::unix::{FileId, FileType, Stamp, process};
use crate::model::inputs::{Check, Dependency};

pub struct DatabaseFile {
    path: PathBuf,
    limits: Limits,
    /// None while the file cannot be opened.
    opened: Mutex<Option<Opened>>,
}

/// A connection on loan from the pool.
pub struct Pooled {
    pub connection: Connection,
    incarnation: Incarnation,
    /// The WAL whose appearance would spoil a read without locks.
    unlocked: Option<PathBuf>,
    _reading: Reading,
}

/// The connections to one incarnation of the file.
struct Opened {
    incarnation: Incarnation,
    /// The file itself, where the granted path is a link. SQLite keeps the WAL beside it.
    target: PathBuf,
    wal: PathBuf,
    access: Access,
    /// Without locks only its stamp tells of a write, and one soon after another may not show.
    is_doubtful: bool,
    /// Runs no query, so it is always free to be asked about commits.
    sentinel: Connection,
    idle: Vec<Connection>,
    /// Shared by all results of the current version of the data.
    latest: Option<Arc<Version>>,
}

/// Catches what SQLite does not: a file that was renamed or copied over, or a new WAL.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Incarnation {
    file: Stamp,
    wal: Option<FileId>,
}

/// The data as it was at some moment.
#[derive(Debug)]
struct Version {
    /// Weak, so that cached results do not keep an unloaded plugin's file open.
    file: Weak<DatabaseFile>,
    data_version: i64,
    name: String,
    files: Vec<PathBuf>,
}

impl DatabaseFile {
    pub fn open(path: &Path, limits: Limits) -> Result<Arc<Self>, Failure> {
        let file = Arc::new(Self {
            path: path.to_owned(),
            limits,
            opened: Mutex::new(None),
        });
        match file
            .check_out()
            .and_then(|(_, pooled)| file.give_back(pooled))
        {
            Ok(()) => {}
            // A writer is at work, so this is a database.
            Err(failure) if failure.is_busy() => {}
            Err(failure) => return Err(failure),
        }
        Ok(file)
    }

    /// The version of the data now, and a connection that sees nothing older.
    pub fn check_out(self: &Arc<Self>) -> Result<(Arc<dyn Dependency>, Pooled), Failure> {
        let mut slot = self.opened.lock();
        // Stale connections close first: closing one later would drop the new ones' locks.
        let opened = match slot.take().filter(|opened| opened.is_current(&self.path)) {
            Some(opened) => slot.insert(opened),
            None => slot.insert(Opened::new(&self.path, self.limits)?),
        };
        let reading = Reading::start(opened.incarnation.file.id(), || {
            opened.sentinel.has_writer()
        });
        let reading = reading.ok_or(Failure::Busy)?;
        let data_version = opened.sentinel.data_version()?;
        opened
            .latest
            .take_if(|latest| latest.data_version != data_version);
        let version = Arc::clone(opened.latest.get_or_insert_with(|| {
            Arc::new(Version {
                file: Arc::downgrade(self),
                data_version,
                name: format!("SQLite database {}", self.path.display()),
                files: vec![self.path.clone(), opened.target.clone(), opened.wal.clone()],
            })
        }));
        let connection = match opened.idle.pop() {
            Some(connection) => connection,
            None => Connection::open(&opened.target, opened.access, self.limits)?,
        };
        let pooled = Pooled {
            connection,
            incarnation: opened.incarnation,
            unlocked: (opened.access == Access::Unlocked).then(|| opened.wal.clone()),
            _reading: reading,
        };
        Ok((version, pooled))
    }

    /// Fails if what the connection has read cannot be trusted.
    pub fn give_back(&self, pooled: Pooled) -> Result<(), Failure> {
        if let Some(wal) = &pooled.unlocked
            && Incarnation::of(&self.path, wal) != Some(pooled.incarnation)
        {
            return Err(Failure::Busy);
        }
        if let Some(opened) = self.opened.lock().as_mut()
            && opened.incarnation == pooled.incarnation
            && pooled.unlocked.is_none()
        {
            opened.idle.push(pooled.connection);
        }
        Ok(())
    }
}

impl Opened {
    fn new(path: &Path, limits: Limits) -> Result<Self, Failure> {
        let target = fs::canonicalize(path).map_err(Failure::unavailable)?;
        let mut wal = target.clone().into_os_string();
        wal.push("-wal");
        let wal = PathBuf::from(wal);

        let mut incarnation =
            Incarnation::of(path, &wal).ok_or_else(|| Failure::unavailable("it is not a file"))?;
        let connect = |access| {
            let sentinel = Connection::open(&target, access, limits)?;
            // The first read opens the WAL, if the database is in that mode.
            sentinel.data_version().map(|_| (access, sentinel))
        };
        let is_ours = process::makes_files_for_owner_of(&target);
        let (access, sentinel) = match connect(if is_ours {
            Access::Owner
        } else {
            Access::Guest
        }) {
            Err(failure) if failure.lacks_a_file() && incarnation.wal.is_none() => {
                connect(Access::Unlocked)?
            }
            connected => connected?,
        };
        if access != Access::Unlocked {
            incarnation.wal = file_id(&wal);
        }
        Ok(Self {
            incarnation,
            target,
            wal,
            access,
            is_doubtful: access == Access::Unlocked
                && !incarnation.file.is_settled(SystemTime::now()),
            sentinel,
            idle: Vec::new(),
            latest: None,
        })
    }

    fn is_current(&self, path: &Path) -> bool {
        !self.is_doubtful && Incarnation::of(path, &self.wal) == Some(self.incarnation)
    }
}

impl Incarnation {
    fn of(path: &Path, wal: &Path) -> Option<Self> {
        Some(Self {
            file: Stamp::of_target(path).filter(|stamp| stamp.kind() == FileType::RegularFile)?,
            wal: file_id(wal),
        })
    }
}

fn file_id(path: &Path) -> Option<FileId> {
    Stamp::of_target(path).map(|stamp| stamp.id())
}

impl Dependency for Version {
    fn check(&self) -> Check {
        let Some(file) = self.file.upgrade() else {
            return Check::Changed;
        };
        let opened = file.opened.lock();
        Check::that(opened.as_ref().is_some_and(|opened| {
            let is_latest = |latest: &Version| std::ptr::eq(latest, self);
            opened.latest.as_deref().is_some_and(is_latest)
                && opened.is_current(&file.path)
                && opened.sentinel.data_version().ok() == Some(self.data_version)
        }))
    }

    fn files(&self) -> Vec<PathBuf> {
        self.files.clone()
    }

    fn name(&self) -> &str {
        &self.name
    }
}
