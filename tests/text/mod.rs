//! The text of a resource, as `read_resource` and `purvey read --text` give it.

mod converters;
mod documents;
mod encodings;
mod windows;

use std::fs;
use std::path::{Path, PathBuf};

pub use self::documents::with_converter;
use crate::support::Project;

pub const DOCUMENTS: &str =
    "[plugins.documents]\nenabled = true\ncomponent = 'builtin:documents'\n";

/// Serves `data/` as `file:///d/`. `extra` is more of that entry's keys, or more entries.
fn files(extra: &str) -> String {
    let entry = "[plugins.files]\nenabled = true\ncomponent = 'builtin:files'\n";
    format!("{entry}allow.dirs = {{ '/d' = 'data' }}\n{extra}\n")
}

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/documents")
}

pub fn sample(name: &str) -> Vec<u8> {
    fs::read(samples().join(name)).unwrap()
}

fn project(extra: &str) -> Project {
    Project::new(&files(extra))
}
