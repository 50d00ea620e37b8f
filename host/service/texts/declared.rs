//! Whether some bytes are text, an image or neither, given what was declared of them.

use std::sync::{Arc, LazyLock};

use encoding_rs::Encoding;

use super::Piece;
use crate::backends::builtin;
use crate::backends::sandbox::Interface;
use crate::model::text::{Decoder, MediaType, has_controls, image_type};
use crate::service::plugins::Plugin;

/// Enough to tell text from other bytes.
const HEAD_BYTES: usize = 8 << 10;

/// One content, as far as it is known before its bytes are looked at.
pub struct Declared {
    pub media_type: MediaType,
    /// By the caller.
    pub asked: Option<&'static Encoding>,
    /// By the operator, for all of the plugin's bytes.
    pub configured: Option<&'static Encoding>,
    pub converter: Option<Arc<Plugin>>,
}

impl Declared {
    pub fn encoding(&self) -> Option<&'static Encoding> {
        self.asked.or(self.media_type.charset).or(self.configured)
    }

    /// Whether `raw` would give something of use, as it does for a misnamed file.
    pub fn has_source(&self, bytes: &[u8]) -> bool {
        let head = &bytes[..bytes.len().min(HEAD_BYTES)];
        let is_text =
            !head.is_empty() && !head.starts_with(b"%PDF") && self.text_of(head, false).is_some();
        is_text || image_type(bytes).is_some()
    }

    pub fn piece(&self, bytes: Vec<u8>) -> Piece {
        if let Some(mime_type) = image_type(&bytes) {
            return Piece::Image { bytes, mime_type };
        }
        match self.text_of(&bytes, true) {
            Some((text, decoder)) => Piece::decoded(text, &decoder),
            None => self.opaque(bytes.len() as u64),
        }
    }

    /// The text that `bytes` start, if the type says that they are text or they prove to be.
    pub fn text_of(&self, bytes: &[u8], are_all: bool) -> Option<(String, Decoder)> {
        let mut decoder = Decoder::new(bytes, self.encoding());
        let text = decoder.decode(&bytes[decoder.start()..], are_all);
        // A log that was truncated in place starts with NULs. Naming its encoding gets past them.
        let rest = match self.asked {
            Some(_) => text.trim_start_matches('\0'),
            None => &text,
        };
        let is_text = self.media_type.is_textual() || !(decoder.had_errors || has_controls(rest));
        is_text.then_some((text, decoder))
    }

    pub fn opaque(&self, size: u64) -> Piece {
        Piece::opaque(&self.media_type, size, self.is_document())
    }

    pub fn is_document(&self) -> bool {
        static DOCUMENT_TYPES: LazyLock<Vec<String>> = LazyLock::new(|| {
            Interface::read(builtin::DOCUMENTS.bytes).map_or(Vec::new(), |it| it.media_types)
        });
        DOCUMENT_TYPES.contains(&self.media_type.essence)
    }
}
