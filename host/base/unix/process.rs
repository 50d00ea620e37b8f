//! This process's descriptors and priority, and a folder for its user alone.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};

/// How many descriptors this process may have.
pub fn descriptor_limit() -> usize {
    let limit = getrlimit(Resource::Nofile).current;
    limit.map_or(usize::MAX, |count| count as usize)
}

/// Takes as many descriptors as the system lets this process have.
pub fn raise_descriptor_limit() {
    let limit = getrlimit(Resource::Nofile);
    let raised = Rlimit {
        current: limit.maximum,
        ..limit
    };
    setrlimit(Resource::Nofile, raised).ok();
}

/// Standard input and output, without the standard library's line buffering.
pub fn unbuffered_stdio() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    Ok((input.into(), output.into()))
}

/// The same for all of this user's processes, whatever their environment.
pub fn runtime_folder() -> anyhow::Result<PathBuf> {
    let folder = PathBuf::from(format!("/tmp/purvey-{}", geteuid().as_raw()));
    create_private_folder(&folder)?;
    Ok(folder)
}

/// Creates `folder` if need be, and makes sure that only this user can enter it.
pub fn create_private_folder(folder: &Path) -> anyhow::Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.with_context(|| format!("cannot create {}", folder.display()))?;
    let found = fs::symlink_metadata(folder)?;
    ensure!(
        found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0,
        "{} is not a folder that only you can use; remove it",
        folder.display()
    );
    Ok(())
}

/// Lets all other threads go before this one, and before those that it starts. Only Linux has
/// a priority for each thread.
pub fn lower_thread_priority() {
    if cfg!(target_os = "linux") {
        rustix::process::nice(10).ok();
    }
}

/// Whether a file's owner can write the files that SQLite creates beside it for this process.
/// When it runs as root, SQLite hands them over.
pub fn makes_files_for_owner_of(file: &Path) -> bool {
    let user = geteuid();
    user.is_root()
        || file
            .metadata()
            .is_ok_and(|found| found.uid() == user.as_raw())
}
