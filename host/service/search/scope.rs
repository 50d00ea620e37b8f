//! Gathers what one search looks at, and runs its question over that.

use std::sync::Arc;

use futures::future::try_join_all;
use tokio::time::{Instant, timeout_at};

use super::gap::Gaps;
use super::indexes::Indexes;
use super::request::{Found, Limits, Question};
use super::snapshot::Snapshot;
use super::survey::{Source, Survey, overlap};
use super::{Search, exact, ranked};
use crate::base::account::Account;
use crate::service::lists::View;
use crate::service::plugins::State;
use crate::service::texts::Texts;

/// All that a search looks at, as it was when the search began.
pub struct Scope {
    state: Arc<State>,
    indexes: Arc<Indexes>,
    account: Arc<Account>,
    within: String,
    searched: Vec<(View, Snapshot)>,
    /// The ids of plugins that have no index.
    left_out: Vec<String>,
    unavailable: Vec<String>,
}

impl Search {
    pub(super) async fn scope(
        &self,
        account: &Arc<Account>,
        within: String,
        deadline: Instant,
    ) -> anyhow::Result<Scope> {
        let plugins = &self.context.plugins;
        plugins.opened().await;
        timeout_at(deadline, plugins.loaded()).await.ok();
        let (state, late) = plugins.state_for_listing(account).await;
        let (indexes, views) = (
            self.indexes_for(&state),
            self.lists.views(&state, account).await,
        );
        let listed: Vec<_> = views.iter().map(|view| view.index).collect();
        let unavailable = [state.unavailable(account, &listed), late].concat();

        let may_have_some = |view: &View| {
            let catalog = &view.listing.catalog;
            let mut templates = catalog.templates.iter();
            catalog.starting_with(&within).next().is_some()
                || templates.any(|entry| overlap(entry.template.prefix(), &within))
        };
        let (mut left_out, mut searched) = (Vec::new(), Vec::new());
        for view in views {
            match indexes.get(view.index) {
                Some((index, _)) if may_have_some(&view) => {
                    let snapshot = index.caught_up(deadline);
                    searched.push(async move { anyhow::Ok((view, snapshot.await?)) });
                }
                None if offers_any(&state, &view, account, &within).await => {
                    left_out.push(state.slots[view.index].id.clone());
                }
                _ => {}
            }
        }
        let searched = try_join_all(searched).await?;
        Ok(Scope {
            state,
            indexes,
            account: account.clone(),
            within,
            searched,
            left_out,
            unavailable,
        })
    }
}

impl Scope {
    pub async fn answer(
        &self,
        texts: &Texts,
        question: Question,
        limits: &Limits,
    ) -> anyhow::Result<Found> {
        let sources = self.searched.iter().filter_map(|(view, snapshot)| {
            Some(Source {
                position: view.index,
                snapshot,
                audiences: self.indexes.get(view.index)?.1,
                catalog: &view.listing.catalog,
                is_personal: view.is_personal,
            })
        });
        let sources: Vec<_> = sources.collect();
        let mut survey = Survey {
            state: &self.state,
            texts,
            account: &self.account,
            within: &self.within,
            gaps: Gaps::default(),
            templates: Vec::new(),
            has_seen_any: false,
        };
        survey.gaps.unavailable.clone_from(&self.unavailable);
        let mut found = match question {
            Question::Ranked(query, skipped) => {
                ranked::search(&mut survey, &sources, &query, skipped, limits).await?
            }
            Question::Exact(pattern, cursor) => {
                exact::search(&mut survey, &sources, &pattern, cursor, limits).await
            }
        };
        // What is never searched matters once the rest has run out.
        if found.next_cursor.is_none() {
            found.notes.extend(survey.note_on_templates());
            if !self.left_out.is_empty() {
                let ids = self.left_out.join("`, `");
                found.notes.push(format!(
                    "Not searched: `{ids}`. `list_resources` shows what is there."
                ));
            } else if !survey.has_seen_any && !self.within.is_empty() {
                found.is_out_of_scope = true;
                found.notes.push(
                    "No listed URI starts with `within`, which is a prefix and no glob.".into(),
                );
            }
        }
        found.notes.extend(survey.gaps.into_notes());
        Ok(found)
    }
}

/// Whether a list would show `account` anything of the plugin that starts with `within`.
async fn offers_any(state: &State, view: &View, account: &Arc<Account>, within: &str) -> bool {
    let catalog = &view.listing.catalog;
    let mut templates = catalog
        .templates
        .iter()
        .filter(|it| overlap(it.template.prefix(), within));
    if templates.any(|entry| state.shows(view.index, entry, account)) {
        return true;
    }
    for listed in catalog.starting_with(within) {
        if state
            .check_offered(view.index, &listed.uri, account)
            .await
            .is_ok()
        {
            return true;
        }
    }
    false
}
