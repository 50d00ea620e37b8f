//! Text documents, presentations and books, which `anydoc` parses.

mod render;
mod slides;

use std::io::{Cursor, Write};

use anydoc::model::Block;
use anydoc::{ConvertError, Format};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::archive::{self, Archive};
use crate::error::{Error, Result, brief};
use crate::markdown::{Markdown, Marker};
use crate::omissions;
use render::Renderer;

pub fn convert(mut bytes: Vec<u8>, format: Format) -> Result<Markdown> {
    let mut text = Markdown::default();
    if let Some(mut archive) = archive::open(&bytes)? {
        omissions::note(&mut archive, &mut text);
        bytes = repack(archive, format)?;
    }
    let document = anydoc::to_document(&bytes, format)?;
    let renderer = Renderer::new(&document);

    if format == Format::Ppt {
        text.note("slides are not marked in this format");
    }
    let is_presentation = matches!(format, Format::Pptx | Format::Ppt | Format::Odp);
    for block in &document.blocks {
        match (slides::number(block, format), block) {
            (Some(number), _) => text.marker(Marker::Slide(number)),
            (None, Block::BlockQuote(notes)) if is_presentation => {
                text.block(&renderer.speaker_notes(notes));
            }
            (None, _) => text.block(&renderer.block(block)),
        }
    }
    for footnote in renderer.footnotes() {
        text.block(&footnote);
    }
    Ok(text)
}

/// Copies an archive with its slides marked, and its media emptied: `anydoc` would unpack every
/// picture and hold it twice.
fn repack(mut archive: Archive, format: Format) -> Result<Vec<u8>> {
    let stored = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let name = archive.by_index_raw(index)?.name()?.into_owned();
        if archive::is_media(&name) {
            copy.start_file(name, stored)?;
        } else if let Some(marked) = slides::mark(&mut archive, &name, format) {
            copy.start_file(name, stored)?;
            copy.write_all(&marked).map_err(Error::damaged)?;
        } else {
            copy.raw_copy_file(archive.by_index_raw(index)?)?;
        }
    }
    Ok(copy.finish()?.into_inner())
}

impl From<ConvertError> for Error {
    fn from(error: ConvertError) -> Self {
        match error {
            ConvertError::Encrypted => Self::Password,
            ConvertError::ResourceLimit { limit, detail } => match limit {
                _ if limit.ends_with("depth") => Self::TooDeep,
                _ if limit.starts_with("max_expansion") => Self::TooManyCells,
                _ => Self::TooLarge(brief(detail)),
            },
            ConvertError::Malformed { detail, .. } => Self::damaged(detail),
            other => Self::damaged(other),
        }
    }
}
