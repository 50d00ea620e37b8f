//! Follows one caller's lists.

use std::future::pending;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::timeout;

use super::Subscriptions;
use super::inbox::{Event, Inbox};
use crate::base::account::Account;
use crate::base::content::ResourceTemplate;
use crate::model::routing::Difference;
use crate::service::changes::{CATALOG_REFRESH, Changes, InputWatch, RETRY_DELAY};
use crate::service::error::ReadError;
use crate::service::lists::{OfferedTool, View};
use crate::service::plugins::State;

/// Which of a caller's lists they want to hear about.
#[derive(Clone, Copy)]
pub struct Followed {
    pub resources: bool,
    pub tools: bool,
}

impl Followed {
    pub const ALL: Self = Self {
        resources: true,
        tools: true,
    };
}

/// The catalogs of one caller at one moment.
struct Catalogs {
    state: Arc<State>,
    views: Vec<View>,
}

/// Takes a first look, and returns the work of following from there.
pub async fn follow(
    all: Arc<Subscriptions>,
    inbox: Arc<Inbox>,
    mut account: Arc<Account>,
    followed: Followed,
) -> impl Future<Output = ()> {
    let mut published = all.plugins.subscribe();
    let mut seen = Catalogs::current(&all, &account).await;
    async move {
        loop {
            tokio::select! {
                () = seen.until_a_personal_one_is_stale(&all.changes) => {}
                _ = published.changed() => {}
            }
            let Some(caller) = inbox.caller(&all.plugins).await else {
                timeout(RETRY_DELAY, published.changed()).await.ok();
                continue;
            };
            let catalogs = Catalogs::current(&all, &caller.account).await;
            // Claims such as the expiry differ in every new token, and decide no list.
            let is_same_caller = (&caller.account.roles, &caller.account.scopes)
                == (&account.roles, &account.scopes);
            if followed.resources
                && (!is_same_caller || !catalogs.look_like(&seen, &caller.account).await)
            {
                inbox.push(Event::ListChanged);
            }
            if followed.tools && catalogs.tools(&caller.account) != seen.tools(&account) {
                inbox.push(Event::ToolsChanged);
            }
            (seen, account) = (catalogs, caller.account);
        }
    }
}

impl Catalogs {
    async fn current(all: &Subscriptions, account: &Arc<Account>) -> Self {
        let state = all.plugins.opened().await;
        let views = all.lists.views(&state, account).await;
        Self { state, views }
    }

    /// The anonymous catalogs are watched by their plugins, which publish their changes.
    async fn until_a_personal_one_is_stale(&self, changes: &Changes) {
        let mut waits = FuturesUnordered::new();
        for view in self.views.iter().filter(|view| view.is_personal) {
            let inputs = &view.listing.inputs;
            let due = changes.due(inputs, Some(CATALOG_REFRESH));
            waits.push(async move {
                InputWatch::default()
                    .until_stale(changes, inputs, due)
                    .await
            });
        }
        if waits.next().await.is_none() {
            pending().await
        }
    }

    /// None while the server has no tools at all.
    fn tools(&self, account: &Account) -> Option<Vec<OfferedTool>> {
        (self.state.config.server.tools)
            .then(|| OfferedTool::all(&self.state, &self.views, account))
    }

    /// Whether `account` would notice no difference. What is withheld from them makes none.
    async fn look_like(&self, before: &Self, account: &Arc<Account>) -> bool {
        let generations = |all: &Self| Vec::from_iter(all.views.iter().map(|view| view.generation));
        if generations(self) != generations(before) {
            return false;
        }
        for (now, then) in self.views.iter().zip(&before.views) {
            let (new, old) = (&now.listing.catalog, &then.listing.catalog);
            if Arc::ptr_eq(new, old) {
                continue;
            }
            if !templates(now, account).eq(templates(then, account)) {
                return false;
            }
            for Difference { old, new, .. } in new.differences(old) {
                let is_noticed = match (old, new) {
                    (Some(old), Some(new)) if !new.is_described_unlike(old) => false,
                    (_, Some(new)) => !matches!(
                        self.state.check_offered(now.index, &new.uri, account).await,
                        Err(ReadError::Denied { .. } | ReadError::NotFound)
                    ),
                    // A provider may deny an entry just because it is gone.
                    (Some(old), None) => {
                        !(before.state.always_denies(then.index, &old.uri, account)).await
                    }
                    (None, None) => false,
                };
                if is_noticed {
                    return false;
                }
            }
        }
        true
    }
}

fn templates<'a>(view: &'a View, account: &Account) -> impl Iterator<Item = &'a ResourceTemplate> {
    (view.listing.catalog.templates.iter())
        .filter(|entry| account.has_any_of(entry.roles()))
        .map(|entry| &entry.offered)
}
