//! Changes an index on disk. Any server may, for one batch at a time.

use std::fs::{self, File, TryLockError};
use std::io;
use std::num::NonZero;

use anyhow::ensure;
use bytesize::ByteSize;
use tantivy::directory::MmapDirectory;
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy, NoMergePolicy};
use tantivy::schema::Document as Fields;
use tantivy::{Index, IndexWriter, TantivyDocument};
use tokio::sync::OwnedSemaphorePermit;

use super::document::{FIELDS, tokenizers};
use super::{Document, Folder};

const MAX_THREADS: usize = 4;
const BYTES_PER_THREAD: usize = 48 << 20;
/// Larger segments are left as they are, so that no edit leads to a large merge.
const MAX_MERGED_DOCUMENTS: usize = 1000;
const SMALLEST_LAYER: u32 = 8;

/// The system releases it if its process is killed.
pub struct WriteLock {
    folder: Folder,
    _files: [File; 2],
}

/// Nothing of a batch is seen until it is committed.
pub struct Writer {
    engine: IndexWriter<Queued>,
    /// Text that still fits. An index is seldom larger than its text.
    room: u64,
    written: usize,
    refused: usize,
    // Last, so that it outlasts the engine's threads.
    lock: WriteLock,
}

/// The engine's queue is bounded by count, and the permit bounds it by bytes.
struct Queued {
    fields: TantivyDocument,
    _permit: OwnedSemaphorePermit,
}

impl WriteLock {
    /// None if another server has it.
    pub fn acquire(folder: &Folder) -> anyhow::Result<Option<Self>> {
        let (lease, lock) = (folder.lease()?, File::create(folder.path().join("lock"))?);
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self {
                folder: folder.clone(),
                _files: [lease, lock],
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Removes all that the index holds.
    pub fn clear(&self) -> io::Result<()> {
        let path = self.folder.segments();
        match fs::remove_dir_all(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => fs::remove_file(path),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}

impl Writer {
    /// Starts threads, which have the priority of the calling one.
    pub fn open(lock: WriteLock, is_large: bool) -> anyhow::Result<Self> {
        let path = lock.folder.segments();
        if !path.join("meta.json").exists() {
            lock.clear()?;
            fs::create_dir(&path)?;
        }
        let index = (Index::builder().schema(FIELDS.schema.clone()))
            .tokenizers(tokenizers())
            .open_or_create(MmapDirectory::open(&path)?);
        let index = match index {
            Ok(index) => index,
            Err(error) => return lock.clear().map_err(Into::into).and(Err(error.into())),
        };
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let options = IndexWriterOptions::builder()
            .num_worker_threads(if is_large { cores.min(MAX_THREADS) } else { 1 })
            .memory_budget_per_thread(BYTES_PER_THREAD)
            .num_merge_threads(1);
        let engine = index.writer_with_options(options.build())?;
        let mut policy = LogMergePolicy::default();
        policy.set_max_docs_before_merge(MAX_MERGED_DOCUMENTS);
        policy.set_min_layer_size(SMALLEST_LAYER);
        engine.set_merge_policy(Box::new(policy));
        // A writer that was killed has left files that no commit names.
        engine.garbage_collect_files().wait()?;
        let room = lock.folder.room();
        Ok(Self {
            engine,
            room,
            written: 0,
            refused: 0,
            lock,
        })
    }

    /// Replaces any document with the same URI. One for which there is no room is left out.
    pub fn put(&mut self, document: Document, permit: OwnedSemaphorePermit) -> anyhow::Result<()> {
        let size = document.text.len() + document.record.len();
        let Some(room) = self.room.checked_sub(size as u64) else {
            self.refused += 1;
            return Ok(());
        };
        (self.room, self.written) = (room, self.written + 1);
        self.remove(&document.uri);
        self.engine.add_document(Queued {
            fields: document.into_fields(),
            _permit: permit,
        })?;
        Ok(())
    }

    pub fn remove(&mut self, uri: &str) {
        self.engine.delete_term(FIELDS.key(uri));
    }

    /// To `purge` is to rewrite the segments that hold deleted documents. Fails after the
    /// commit if there was room for none of the batch.
    pub fn commit(mut self, purges: bool) -> anyhow::Result<()> {
        if purges {
            self.engine.set_merge_policy(Box::new(NoMergePolicy));
        }
        self.engine.commit()?;
        let segments = self.engine.index().searchable_segment_metas()?;
        for segment in segments.iter().filter(|it| purges && it.has_deletes()) {
            self.engine.merge(&[segment.id()]).wait()?;
        }
        drop(segments);
        self.engine.garbage_collect_files().wait()?;
        self.engine.wait_merging_threads()?;
        ensure!(
            self.refused == 0 || self.written > 0,
            "the indexes have used up their {}; raise `disk` under [cache]",
            ByteSize(self.lock.folder.capacity)
        );
        Ok(())
    }
}

impl Fields for Queued {
    type Value<'a> = <TantivyDocument as Fields>::Value<'a>;
    type FieldsValuesIter<'a> = <TantivyDocument as Fields>::FieldsValuesIter<'a>;

    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        self.fields.iter_fields_and_values()
    }
}
