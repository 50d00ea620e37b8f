//! Owns converted texts, and turns what a read gave into a window of text.

mod conversions;
mod declared;
mod excerpt;
mod ranged;
mod searchable;
mod whole;

use std::sync::Arc;

use encoding_rs::Encoding;
use tokio::sync::Semaphore;

use self::conversions::{Conversions, Trail};
use self::declared::Declared;
pub use self::excerpt::{Excerpt, Part, Piece};
pub use self::searchable::Extract;
use super::error::ReadError;
use super::plugins::{Plugin, Plugins};
use super::reads::{Accept, Ranges, Read, Reads};
use crate::backends::sandbox::Document;
use crate::base::account::Account;
use crate::base::content::{Body, Content};
use crate::base::scheduling::off_thread_if_large;
use crate::model::cache::Cache;
use crate::model::text::{Decoder, MediaType, Window, has_controls};

/// A converter needs room for the document, and for what it makes of it.
const MEMORY_PER_DOCUMENT_BYTE: u64 = 4;
/// How many documents that came in ranges may be in memory at once.
const LARGE_DOCUMENTS: usize = 2;
/// A longer text is read only a window at a time, and is not searched.
const MAX_WHOLE_TEXT: u64 = 64 << 20;

/// The reverse of the [`super::Encoder`].
pub type ContentDecoder = fn(&[u8]) -> Content;

pub struct Texts {
    plugins: Arc<Plugins>,
    reads: Arc<Reads>,
    conversions: Conversions,
    decode: ContentDecoder,
    large_documents: Semaphore,
}

#[derive(Clone, Copy)]
pub struct TextQuery {
    pub window: Window,
    /// Use no converter.
    pub raw: bool,
    /// Overrules what the provider and the operator have declared.
    pub encoding: Option<&'static Encoding>,
}

impl Texts {
    pub fn new(
        plugins: Arc<Plugins>,
        reads: Arc<Reads>,
        cache: Arc<Cache>,
        decode: ContentDecoder,
    ) -> Self {
        Self {
            conversions: Conversions::new(cache),
            large_documents: Semaphore::new(LARGE_DOCUMENTS),
            plugins,
            reads,
            decode,
        }
    }

    pub async fn read(
        &self,
        account: &Arc<Account>,
        uri: &str,
        query: TextQuery,
    ) -> Result<Excerpt, ReadError> {
        let read = self.reads.read(account, uri, Accept::WholeOrRanges).await?;
        let declare = |mime_type: Option<&str>| {
            let declared = self.declare(&read.plugin, mime_type, Some(account));
            Declared {
                converter: declared.converter.filter(|_| !query.raw),
                asked: query.encoding,
                ..declared
            }
        };
        if let Some(ranges) = &read.ranges
            && let declared = declare(ranges.mime_type.as_deref())
            && declared.converter.is_none()
            && declared.text_of(&ranges.head, false).is_some()
        {
            let decoder = Decoder::new(&ranges.head, declared.encoding());
            return ranged::excerpt(ranges, decoder, &query.window).await;
        }
        whole::excerpt(self.parts(&read, declare).await?, &query.window)
    }

    /// With no `account`, any converter will do.
    fn declare(
        &self,
        plugin: &Plugin,
        mime_type: Option<&str>,
        account: Option<&Account>,
    ) -> Declared {
        let (media_type, state) = (MediaType::parse(mime_type), self.plugins.state());
        Declared {
            converter: state.converter_for(&media_type.essence, account).cloned(),
            asked: None,
            configured: plugin.config.encoding(),
            media_type,
        }
    }

    async fn parts(
        &self,
        read: &Read,
        declare: impl Fn(Option<&str>) -> Declared,
    ) -> Result<Vec<Part>, ReadError> {
        let (mut parts, trail) = (Vec::new(), &mut Trail::default());
        if let Some(ranges) = &read.ranges {
            let declared = declare(ranges.mime_type.as_deref());
            parts.push(self.part_from(ranges, declared, trail).await?);
        }
        for encoded in &read.contents {
            let (decode, encoded) = (self.decode, encoded.clone());
            let content = off_thread_if_large(encoded.len(), move || decode(&encoded)).await;
            let declared = declare(content.mime_type.as_deref());
            parts.push(
                self.part(content.uri, content.body, declared, trail)
                    .await?,
            );
        }
        Ok(parts)
    }

    async fn part_from(
        &self,
        ranges: &Ranges,
        declared: Declared,
        trail: &mut Trail,
    ) -> Result<Part, ReadError> {
        let (uri, size) = (ranges.uri().to_owned(), ranges.size);
        let largest = (declared.converter.as_ref()).map_or(MAX_WHOLE_TEXT, |converter| {
            converter.config.limits.memory.get() as u64 / MEMORY_PER_DOCUMENT_BYTE
        });
        let piece = match &declared.converter {
            None if declared.text_of(&ranges.head, false).is_none() => {
                trail.lacked_a_converter |= declared.is_document();
                declared.opaque(size)
            }
            _ if size <= largest => {
                let _turn = self.large_documents.acquire().await;
                let body = Body::Blob(ranges.read_all().await?);
                return self.part(uri, body, declared, trail).await;
            }
            Some(converter) => {
                let cause = format!(
                    "it has {size} bytes, and `limits.memory` under [plugins.{}] is enough for {largest}",
                    converter.id
                );
                Piece::unconverted(&cause, declared.has_source(&ranges.head))
            }
            None => Piece::Unconverted(format!(
                "It has {size} bytes, and the limit is {largest}. `read_resource` reads it in parts."
            )),
        };
        Ok(Part { uri, piece })
    }

    async fn part(
        &self,
        uri: String,
        body: Body,
        declared: Declared,
        trail: &mut Trail,
    ) -> Result<Part, ReadError> {
        let piece = match (&declared.converter, body) {
            (Some(converter), body) => {
                let (bytes, encoding) = match body {
                    Body::Text(text) => (text.into_bytes(), Some(encoding_rs::UTF_8)),
                    // Not the configured one, which would overrule what the document itself says.
                    Body::Blob(bytes) => (bytes, declared.asked.or(declared.media_type.charset)),
                };
                let has_source = declared.has_source(&bytes);
                let document = Document {
                    bytes,
                    media_type: declared.media_type.essence.clone(),
                    charset: encoding.map(|encoding| encoding.name().to_owned()),
                };
                let config = self.plugins.state().config.clone();
                match self
                    .conversions
                    .text(converter, document, &config, trail)
                    .await?
                {
                    Ok(text) => Piece::converted(text, &declared.media_type),
                    Err(cause) => Piece::unconverted(&cause, has_source),
                }
            }
            // UTF-16 without a mark, and ISO-2022-JP, can pass for UTF-8 with a provider.
            (None, Body::Text(text))
                if declared.asked.is_some() && (has_controls(&text) || text.contains('\x1b')) =>
            {
                declared.piece(text.into_bytes())
            }
            (None, Body::Text(text)) => Piece::Text { text, note: None },
            (None, Body::Blob(bytes)) => {
                let is_document = declared.is_document();
                let piece = off_thread_if_large(bytes.len(), move || declared.piece(bytes)).await;
                trail.lacked_a_converter |= is_document && matches!(piece, Piece::Opaque(_));
                piece
            }
        };
        Ok(Part { uri, piece })
    }
}
