//! Gives the application's writer its turn at a database in rollback mode.
//!
//! All of a process's connections share one lock on a file. While their reads overlap it is never
//! released, and SQLite does not look for a writer who is waiting.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;

use crate::base::unix::FileId;

static READERS: LazyLock<Mutex<HashMap<FileId, Weak<()>>>> = LazyLock::new(Mutex::default);

/// Held for as long as a connection to the file is in use, by any plugin.
pub struct Reading {
    _shared: Arc<()>,
}

impl Reading {
    /// None while others are reading and a writer waits. The first reader always may start, since
    /// SQLite then takes the lock anew, and respects the writer.
    pub fn start(file: FileId, has_writer: impl FnOnce() -> bool) -> Option<Self> {
        let mut readers = READERS.lock();
        readers.retain(|_, shared| shared.strong_count() > 0);
        if let Some(shared) = readers.get(&file).and_then(Weak::upgrade) {
            return (!has_writer()).then_some(Self { _shared: shared });
        }
        let shared = Arc::new(());
        readers.insert(file, Arc::downgrade(&shared));
        Some(Self { _shared: shared })
    }
}
