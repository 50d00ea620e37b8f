//! `read_resource`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ToolOutput, text_block};
use crate::base::text::{Printable, clipped};
use crate::frontends::mcp::error::RpcError;
use crate::frontends::mcp::exchange::Exchange;
use crate::frontends::mcp::revision::Revision;
use crate::model::routing::HostTool;
use crate::model::text::{Window, encoding_named};
use crate::service::{Excerpt, Piece, ReadError, TextQuery};

/// About 10,000 tokens, which is below what clients cut off.
const DEFAULT_CHARACTERS: usize = 40_000;
const MAX_CHARACTERS: usize = 1_000_000;
/// A longer one holds a whole argument, which the model need not read again.
pub const MAX_SHOWN_URI_BYTES: usize = 1024;

#[derive(Deserialize)]
pub struct Arguments {
    uri: String,
    line: Option<i64>,
    lines: Option<u64>,
    offset: Option<usize>,
    limit: Option<usize>,
    raw: Option<bool>,
    encoding: Option<String>,
}

pub fn definition() -> Value {
    json!({
        "name": HostTool::Read.name(),
        "title": "Read a resource",
        "description": "Reads one resource by its URI, as text or as an image. A long text \
            comes a part at a time, with a last line that says how to go on.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "uri": { "type": "string", "description": "From `search` or `list_resources`, from another resource, or a template with its variables filled in." },
                "line": { "type": "integer", "description": "The line to start at, from 1. If negative, from the end: -50 gives the last 50 lines." },
                "lines": { "type": "integer", "minimum": 1, "description": "The most lines to return." },
                "offset": { "type": "integer", "minimum": 0, "default": 0, "description": "Characters to skip, from the start of `line` if that is given." },
                "limit": { "type": "integer", "minimum": 1, "maximum": MAX_CHARACTERS, "default": DEFAULT_CHARACTERS, "description": "The most characters of text to return." },
                "raw": { "type": "boolean", "default": false, "description": "Give the source, such as a page's HTML, and not the text made from it." },
                "encoding": { "type": "string", "description": "Only for a text that came back garbled: its encoding, such as `windows-1252`." },
            },
            "required": ["uri"],
        },
    })
}

impl Exchange<'_> {
    pub(super) async fn read_tool(&self, arguments: Arguments) -> ToolOutput {
        let Arguments { uri, .. } = &arguments;
        let excerpt = self
            .service
            .read_text(self.account, uri, arguments.query()?);
        let not_found = "Resource not found. `list_resources` shows what there is.";
        blocks(excerpt.await.map_err(|error| in_words(error, not_found))?)
    }
}

impl Arguments {
    /// Models fill in 0 for what they do not mean to set.
    fn query(&self) -> Result<TextQuery, String> {
        let encoding = self.encoding.as_deref().map(encoding_named).transpose();
        let limit = self.limit.filter(|limit| *limit != 0);
        Ok(TextQuery {
            window: Window {
                line: self.line.filter(|line| *line != 0),
                lines: self.lines.filter(|lines| *lines != 0),
                offset: self.offset.unwrap_or(0),
                limit: limit.unwrap_or(DEFAULT_CHARACTERS).min(MAX_CHARACTERS),
            },
            raw: self.raw.unwrap_or(false),
            encoding: encoding.map_err(|cause| format!("Invalid arguments: encoding: {cause}"))?,
        })
    }
}

/// What a model is told of a read that failed.
pub fn in_words(error: ReadError, not_found: &str) -> String {
    match error {
        ReadError::NotFound => not_found.into(),
        ReadError::Invalid(message) => message,
        ReadError::TimedOut { .. } => "The read timed out and was stopped. Ask for less, such as \
            with a narrower filter or a simpler query, or try again later."
            .into(),
        other => RpcError::of_read(other, "", Revision::ALL[0])
            .message
            .into_owned(),
    }
}

pub fn blocks(excerpt: Excerpt) -> ToolOutput {
    let mut blocks = Vec::new();
    for part in excerpt.parts {
        blocks.extend(excerpt.has_several.then(|| heading(&part.uri)));
        match part.piece {
            Piece::Text { text, .. } if text.is_empty() => {
                blocks.push(note("The resource is empty."))
            }
            Piece::Text { text, note: about } => {
                let about = about.and_then(|about| about.about(&text));
                blocks.push(text_block(text));
                blocks.extend(about.map(note));
            }
            Piece::Image { bytes, mime_type } => {
                blocks.push(json!({ "type": "image", "data": STANDARD.encode(bytes), "mimeType": mime_type }));
            }
            Piece::Unconverted(why) if !excerpt.has_several => return Err(why),
            Piece::Opaque(line) | Piece::Unconverted(line) => blocks.push(note(line)),
        }
    }
    blocks.extend(excerpt.footer.map(note));
    Ok(blocks)
}

fn heading(uri: &str) -> Value {
    let shown = clipped(uri, MAX_SHOWN_URI_BYTES);
    let rest = if shown.len() < uri.len() { "…" } else { "" };
    note(format_args!("{}{rest}", Printable(shown)))
}

fn note(text: impl std::fmt::Display) -> Value {
    text_block(format!("[{text}]"))
}
