//! A folder of values by digest, which several servers may share and anyone may delete.
//!
//! Each value is encrypted with its key, and its file is named by a digest of that key. So a file
//! is of use only to one who has what the key was made from, wherever the file ends up.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use anyhow::anyhow;
use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use sha2::{Digest, Sha256};

use crate::base::unix::process::create_private_folder;

/// File systems give even the smallest file a block.
const BLOCK_BYTES: u64 = 4096;
/// For the texts of documents that no index has seen go.
const MAX_IDLE_TIME: Duration = Duration::from_secs(30 * 24 * 3600);
const PARTIAL_PREFIX: &str = "partial-";
/// A sweep leaves this share of the capacity free, and the next comes when that is used.
const HEADROOM_DIVISOR: u64 = 10;

pub type Key = [u8; 32];

/// All its methods block.
#[derive(Default)]
pub struct DiskCache {
    /// How much may be written before the next sweep. The first write sweeps.
    headroom: AtomicU64,
}

/// Where values are kept, and how much room they may take.
pub struct Place {
    pub folder: PathBuf,
    pub capacity: u64,
}

impl DiskCache {
    /// None also for a value that is damaged, or in a folder that others can write to.
    pub fn get(&self, place: &Place, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::open(place.path_of(key)).ok()?;
        let (mut nonce, mut value) = ([0; NONCE_LEN], Vec::new());
        file.read_exact(&mut nonce).ok()?;
        file.read_to_end(&mut value).ok()?;
        create_private_folder(&place.folder).ok()?;
        let opened = cipher(key).open_in_place(Nonce::from(&nonce), Aad::empty(), &mut value);
        let length = opened.ok()?.len();
        value.truncate(length);
        file.set_modified(SystemTime::now()).ok();
        Some(value)
    }

    pub fn put(&self, place: &Place, key: &Key, mut value: Vec<u8>) -> anyhow::Result<()> {
        let size = room_for((NONCE_LEN + value.len() + AES_256_GCM.tag_len()) as u64);
        if size > place.capacity {
            return Ok(());
        }
        create_private_folder(&place.folder)?;
        let take = |left: u64| left.checked_sub(size);
        if self.headroom.try_update(Relaxed, Relaxed, take).is_err() {
            let headroom = (place.capacity - size) / HEADROOM_DIVISOR;
            sweep(&place.folder, place.capacity - size - headroom)?;
            self.headroom.store(headroom, Relaxed);
        }
        // Not the library's own generator, which takes many milliseconds to seed.
        let mut nonce = [0; NONCE_LEN];
        getrandom::fill(&mut nonce).map_err(|error| anyhow!("no randomness: {error}"))?;
        cipher(key).seal_in_place_append_tag(Nonce::from(&nonce), Aad::empty(), &mut value)?;
        let mut file = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .tempfile_in(&place.folder)?;
        // No sync is needed: what a crash has damaged does not decrypt.
        file.write_all(&nonce)?;
        file.write_all(&value)?;
        file.persist(place.path_of(key))?;
        Ok(())
    }
}

impl Place {
    /// Takes what [`file_name`] gave.
    pub fn remove(&self, name: &Key) {
        fs::remove_file(self.folder.join(hex::encode(name))).ok();
    }

    fn path_of(&self, key: &Key) -> PathBuf {
        self.folder.join(hex::encode(file_name(key)))
    }
}

/// Enough to remove a value, and not to read it.
pub fn file_name(key: &Key) -> Key {
    Sha256::digest(key).into()
}

fn cipher(key: &Key) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("the key has 256 bits"))
}

fn room_for(bytes: u64) -> u64 {
    bytes.next_multiple_of(BLOCK_BYTES)
}

/// Keeps the values that were used last, up to `capacity`. Others' files are left alone.
fn sweep(folder: &Path, capacity: u64) -> io::Result<()> {
    let is_ours = |name: &str| {
        name.starts_with(PARTIAL_PREFIX) || hex::decode_to_slice(name, &mut Key::default()).is_ok()
    };
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        let idle = metadata.modified().ok()?.elapsed().unwrap_or_default();
        is_ours(entry.file_name().to_str()?).then(|| (idle, metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .filter_map(describe)
        .collect();
    files.sort();
    let mut total = 0;
    for (idle, size, path) in files {
        total += room_for(size);
        if total > capacity || idle > MAX_IDLE_TIME {
            // Another server may have been first.
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}
