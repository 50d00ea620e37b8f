//! `list_resources`.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ToolOutput, text_block};
use crate::base::content::Description;
use crate::base::text::{Printable, clipped};
use crate::frontends::mcp::exchange::Exchange;
use crate::model::routing::HostTool;
use crate::service::{Item, ListQuery, NameFilter};

const DEFAULT_ENTRIES: usize = 100;
const MAX_ENTRIES: usize = 1000;
const MAX_DESCRIPTION_BYTES: usize = 500;
/// Templates come first. A cursor that starts with this is among them; others are base64.
const IN_TEMPLATES: char = '.';
/// The cursor of a page that the last template filled.
const AFTER_TEMPLATES: &str = "resources";

#[derive(Deserialize)]
pub struct Arguments {
    search: Option<String>,
    cursor: Option<String>,
    limit: Option<usize>,
}

pub fn definition() -> Value {
    json!({
        "name": HostTool::List.name(),
        "title": "Find resources",
        "description": "Lists the data that you can read here: URI templates first, then \
            resources with their URIs. A template such as `users://{id}` stands for many \
            resources that are not listed: replace each {variable} to get a URI. Pass a URI \
            to `read_resource`.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "search": { "type": "string", "description": "Keep entries whose URI, name or description has all of these words, in any case. To look inside contents, use the tool `search`." },
                "cursor": { "type": "string", "description": "From the end of the previous page, to get the next. Keep `search` the same." },
                "limit": { "type": "integer", "minimum": 1, "maximum": MAX_ENTRIES, "default": DEFAULT_ENTRIES, "description": "Entries on a page." },
            },
        },
    })
}

impl Exchange<'_> {
    pub(super) async fn list_tool(&self, arguments: Arguments) -> ToolOutput {
        let Arguments {
            search,
            cursor,
            limit,
        } = arguments;
        let search = &NameFilter::new(search.as_deref().unwrap_or_default());
        let mut limit = limit.unwrap_or(DEFAULT_ENTRIES).clamp(1, MAX_ENTRIES);
        let mut cursor = cursor.unwrap_or(IN_TEMPLATES.into());
        let (mut listing, mut next) = (String::new(), None);
        let mut unavailable = BTreeSet::new();

        if let Some(within) = cursor.strip_prefix(IN_TEMPLATES) {
            let page = self.service.list_templates(
                self.account,
                ListQuery {
                    cursor: Some(within),
                    limit,
                    search,
                },
            );
            let page = page.await.map_err(|error| error.to_string())?;
            let entries = page.items.iter().filter_map(Item::template);
            let lines = entries.map(|template| line(&template.uri_template, &template.about, None));
            section(
                &mut listing,
                "Templates (replace each {variable} to get a URI):",
                lines,
            );
            limit -= page.items.len();
            unavailable.extend(page.unavailable);
            next = (page.next_cursor)
                .map(|cursor| format!("{IN_TEMPLATES}{cursor}"))
                .or_else(|| (limit == 0).then(|| AFTER_TEMPLATES.into()));
            cursor = AFTER_TEMPLATES.into();
        }
        if next.is_none() {
            let page = self.service.list_resources(
                self.account,
                ListQuery {
                    cursor: (cursor != AFTER_TEMPLATES).then_some(&cursor),
                    limit,
                    search,
                },
            );
            let page = page.await.map_err(|error| error.to_string())?;
            let entries = page.items.iter().filter_map(Item::resource);
            section(
                &mut listing,
                "Resources:",
                entries.map(|resource| line(&resource.uri, &resource.about, resource.size)),
            );
            next = page.next_cursor;
            unavailable.extend(page.unavailable);
        }
        for plugin in unavailable {
            listing += &format!(
                "The source `{plugin}` is unavailable, so its entries may be missing or out of date.\n"
            );
        }
        match next {
            Some(cursor) => {
                listing += &format!(
                    "There may be more. Call again with cursor \"{cursor}\", or narrow `search`."
                )
            }
            None if listing.is_empty() => {
                listing += "Nothing found. With fewer search words or none, a template may lead to what you want."
            }
            None => {}
        }
        Ok(vec![text_block(listing.trim_end())])
    }
}

fn section(listing: &mut String, heading: &str, lines: impl Iterator<Item = String>) {
    let mut lines = lines.peekable();
    if lines.peek().is_some() {
        listing.extend([heading, "\n"]);
        listing.extend(lines);
        listing.push('\n');
    }
}

/// One line, whatever the provider's text holds, so that no entry can forge another.
fn line(uri: &str, about: &Description, size: Option<u64>) -> String {
    let mut line = format!("- {}", Printable(uri));
    let name = about.title.as_deref().unwrap_or(&about.name);
    let name = Some(name).filter(|name| !uri.ends_with(name));
    let size = size.map(|bytes| format!("{bytes} bytes"));
    for fact in [
        name,
        about.mime_type.as_deref(),
        size.as_deref(),
        about.description.as_deref(),
    ]
    .into_iter()
    .flatten()
    {
        write!(
            line,
            " | {}",
            Printable(clipped(fact, MAX_DESCRIPTION_BYTES))
        )
        .ok();
    }
    line + "\n"
}
