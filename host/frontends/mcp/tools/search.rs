//! `search`.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ToolOutput, text_block};
use crate::base::text::{Printable, clipped};
use crate::frontends::mcp::exchange::Exchange;
use crate::model::routing::HostTool;
use crate::service::{Found, Hit, SearchRequest};

const DEFAULT_HITS: usize = 10;
const MAX_HITS: usize = 50;
const MAX_TITLE_BYTES: usize = 200;

#[derive(Deserialize)]
pub struct Arguments {
    query: String,
    within: Option<String>,
    exact: Option<bool>,
    limit: Option<i64>,
    cursor: Option<String>,
}

pub fn definition() -> Value {
    json!({
        "name": HostTool::Search.name(),
        "title": "Search inside resources",
        "description": "Finds listed resources by what they say or are called, documents included. \
            Gives the best first, each with its URI and its best lines. To see more, give \
            `read_resource` a `line` some way before the hit, and a number of `lines`.",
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
        let limit = arguments.limit.filter(|limit| *limit > 0);
        let request = SearchRequest {
            query: arguments.query,
            within: arguments.within,
            is_exact: arguments.exact.unwrap_or(false),
            limit: limit.map_or(DEFAULT_HITS, |limit| MAX_HITS.min(limit as usize)),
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
    let advice = advice(found, request);
    let onward = (found.next_cursor.as_ref())
        .map(|cursor| format!("For more, call again with cursor \"{cursor}\"."));
    let notes = found.notes.iter().map(String::as_str);
    for note in advice.into_iter().chain(notes).chain(onward.as_deref()) {
        writeln!(reply, "[{}]", Printable(note)).ok();
    }
    reply.trim_end().to_owned()
}

fn advice(found: &Found, request: &SearchRequest) -> Option<&'static str> {
    let (query, is_exact) = (&request.query, request.is_exact);
    if !found.hits.is_empty() {
        let mut cut = found.hits.iter().filter(|hit| hit.more_lines > 0);
        return match is_exact {
            true => (cut.any(|hit| Some(&hit.uri) != request.within.as_ref()))
                .then_some("To see all of a resource's lines, give its URI as `within`."),
            false => cut
                .next()
                .map(|_| "Those are the best lines. `exact` gives all."),
        };
    }
    Some(match (&found.next_cursor, &request.cursor) {
        _ if found.is_out_of_scope => return None,
        (Some(_), _) => "Nothing found so far.",
        (None, Some(_)) => "Nothing more.",
        _ if is_exact && query.contains(r"\|") => {
            r"No line matches. For alternatives, write a|b and not a\|b."
        }
        _ if is_exact && query.starts_with('"') => {
            "No line matches. With `exact`, quotes are part of the pattern."
        }
        _ if is_exact => {
            "No line matches. Case matters unless the pattern starts with (?i), and signs such as ( [ . need a backslash."
        }
        _ if query.contains('"') => "Nothing found. Try without the quotes.",
        _ => "Nothing found. Try other words, or `exact` for a part of a word.",
    })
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
