//! `search`.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ToolOutput, text_block};
use crate::base::text::{Printable, clipped};
use crate::frontends::mcp::exchange::Exchange;
use crate::service::{Found, Hit, SearchRequest};

const DEFAULT_HITS: usize = 10;
const MAX_HITS: usize = 50;
const MAX_TITLE_BYTES: usize = 200;

#[derive(Deserialize)]
pub struct Arguments {
    query: String,
    within: Option<String>,
    exact: Option<bool>,
    limit: Option<usize>,
    cursor: Option<String>,
}

pub fn definition() -> Value {
    json!({
        "name": "search",
        "title": "Search inside resources",
        "description": "Finds listed resources by what they say or are called, documents included. \
            Gives the best first, each with its URI and its best lines. Pass a line's number \
            to `read_resource` as `line` to read on from there.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": { "type": "string", "description": "Words, of which any may occur, in any case or form. A \"phrase in quotes\" must occur. There are no other operators." },
                "within": { "type": "string", "description": "Keep to URIs that start with this. A whole URI gives more lines of that resource." },
                "exact": { "type": "boolean", "default": false, "description": "Take `query` as a regular expression, as ripgrep does, and find every matching line. Case matters unless it starts with (?i)." },
                "limit": { "type": "integer", "minimum": 1, "maximum": MAX_HITS, "default": DEFAULT_HITS, "description": "Resources on a page." },
                "cursor": { "type": "string", "description": "From the end of the previous page, to get the next. Keep the other arguments the same." },
            },
            "required": ["query"],
        },
    })
}

impl Exchange<'_> {
    pub(super) async fn search_tool(&self, arguments: Arguments) -> ToolOutput {
        let limit = arguments.limit.filter(|limit| *limit != 0);
        let request = SearchRequest {
            query: arguments.query,
            within: arguments.within,
            is_exact: arguments.exact.unwrap_or(false),
            limit: limit.unwrap_or(DEFAULT_HITS).min(MAX_HITS),
            cursor: arguments.cursor,
            is_thorough: false,
        };
        let found = self.service.search(self.account, request.clone()).await;
        let found = found.map_err(|error| error.to_string())?;
        Ok(vec![text_block(in_words(&found, &request))])
    }
}

/// A hit's lines start with a number, so no text can pass for a URI or for a note.
fn in_words(found: &Found, request: &SearchRequest) -> String {
    let mut reply: String = found
        .hits
        .iter()
        .map(|hit| hit_in_words(hit) + "\n")
        .collect();
    let is_cut = found
        .hits
        .iter()
        .any(|hit| hit.more_lines > 0 && Some(&hit.uri) != request.within.as_ref());
    let advice = match (found.hits.is_empty(), &found.next_cursor, &request.cursor) {
        (false, ..) => {
            is_cut.then_some("To see all of a resource's lines, give its URI as `within`.")
        }
        (true, Some(_), _) => Some("Nothing found so far."),
        (true, None, Some(_)) => Some("Nothing more."),
        (true, None, None) if request.is_exact => Some(
            "No line matches. Case matters unless the pattern starts with (?i), and signs such as ( [ . need a backslash.",
        ),
        (true, None, None) if request.query.contains('"') => {
            Some("Nothing found. Try without the quotes.")
        }
        (true, None, None) => {
            Some("Nothing found. Try other words, or `exact` for a part of a word.")
        }
    };
    let onward = (found.next_cursor.as_ref())
        .map(|cursor| format!("For more, call again with cursor \"{cursor}\"."));
    let notes = found.notes.iter().map(String::as_str);
    for note in advice.into_iter().chain(notes).chain(onward.as_deref()) {
        writeln!(reply, "[{}]", Printable(note)).ok();
    }
    reply.trim_end().to_owned()
}

fn hit_in_words(hit: &Hit) -> String {
    let mut text = Printable(&hit.uri).to_string();
    if let Some(title) = &hit.title {
        write!(text, " | {}", Printable(clipped(title, MAX_TITLE_BYTES))).ok();
    }
    for line in &hit.lines {
        let offset = line.offset.map(|offset| format!(", offset {offset}"));
        write!(
            text,
            "\n{}{}: {}",
            line.number,
            offset.unwrap_or_default(),
            Printable(&line.text)
        )
        .ok();
    }
    if hit.more_lines > 0 {
        write!(text, "\n[and {} more]", hit.more_lines).ok();
    }
    text + "\n"
}
