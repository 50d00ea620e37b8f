//! Lists of resources and of templates, a page at a time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::coop::consume_budget;

use super::cursor::{BadCursor, Cursor};
use super::{Lists, NameFilter, View, hints};
use crate::base::account::Account;
use crate::base::content::{Hints, Resource, ResourceTemplate};
use crate::model::routing::{CatalogTemplate, Listed};
use crate::service::error::ReadError;
use crate::service::plugins::State;

/// A page ends early rather than keep a client waiting on slow access checks.
pub const TIME_BUDGET: Duration = Duration::from_secs(1);

pub struct ListQuery<'a> {
    pub cursor: Option<&'a str>,
    pub limit: usize,
    pub search: &'a NameFilter,
}

pub struct Page {
    pub items: Vec<Item>,
    pub next_cursor: Option<String>,
    pub hints: Hints,
    /// The plugins whose entries are missing or out of date, through a failure.
    pub unavailable: BTreeSet<String>,
}

/// A resource or a template, by which list it is from.
pub struct Item(Offered);

enum Offered {
    Resource(Arc<Listed>),
    Template(Arc<[CatalogTemplate]>, usize),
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

impl Lists {
    pub async fn resources(
        &self,
        account: &Arc<Account>,
        query: ListQuery<'_>,
    ) -> Result<Page, BadCursor> {
        let mut pager = self.pager(account, &query).await?;
        let state = pager.state.clone();
        let deadline = Instant::now() + TIME_BUDGET;
        while let Some(view) = pager.next_view() {
            let catalog = &view.listing.catalog;
            let paused_at = self.pauses.last_checked(&pager.cursor, account);
            let start = paused_at.map_or(pager.cursor.after.clone(), |uri| uri.to_string());
            for listed in catalog.after(&start) {
                consume_budget().await;
                let Resource { uri, about, .. } = &listed.resource;
                if !query.search.matches(uri, about) {
                    continue;
                }
                let began = Instant::now();
                match state.check_offered(view.index, &listed.uri, account).await {
                    // Only an entry that the caller may see decides that there is another page.
                    Ok(_) if !pager.has_room_for(listed.weight()) => return Ok(pager.interrupted()),
                    Ok(_) => {
                        let item = Offered::Resource(listed.clone());
                        pager.push(item, listed.weight(), listed.uri.as_str());
                    }
                    Err(ReadError::Denied { .. } | ReadError::NotFound) => {}
                    Err(error) => {
                        state.log_cause(&error, account, &listed.uri);
                        let slot = &state.slots[view.index];
                        pager.page.unavailable.insert(slot.id.clone());
                        // A plugin that hangs would otherwise cost a page for each of its URIs.
                        if matches!(error, ReadError::Unavailable { .. })
                            || began.elapsed() >= TIME_BUDGET.min(slot.config.limits.timeout().0)
                        {
                            break;
                        }
                    }
                }
                if began > deadline {
                    if pager.cursor.after != listed.uri.as_str() {
                        self.pauses.pause(&mut pager.cursor, account, &listed.uri);
                    }
                    return Ok(pager.interrupted());
                }
            }
        }
        Ok(pager.finished())
    }

    /// Templates have no URI to check, so `roles` alone filters them.
    pub async fn templates(
        &self,
        account: &Arc<Account>,
        query: ListQuery<'_>,
    ) -> Result<Page, BadCursor> {
        let mut pager = self.pager(account, &query).await?;
        while let Some(view) = pager.next_view() {
            let catalog = &view.listing.catalog;
            let state = pager.state.clone();
            let offered = (catalog.templates.iter().enumerate())
                .filter(|(_, entry)| state.shows(view.index, entry, account));
            let mut rest = offered.clone();
            // A template that is gone leaves no place to go on from, so its plugin starts again.
            let is_last_given =
                |entry: &CatalogTemplate| entry.offered.about.name == pager.cursor.after;
            if pager.cursor.after.is_empty() || !rest.any(|(_, entry)| is_last_given(entry)) {
                rest = offered;
            }
            for (position, entry) in rest {
                let ResourceTemplate {
                    uri_template,
                    about,
                } = &entry.offered;
                if !query.search.matches(uri_template, about) {
                    continue;
                }
                if !pager.has_room_for(entry.weight()) {
                    return Ok(pager.interrupted());
                }
                let item = Offered::Template(catalog.templates.clone(), position);
                pager.push(item, entry.weight(), &about.name);
            }
        }
        Ok(pager.finished())
    }

    async fn pager(
        &self,
        account: &Arc<Account>,
        query: &ListQuery<'_>,
    ) -> Result<Pager, BadCursor> {
        // Some clients send an empty cursor for the first page.
        let cursor = query
            .cursor
            .filter(|text| !text.is_empty())
            .map(Cursor::decode)
            .transpose()?;
        let (state, late) = match cursor {
            Some(_) => (self.plugins.opened().await, Vec::new()),
            None => self.plugins.state_for_listing(account).await,
        };
        let mut views = self.views(&state, account).await;
        let hints = hints::of(&state, &views, &self.changes);
        let listed: Vec<_> = views.iter().map(|view| view.index).collect();
        let unavailable = state.unavailable(account, &listed);
        let unavailable = unavailable.into_iter().chain(late).collect();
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
                unavailable,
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

    fn push(&mut self, item: Offered, weight: usize, name: &str) {
        self.page.items.push(Item(item));
        self.items_left -= 1;
        self.bytes_left = self.bytes_left.saturating_sub(weight);
        name.clone_into(&mut self.cursor.after);
        self.cursor.pause = None;
    }

    fn interrupted(mut self) -> Page {
        self.page.next_cursor = Some(self.cursor.encode());
        self.finished()
    }

    fn finished(mut self) -> Page {
        if !self.page.unavailable.is_empty() {
            self.page.hints.ttl_ms = 0;
        }
        self.page
    }
}

impl Item {
    pub fn resource(&self) -> Option<&Resource> {
        match &self.0 {
            Offered::Resource(listed) => Some(&listed.resource),
            Offered::Template(..) => None,
        }
    }

    pub fn template(&self) -> Option<&ResourceTemplate> {
        match &self.0 {
            Offered::Template(templates, position) => Some(&templates[*position].offered),
            Offered::Resource(_) => None,
        }
    }
}
