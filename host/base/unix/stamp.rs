//! A file's metadata, as evidence of whether it has changed.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{FileType, RawMode};
use serde::{Deserialize, Serialize};

/// A file that changed more recently than this may change again without its stamp
/// changing: file times can be coarse, and a long write sets them only as it starts.
pub const SETTLING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    id: FileId,
    mode: u32,
    has_other_names: bool,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

/// The same for all names of one file. The system may reuse it once the file is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            id: FileId {
                device: metadata.dev(),
                inode: metadata.ino(),
            },
            mode: metadata.mode(),
            has_other_names: metadata.nlink() > 1 && !metadata.is_dir(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Of the file that `path` leads to, if there is one.
    pub fn of_target(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    /// Of `path` itself, even if it is a link.
    pub fn of_name(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().as_ref().map(Self::of)
    }

    pub fn id(&self) -> FileId {
        self.id
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode as RawMode)
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether it is a file with hard links.
    pub fn has_other_names(&self) -> bool {
        self.has_other_names
    }

    /// Whether both are of one file with one mode, whatever was written in between.
    pub fn is_same_file(&self, other: &Self) -> bool {
        (self.id, self.mode) == (other.id, other.mode)
    }

    /// Whether the file's last change was to its contents, and not just to its metadata.
    pub fn was_last_written(&self) -> bool {
        self.modified == self.changed
    }

    /// Whether, at `now`, any further change would be sure to show.
    pub fn is_settled(&self, now: SystemTime) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let changed = Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        SystemTime::UNIX_EPOCH + changed + SETTLING_TIME <= now
    }
}
