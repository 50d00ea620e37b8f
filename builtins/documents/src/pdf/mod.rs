//! PDF, page by page.

mod direction;
mod spacing;
mod streams;
mod withheld;

use pdf_inspector::PdfError;

use crate::error::{Error, Result};
use crate::markdown::{Markdown, Marker};
use streams::Streams;
use withheld::Fault;

struct Page {
    /// From 1.
    number: u32,
    text: String,
    fault: Option<Fault>,
}

pub fn convert(document: &[u8]) -> Result<Markdown> {
    let mut text = Markdown::default();
    let streams = Streams::load(document);
    streams.refuse_bomb()?;
    if streams.have_white_text_in_forms() {
        text.note("white text, as on a coloured box in a figure, may be missing");
    }
    let mended = spacing::mended(streams.into_document());
    let document = mended.as_deref().unwrap_or(document);

    let extracted = pdf_inspector::extract_pages_markdown_mem(document, None)?;
    let pages = withheld::recover(document, extracted.pages)?;

    for page in &pages {
        text.marker(Marker::Page(page.number));
        if let Some(fault) = page.fault {
            text.note(fault.remark());
        }
        if direction::is_backwards(&page.text) {
            text.note("right-to-left text on this page came out backwards, letter by letter");
        }
        text.block(&tidy(&page.text));
    }
    let has = |fault| pages.iter().any(|page| page.fault == Some(fault));
    match text.has_content() {
        false if has(Fault::Undecodable) => Err(Error::Undecodable),
        false if has(Fault::Scanned) => Err(Error::Scanned),
        _ => Ok(text),
    }
}

/// Drops what only costs a reader: underlining, the dots of a table of contents, and blank lines.
fn tidy(page: &str) -> String {
    let mut page = page.replace("<u>", "").replace("</u>", "");
    for (long, short) in [
        (". . . . ", ". . . "),
        ("......", "..."),
        ("\n\n\n", "\n\n"),
    ] {
        while page.contains(long) {
            page = page.replace(long, short);
        }
    }
    page
}

impl From<PdfError> for Error {
    fn from(error: PdfError) -> Self {
        match error {
            PdfError::Encrypted => Self::Password,
            other => Self::damaged(other),
        }
    }
}
