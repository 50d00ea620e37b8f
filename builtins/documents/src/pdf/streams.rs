//! Looks through a PDF's streams for what `pdf-inspector` would not report.

use lopdf::{DecompressError, Document, LoadOptions, Object, Stream};

use crate::archive::MAX_DEFLATE_RATIO;
use crate::error::{Error, Result};

/// Up to this size, a stream may unpack by any factor.
const HARMLESS_BYTES: usize = 32 << 20;

pub struct Streams(Document);

impl Streams {
    /// Damage and encryption are left for `pdf-inspector`, which can repair more.
    pub fn load(document: &[u8]) -> Self {
        let options = LoadOptions {
            max_decompressed_size: Some(HARMLESS_BYTES),
            ..LoadOptions::default()
        };
        Self(Document::load_mem_with_options(document, options).unwrap_or_default())
    }

    /// `pdf-inspector` unpacks some streams without a bound.
    pub fn refuse_bomb(&self) -> Result<()> {
        if self.iter().any(is_bomb) {
            Err(Error::Bomb)
        } else {
            Ok(())
        }
    }

    /// In a form XObject, `pdf-inspector` takes white text for hidden, whatever is behind it.
    pub fn have_white_text_in_forms(&self) -> bool {
        let forms = self
            .iter()
            .filter(|stream| name(stream, "Subtype") == Some(b"Form"));
        let mut contents = forms.filter_map(|form| form.get_plain_content().ok());
        contents.any(|content| shows_white_text(&content))
    }

    pub fn into_document(self) -> Document {
        self.0
    }

    fn iter(&self) -> impl Iterator<Item = &Stream> {
        self.0
            .objects
            .values()
            .filter_map(|object| object.as_stream().ok())
    }
}

fn name<'a>(stream: &'a Stream, key: &str) -> Option<&'a [u8]> {
    stream
        .dict
        .get(key.as_bytes())
        .and_then(Object::as_name)
        .ok()
}

fn is_bomb(stream: &Stream) -> bool {
    // Pictures and attachments are never unpacked.
    if name(stream, "Subtype") == Some(b"Image") || name(stream, "Type") == Some(b"EmbeddedFile") {
        return false;
    }
    let packed = stream.content.len();
    let is_deflated_once = name(stream, "Filter") == Some(b"FlateDecode");
    if is_deflated_once && packed < HARMLESS_BYTES / MAX_DEFLATE_RATIO {
        return false;
    }
    matches!(
        stream.decompressed_content_with_limit(HARMLESS_BYTES.max(packed.saturating_mul(20))),
        Err(lopdf::Error::Decompress(
            DecompressError::MemoryLimitExceeded { .. }
        ))
    )
}

/// Scans words, because parsing a detailed figure would take hundreds of bytes for each operator.
fn shows_white_text(content: &[u8]) -> bool {
    let mut is_white = false;
    let mut saved = Vec::new();
    let mut operands = Vec::new();
    for word in content
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
    {
        match word {
            [b'0'..=b'9' | b'.', ..] if !word.ends_with(b"Tj") && !word.ends_with(b"TJ") => {
                operands.push(word);
                continue;
            }
            b"g" | b"rg" | b"k" | b"sc" | b"scn" => is_white = is_white_colour(word, &operands),
            b"q" => saved.push(is_white),
            b"Q" => is_white = saved.pop().unwrap_or(false),
            [.., b'T', b'j' | b'J'] if is_white => return true,
            _ => {}
        }
        operands.clear();
    }
    false
}

fn is_white_colour(operator: &[u8], operands: &[&[u8]]) -> bool {
    let number = |word| str::from_utf8(word).ok()?.parse::<f32>().ok();
    let mut components = operands.iter().map(|word| number(word).unwrap_or(f32::NAN));
    match (operator, operands.len()) {
        (b"g", 1) | (_, 3) => components.all(|light| light > 0.95),
        (_, 4) => components.all(|ink| ink < 0.05),
        _ => false,
    }
}
