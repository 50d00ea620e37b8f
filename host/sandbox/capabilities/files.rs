//! `wasi:filesystem`, with each function that takes a path or reads a folder wrapped so
//! that the host sees what it touched.
//!
//! A path is stamped first, then the guest's operation runs, and then its outcome is
//! compared with the stamp. If they differ, the files changed in between.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use rustix::fs::FileType;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorStat, DirectoryEntryStream, ErrorCode, HostDescriptor,
    MetadataHashValue, OpenFlags, PathFlags,
};

use super::Guest;
use crate::inputs::{Depth, Found, Stamp};
use crate::sandbox::budget::Share;
use crate::sandbox::limits::Limit;

/// Must be wasmtime-wasi's own, or nothing is replaced. The staleness tests then fail.
const WASI_VERSION: &str = "0.2.12";
/// Linux's own limit.
const MAX_PATH_BYTES: usize = 4096;
const RACED: &str = "a file changed while it was being opened";

type Handle = Resource<Descriptor>;

pub struct Descriptors {
    places: HashMap<u32, Place>,
    /// A file stays open for as long as a descriptor or a stream refers to it.
    open: Vec<Weak<File>>,
    share: Share,
}

struct Place {
    path: PathBuf,
    /// Whether the descriptor is known to be what `path` was stamped as.
    confirmed: bool,
}

pub fn observe(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    linker
        .instance(&format!("wasi:filesystem/preopens@{WASI_VERSION}"))?
        .func_wrap("get-directories", |mut store, ()| {
            Ok((store.data_mut().get_directories()?,))
        })?;

    let mut types = linker.instance(&format!("wasi:filesystem/types@{WASI_VERSION}"))?;
    macro_rules! replace {
        ($name:literal, $method:ident($($argument:ident),*)) => {
            types.func_wrap_async(concat!("[method]descriptor.", $name), |mut store, ($($argument,)*)| {
                Box::new(async move {
                    let guest = store.data_mut();
                    let outcome = guest.$method($($argument),*).await;
                    Ok((guest.error_code(outcome)?,))
                })
            })?
        };
    }
    replace!(
        "open-at",
        open_at(folder, path_flags, path, open_flags, flags)
    );
    replace!("stat-at", stat_at(folder, path_flags, path));
    replace!(
        "metadata-hash-at",
        metadata_hash_at(folder, path_flags, path)
    );
    replace!("readlink-at", readlink_at(folder, path));
    replace!("read-directory", read_directory(folder));
    replace!("stat", stat(handle));
    linker.allow_shadowing(false);
    Ok(())
}

impl Descriptors {
    pub fn new(share: Share) -> Self {
        Self {
            places: HashMap::default(),
            open: Vec::new(),
            share,
        }
    }
}

impl Guest {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        let granted = preopens::Host::get_directories(&mut self.filesystem())?;
        for ((handle, _), (_, path)) in granted.iter().zip(&self.terms.folders) {
            let place = Place {
                path: path.clone(),
                confirmed: false,
            };
            self.descriptors.places.insert(handle.rep(), place);
        }
        Ok(granted)
    }

    async fn open_at(
        &mut self,
        folder: Handle,
        path_flags: PathFlags,
        path: String,
        open_flags: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let found = self.look(&folder, &path, path_flags)?;
        match found.as_ref().map(|found| (found, found.stamp.kind())) {
            Some((found, FileType::RegularFile)) => self.note_read(found),
            Some((_, FileType::Directory | FileType::Symlink)) | None => {}
            // Opening a FIFO or a device can block for ever.
            Some(_) => return Err(ErrorCode::NotPermitted.into()),
        }
        self.descriptors.open.retain(|file| file.strong_count() > 0);
        if !self
            .descriptors
            .share
            .grow_to(self.descriptors.open.len() + 1)
        {
            return Err(wasmtime_wasi::p2::FsError::trap(Limit::OverallFiles));
        }
        let opened = self
            .filesystem()
            .open_at(folder, path_flags, path, open_flags, flags)
            .await;
        let handle = self.compare(found.as_ref(), opened)?;
        let file = Arc::downgrade(system_file(self.table.get(&handle)?));
        self.descriptors.open.push(file);
        match found {
            Some(Found { path, .. }) => {
                self.descriptors.places.insert(
                    handle.rep(),
                    Place {
                        path,
                        confirmed: false,
                    },
                );
                self.place_of(&handle)?;
            }
            None => drop(self.descriptors.places.remove(&handle.rep())),
        }
        Ok(handle)
    }

    async fn stat_at(
        &mut self,
        folder: Handle,
        path_flags: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        let found = self.look(&folder, &path, path_flags)?;
        found.iter().for_each(|found| self.note_read(found));
        let outcome = self.filesystem().stat_at(folder, path_flags, path).await;
        let stat = self.compare(found.as_ref(), outcome)?;
        if found.is_some_and(|found| found.stamp.size() != stat.size) {
            self.recorder.unstable(RACED);
        }
        Ok(stat)
    }

    /// The hash is of the device and inode numbers alone.
    async fn metadata_hash_at(
        &mut self,
        folder: Handle,
        path_flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let found = self.look(&folder, &path, path_flags)?;
        let outcome = self
            .filesystem()
            .metadata_hash_at(folder, path_flags, path)
            .await;
        self.compare(found.as_ref(), outcome)
    }

    async fn readlink_at(&mut self, folder: Handle, path: String) -> FsResult<String> {
        let found = self.look(&folder, &path, PathFlags::empty())?;
        let outcome = self.filesystem().readlink_at(folder, path).await;
        self.compare(found.as_ref(), outcome)
    }

    async fn read_directory(&mut self, folder: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        self.note_read_of(&folder)?;
        self.filesystem().read_directory(folder).await
    }

    async fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        self.note_read_of(&handle)?;
        self.filesystem().stat(handle).await
    }

    /// Stamps each name on the way from `folder` to `path`.
    fn look(&mut self, folder: &Handle, path: &str, flags: PathFlags) -> FsResult<Option<Found>> {
        let Some(base) = self.place_of(folder)? else {
            return Ok(None);
        };
        if base.as_os_str().len() + path.len() >= MAX_PATH_BYTES {
            return Err(ErrorCode::NameTooLong.into());
        }
        let follow = flags.contains(PathFlags::SYMLINK_FOLLOW);
        Ok(self.recorder.inputs().files.resolve(&base, path, follow))
    }

    /// Where an open descriptor is. None only after a race, which is already noted.
    fn place_of(&mut self, handle: &Handle) -> FsResult<Option<PathBuf>> {
        let Some(place) = self.descriptors.places.get_mut(&handle.rep()) else {
            return Ok(None);
        };
        if !std::mem::replace(&mut place.confirmed, true) {
            let opened = Stamp::of(&system_file(self.table.get(handle)?).metadata()?);
            let stamped = self.recorder.inputs().files.stamp(&place.path);
            if !stamped.is_some_and(|stamped| stamped.matches(&opened, Depth::Identity)) {
                self.recorder.unstable(RACED);
            }
        }
        Ok(Some(place.path.clone()))
    }

    fn note_read(&self, found: &Found) {
        self.recorder
            .inputs()
            .files
            .read(&found.path, self.terms.sandbox.clock.wall());
    }

    fn note_read_of(&mut self, handle: &Handle) -> FsResult<()> {
        if let Some(path) = self.place_of(handle)? {
            self.recorder
                .inputs()
                .files
                .read(&path, self.terms.sandbox.clock.wall());
        }
        Ok(())
    }

    /// Passes `outcome` on, noting if it disagrees with the stamp on whether the file exists.
    fn compare<T>(&self, found: Option<&Found>, outcome: FsResult<T>) -> FsResult<T> {
        let agrees = match outcome.as_ref().map_err(|error| error.downcast_ref()) {
            Ok(_) => found.is_some(),
            Err(Some(ErrorCode::NoEntry)) => found.is_none(),
            Err(_) => true,
        };
        if !agrees {
            self.recorder.unstable(RACED);
        }
        outcome
    }

    /// Separates what the guest is told from what stops it.
    fn error_code<T>(&self, outcome: FsResult<T>) -> wasmtime::Result<Result<T, ErrorCode>> {
        use ErrorCode::*;
        let code = match outcome {
            Ok(value) => return Ok(Ok(value)),
            Err(error) => error.downcast()?,
        };
        // These follow from the stamps. Any other, such as an I/O error, may pass.
        let is_lasting = matches!(
            code,
            NoEntry
                | NotDirectory
                | IsDirectory
                | NotPermitted
                | Access
                | Loop
                | Invalid
                | NameTooLong
                | IllegalByteSequence
                | Unsupported
                | BadDescriptor
        );
        if !is_lasting {
            self.recorder.unstable("a file could not be read");
        }
        Ok(Err(code))
    }
}

fn system_file(descriptor: &Descriptor) -> &Arc<File> {
    match descriptor {
        Descriptor::File(file) => &file.file,
        Descriptor::Dir(folder) => &folder.dir,
    }
}
