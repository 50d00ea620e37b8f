//! Owns callers' own catalogs, and answers lists and completion.

mod complete;
mod cursor;
mod filter;
mod hints;
mod pages;
mod tools;

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;

pub use complete::{CompleteError, Completion};
pub use cursor::BadCursor;
use cursor::Pauses;
pub use filter::NameFilter;
pub use pages::{Item, ListQuery, Page};
pub use tools::OfferedTool;

use super::changes::Changes;
use super::plugins::{Listing, Plugin, Plugins, Running, State};
use super::rate::RateLimit;
use crate::base::account::Account;
use crate::model::cache::{Cache, Kind, Leader, Lookup};

pub struct Lists {
    plugins: Arc<Plugins>,
    cache: Arc<Cache>,
    changes: Changes,
    pauses: Pauses,
    completions: RateLimit,
}

/// One plugin's catalog as one caller sees it.
pub struct View {
    pub index: usize,
    pub listing: Arc<Listing>,
    pub generation: u64,
    /// Whether it was made for this caller, and is not the one that routes come from.
    pub is_personal: bool,
}

/// The cache's kind for catalogs that asked about the account.
struct PersonalCatalog;

impl Lists {
    pub fn new(plugins: Arc<Plugins>, cache: Arc<Cache>, changes: Changes) -> Self {
        Self {
            plugins,
            cache,
            changes,
            pauses: Pauses::default(),
            completions: RateLimit::new(complete::RATE),
        }
    }

    /// The catalogs that `account` may see, in order. One that fails is left out.
    pub async fn views(&self, state: &State, account: &Arc<Account>) -> Vec<View> {
        let views =
            (state.open_to(account)).map(|(index, running)| self.view(index, running, account));
        let views = join_all(views.collect::<Vec<_>>()).await;
        views.into_iter().flatten().collect()
    }

    async fn view(&self, index: usize, running: &Running, account: &Arc<Account>) -> Option<View> {
        let is_personal = !running.listing.inputs.shared_with(account);
        let listing = match is_personal {
            true => self.personal_listing(&running.plugin, account).await?,
            false => running.listing.clone(),
        };
        Some(View {
            index,
            listing,
            generation: running.plugin.generation,
            is_personal,
        })
    }

    async fn personal_listing(
        &self,
        plugin: &Plugin,
        account: &Arc<Account>,
    ) -> Option<Arc<Listing>> {
        let (cache, generation) = (&self.cache, plugin.generation);
        let stored = cache.look_up::<PersonalCatalog>(generation, &(), account, Duration::ZERO);
        let leader = match stored.await {
            Lookup::Fresh(entry) | Lookup::Stale(entry, _) => return Some(entry.value.clone()),
            Lookup::Miss(leader) => leader,
        };
        let made = Box::pin(plugin.listing(account)).await.map(Arc::new);
        match &made {
            Ok(listing) => {
                let (listing, inputs) = (listing.clone(), listing.inputs.clone());
                cache.store::<PersonalCatalog>(generation, &(), listing, inputs, leader.as_ref());
            }
            Err(error) => {
                (plugin.log()).outcome(&format!("no list for {}: {error:#}", account.label()))
            }
        }
        leader.into_iter().for_each(Leader::finish);
        made.ok()
    }
}

impl Kind for PersonalCatalog {
    type Key = ();
    type Value = Arc<Listing>;

    fn weight((): &(), listing: &Arc<Listing>) -> usize {
        listing.catalog.weight()
    }
}
