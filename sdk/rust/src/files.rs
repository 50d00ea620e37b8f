//! The folders that `allow.dirs` grants, read-only.
//!
//! `std::fs` works on them too. These functions add errors that name the path, and turn a missing
//! file into `None`, which a resource serves as not found.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::{Context, Result};

/// The paths at which folders are granted, such as `/docs`.
pub fn granted() -> Vec<String> {
    let preopens = wasip2::filesystem::preopens::get_directories();
    preopens.into_iter().map(|(_, path)| path).collect()
}

/// A file's bytes.
pub fn read(path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
    unless_missing(fs::read(&path), path.as_ref())
}

/// A UTF-8 file's text, without any byte order mark.
pub fn read_text(path: impl AsRef<Path>) -> Result<Option<String>> {
    let text = unless_missing(fs::read_to_string(&path), path.as_ref())?;
    Ok(text.map(|text| {
        text.strip_prefix('\u{feff}')
            .map(String::from)
            .unwrap_or(text)
    }))
}

/// The names in a folder, sorted, less any that are not Unicode.
pub fn names(folder: impl AsRef<Path>) -> Result<Vec<String>> {
    let folder = folder.as_ref();
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.context(format_args!(
        "cannot list {}; is it in allow.dirs?",
        folder.display()
    ))?;
    let mut names: Vec<_> = entries
        .iter()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort_unstable();
    Ok(names)
}

fn unless_missing<T>(outcome: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        outcome => outcome
            .map(Some)
            .context(format_args!("cannot read {}", path.display())),
    }
}
