//! Follows an index on disk, which other servers write too, and which anyone may damage.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use foldhash::HashMap;
use tantivy::Index;
use tantivy::index::{SegmentComponent, SegmentId, SegmentMeta};

use super::document::FIELDS;
use super::{Folder, Segment};
use crate::base::unix::Stamp;
use crate::base::unix::process::create_private_folder;

/// A writer may remove a segment while it is being opened.
const ATTEMPTS: usize = 5;
const COMPONENTS: [SegmentComponent; 6] = [
    SegmentComponent::Postings,
    SegmentComponent::Positions,
    SegmentComponent::FastFields,
    SegmentComponent::FieldNorms,
    SegmentComponent::Terms,
    SegmentComponent::Store,
];

type Stamps = Vec<(PathBuf, Option<Stamp>)>;

pub struct Reader {
    folder: Folder,
    lease: Option<File>,
    /// Of the file that lists the segments, when that was last read.
    listed: Option<Stamp>,
    open: HashMap<SegmentId, Opened>,
    /// Why the index cannot be read, if it is there and cannot.
    pub damage: Option<String>,
}

#[derive(Clone)]
struct Opened {
    segment: Arc<Segment>,
    /// Taken before the checksums. Reading a mapped file that was cut short would end the process.
    files: Stamps,
    has_deletions: bool,
}

impl Reader {
    pub fn new(folder: Folder) -> Self {
        Self {
            folder,
            lease: None,
            listed: None,
            open: HashMap::default(),
            damage: None,
        }
    }

    /// All segments, if they may be others than at the last call. A damaged index has none.
    pub fn refresh(&mut self) -> Option<Vec<Arc<Segment>>> {
        if self.list_stamp() == self.listed && self.open.values().all(Opened::is_intact) {
            return None;
        }
        for _ in 0..ATTEMPTS {
            self.listed = self.list_stamp();
            match self.listed.map(|_| self.load()).transpose() {
                Ok(open) => (self.open, self.damage) = (open.unwrap_or_default(), None),
                Err(_) if self.list_stamp() != self.listed => continue,
                Err(error) => self.distrust(&error),
            }
            break;
        }
        Some(self.open.values().map(|it| it.segment.clone()).collect())
    }

    /// Takes the index for damaged until it is written anew.
    pub fn distrust(&mut self, cause: &anyhow::Error) {
        self.open.clear();
        self.damage = Some(format!("{cause:#}"));
    }

    pub fn bytes(&self) -> u64 {
        self.open.values().map(Opened::bytes).sum()
    }

    /// The size of the segments that still hold terms of deleted documents.
    pub fn bytes_to_purge(&self) -> u64 {
        let segments = self.open.values().filter(|it| it.has_deletions);
        segments.map(Opened::bytes).sum()
    }

    fn list_stamp(&self) -> Option<Stamp> {
        Stamp::of_target(&self.folder.segments().join("meta.json"))
    }

    fn load(&mut self) -> anyhow::Result<HashMap<SegmentId, Opened>> {
        // What others could have written says nothing of our files.
        create_private_folder(&self.folder.parent)?;
        // A folder that cannot be written to cannot be swept either.
        self.lease = self.folder.lease().ok();
        let path = self.folder.segments();
        let index = Index::open_in_dir(&path)?;
        ensure!(index.schema() == FIELDS.schema, "it has other fields");
        let open = |meta: SegmentMeta| {
            let deletions = meta.has_deletes().then_some(SegmentComponent::Delete);
            if let Some(deletions) = deletions {
                verify(&index, &meta.relative_path(deletions))?;
            }
            let mut opened = match self.open.get(&meta.id()).filter(|it| it.is_intact()) {
                Some(known) => known.clone(),
                None => Opened::new(&index, &meta, &path)?,
            };
            opened.has_deletions = meta.has_deletes();
            Ok((meta.id(), opened))
        };
        index
            .searchable_segment_metas()?
            .into_iter()
            .map(open)
            .collect()
    }
}

impl Opened {
    fn new(index: &Index, meta: &SegmentMeta, folder: &Path) -> anyhow::Result<Self> {
        let mut files = Stamps::new();
        for name in COMPONENTS.map(|component| meta.relative_path(component)) {
            files.push((folder.join(&name), Stamp::of_target(&folder.join(&name))));
            verify(index, &name)?;
        }
        Ok(Self {
            segment: Segment::open(&index.segment(meta.clone()))?.into(),
            files,
            has_deletions: false,
        })
    }

    fn is_intact(&self) -> bool {
        (self.files.iter()).all(|(path, stamp)| Stamp::of_target(path) == *stamp)
    }

    fn bytes(&self) -> u64 {
        let stamps = self.files.iter().flat_map(|(_, stamp)| stamp);
        stamps.map(Stamp::size).sum()
    }
}

fn verify(index: &Index, file: &Path) -> anyhow::Result<()> {
    // The engine panics on some footers that make no sense.
    let check = std::panic::AssertUnwindSafe(|| index.directory().validate_checksum(file));
    let is_sound = std::panic::catch_unwind(check).unwrap_or(Ok(false))?;
    ensure!(is_sound, "{} does not match its checksum", file.display());
    Ok(())
}
