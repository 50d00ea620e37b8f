//! The engine alone: its English tokenizer with positions, and files read straight from disk.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tantivy::schema::{IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};
use tantivy::{Index, doc};

const WRITER_BYTES: usize = 200 << 20;

pub fn index(tree: &Path, folder: &Path) -> Result<()> {
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("en_stem")
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let mut schema = Schema::builder();
    let text = schema.add_text_field(
        "text",
        TextOptions::default().set_indexing_options(indexing),
    );
    let name = schema.add_text_field("name", STORED);
    fs::create_dir_all(folder)?;
    let mut writer = Index::create_in_dir(folder, schema.build())?.writer(WRITER_BYTES)?;
    for path in files_in(tree)? {
        if let Ok(contents) = fs::read_to_string(&path) {
            writer.add_document(doc!(text => contents, name => &*path.to_string_lossy()))?;
        }
    }
    writer.commit()?;
    Ok(writer.wait_merging_threads()?)
}

/// In order, and without hidden ones.
pub fn files_in(tree: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![tree.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            match entry.file_type()? {
                _ if entry.file_name().to_string_lossy().starts_with('.') => {}
                kind if kind.is_dir() => folders.push(entry.path()),
                kind if kind.is_file() => files.push(entry.path()),
                _ => {}
            }
        }
    }
    files.sort();
    Ok(files)
}
