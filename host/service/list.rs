//! Lists of resources and of templates, a page at a time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use regex::{Regex, RegexBuilder};
use tokio::task::coop::consume_budget;

use super::catalog::View;
use super::cursor::{BadCursor, Cursor};
use super::read::log_cause;
use super::{ReadError, Service, State};
use crate::account::Account;
use crate::content::{Description, Hints, Resource, ResourceTemplate};
use crate::routing::Catalog;
use crate::text::clipped;

/// A page ends early rather than keep a client waiting on slow access checks.
pub const TIME_BUDGET: Duration = Duration::from_secs(1);
const MAX_SEARCH_BYTES: usize = 512;

pub struct ListQuery<'a> {
    pub cursor: Option<&'a str>,
    pub limit: usize,
    pub search: &'a Search,
}

/// Words that must all appear, in any case, in a URI, name, title or description.
#[derive(Default)]
pub struct Search(Vec<Regex>);

pub struct Page {
    pub items: Vec<Item>,
    pub next_cursor: Option<String>,
    pub hints: Hints,
}

/// A resource or a template, by which list it is from.
pub struct Item {
    catalog: Arc<Catalog>,
    position: usize,
}

/// A page being filled.
struct Pager {
    state: Arc<State>,
    /// The catalogs from the cursor's on.
    views: std::vec::IntoIter<View>,
    cursor: Cursor,
    page: Page,
    items_left: usize,
    bytes_left: usize,
}

impl Service {
    pub async fn list_resources(
        self: &Arc<Self>,
        account: &Arc<Account>,
        query: ListQuery<'_>,
    ) -> Result<Page, BadCursor> {
        let mut pager = self.pager(account, &query).await?;
        let state = pager.state.clone();
        let deadline = Instant::now() + TIME_BUDGET;
        while let Some(view) = pager.next_view() {
            let catalog = &view.listing.catalog;
            let resume = catalog
                .resources
                .partition_point(|listed| listed.uri.as_str() <= &*pager.cursor.after);
            for (position, listed) in catalog
                .resources
                .iter()
                .enumerate()
                .skip(resume.saturating_add(pager.cursor.passed))
            {
                let began = Instant::now();
                if began > deadline || !pager.has_room_for(listed.weight()) {
                    return Ok(pager.interrupted());
                }
                consume_budget().await;
                pager.cursor.passed += 1;
                if !query
                    .search
                    .matches(&listed.resource.uri, &listed.resource.about)
                {
                    continue;
                }
                match state.check_offered(view.index, &listed.uri, account).await {
                    Ok(_) => {
                        pager.push(catalog, position, listed.weight());
                        listed.uri.as_str().clone_into(&mut pager.cursor.after);
                        pager.cursor.passed = 0;
                    }
                    Err(ReadError::Denied { .. } | ReadError::NotFound) => {}
                    Err(error) => {
                        log_cause(&state, &error, account, &listed.uri);
                        // A plugin that hangs would otherwise cost a page for each of its URIs.
                        if began.elapsed()
                            >= TIME_BUDGET.min(state.slots[view.index].config.limits.timeout.0)
                        {
                            break;
                        }
                    }
                }
            }
        }
        Ok(pager.page)
    }

    /// Templates have no URI to check, so `roles` alone filters them.
    pub async fn list_templates(
        self: &Arc<Self>,
        account: &Arc<Account>,
        query: ListQuery<'_>,
    ) -> Result<Page, BadCursor> {
        let mut pager = self.pager(account, &query).await?;
        while let Some(view) = pager.next_view() {
            let catalog = &view.listing.catalog;
            for (position, entry) in catalog
                .templates
                .iter()
                .enumerate()
                .skip(pager.cursor.passed)
            {
                if !pager.has_room_for(entry.weight()) {
                    return Ok(pager.interrupted());
                }
                pager.cursor.passed += 1;
                if query
                    .search
                    .matches(&entry.offered.uri_template, &entry.offered.about)
                    && pager.state.router.may_offer(view.index, entry)
                {
                    pager.push(catalog, position, entry.weight());
                }
            }
        }
        Ok(pager.page)
    }

    async fn pager(
        self: &Arc<Self>,
        account: &Arc<Account>,
        query: &ListQuery<'_>,
    ) -> Result<Pager, BadCursor> {
        // Some clients send an empty cursor for the first page.
        let cursor = query
            .cursor
            .filter(|text| !text.is_empty())
            .map(Cursor::decode)
            .transpose()?;
        let state = match cursor {
            Some(_) => self.state_when(|state| state.is_open).await,
            None => self.state_for_listing(account).await,
        };
        let mut views = self.views(&state, account).await;
        let hints = self.list_hints(&state, &views);
        if let Some(cursor) = &cursor {
            let index = state
                .position(&cursor.plugin)
                .filter(|index| state.slots[*index].admits(account));
            let first = index.ok_or(BadCursor)?;
            views.retain(|view| view.index >= first);
        }
        Ok(Pager {
            views: views.into_iter(),
            cursor: cursor.unwrap_or_default(),
            page: Page {
                items: Vec::new(),
                next_cursor: None,
                hints,
            },
            items_left: query.limit.max(1),
            // Weights are estimates, and escaping can add to them.
            bytes_left: state.config.server.max_reply.get() / 2,
            state,
        })
    }
}

impl Pager {
    /// Moves on to the next catalog, and the cursor with it.
    fn next_view(&mut self) -> Option<View> {
        let view = self.views.next()?;
        let id = &self.state.slots[view.index].id;
        if self.cursor.plugin != *id {
            self.cursor = Cursor {
                plugin: id.clone(),
                ..Cursor::default()
            };
        }
        Some(view)
    }

    fn has_room_for(&self, weight: usize) -> bool {
        self.page.items.is_empty() || (self.items_left > 0 && weight <= self.bytes_left)
    }

    fn push(&mut self, catalog: &Arc<Catalog>, position: usize, weight: usize) {
        self.page.items.push(Item {
            catalog: catalog.clone(),
            position,
        });
        self.items_left -= 1;
        self.bytes_left = self.bytes_left.saturating_sub(weight);
    }

    fn interrupted(self) -> Page {
        Page {
            next_cursor: Some(self.cursor.encode()),
            ..self.page
        }
    }
}

impl Item {
    pub fn resource(&self) -> &Resource {
        &self.catalog.resources[self.position].resource
    }

    pub fn template(&self) -> &ResourceTemplate {
        &self.catalog.templates[self.position].offered
    }
}

impl Search {
    pub fn new(text: &str) -> Self {
        let word = |word| {
            RegexBuilder::new(&regex::escape(word))
                .case_insensitive(true)
                .build()
        };
        Self(
            clipped(text, MAX_SEARCH_BYTES)
                .split_whitespace()
                .flat_map(word)
                .collect(),
        )
    }

    fn matches(&self, uri: &str, about: &Description) -> bool {
        let texts = [
            Some(uri),
            Some(&about.name),
            about.title.as_deref(),
            about.description.as_deref(),
        ];
        self.0
            .iter()
            .all(|word| texts.iter().flatten().any(|text| word.is_match(text)))
    }
}
