//! Completion of template variables.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Instant;

use indexmap::IndexSet;
use tokio::task::coop::consume_budget;

use super::pages::TIME_BUDGET;
use super::{Lists, View};
use crate::base::account::Account;
use crate::base::content::Variable;
use crate::model::routing::{CatalogTemplate, Listed, MAX_PATH_BYTES, Uri};
use crate::service::error::ReadError;
use crate::service::plugins::State;

/// Requests a second for each account, far above anyone's typing.
pub const RATE: NonZeroU32 = NonZeroU32::new(100).unwrap();
/// The protocol's limit.
const MAX_VALUES: usize = 100;

#[derive(Debug, Default)]
pub struct Completion {
    pub values: IndexSet<String>,
    pub has_more: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum CompleteError {
    #[error("there is no such template; `resources/templates/list` has them")]
    UnknownTemplate,
    #[error("too many completion requests; the limit is {RATE} a second")]
    RateLimited,
    #[error(transparent)]
    Provider(#[from] ReadError),
}

/// A value, with the URI that the caller must have access to for seeing it.
type Candidate = (String, Option<Uri>);

impl Lists {
    pub async fn complete(
        &self,
        account: &Arc<Account>,
        uri_template: &str,
        partial: &Variable,
        known: &[Variable],
    ) -> Result<Completion, CompleteError> {
        if !self.completions.admits(account) {
            return Err(CompleteError::RateLimited);
        }
        let state = self.plugins.opened().await;
        let views = self.views(&state, account).await;
        let unknown = || {
            let start = Uri::parse(uri_template.split('{').next().unwrap_or_default());
            match start.map(|start| state.why_unrouted(&start, account)) {
                Ok(outage @ ReadError::Unavailable { .. }) => outage.into(),
                _ => CompleteError::UnknownTemplate,
            }
        };
        let (view, entry) =
            find_template(&state, &views, uri_template, account).ok_or_else(unknown)?;
        let is_of_template = |given: &Variable| {
            given.value.len() <= MAX_PATH_BYTES
                && entry
                    .template
                    .variable_names()
                    .any(|name| name == given.name)
        };
        let (true, Some(running)) = (is_of_template(partial), state.serving(view.index)) else {
            return Ok(Completion::default());
        };
        // Forms send their empty fields too.
        let is_known = |given: &&Variable| {
            is_of_template(given) && given.name != partial.name && !given.value.is_empty()
        };
        let known: Vec<_> = known.iter().filter(is_known).cloned().collect();

        let plugin = &running.plugin;
        Ok(
            match plugin
                .complete(&entry.offered.about.name, partial, &known, account)
                .await
            {
                Some(Ok(values)) => {
                    let candidates = values
                        .into_iter()
                        .map(|value| suggested(entry, partial, &known, value));
                    accessible(&state, view, account, candidates).await
                }
                Some(Err(failure)) => {
                    plugin.log().outcome(&format!("in `complete`: {failure}"));
                    return Err(ReadError::of(&plugin.id, failure).into());
                }
                None => {
                    let typed = partial.value.to_lowercase();
                    let instances = view.listing.catalog.starting_with(entry.template.prefix());
                    let candidates = instances
                        .map(|listed| instance(entry, listed, &partial.name, &typed, &known));
                    accessible(&state, view, account, candidates).await
                }
            },
        )
    }
}

fn find_template<'a>(
    state: &State,
    views: &'a [View],
    uri_template: &str,
    account: &Account,
) -> Option<(&'a View, &'a CatalogTemplate)> {
    views.iter().find_map(|view| {
        let is_it = |entry: &&CatalogTemplate| {
            entry.offered.uri_template == uri_template && state.shows(view.index, entry, account)
        };
        Some((view, view.listing.catalog.templates.iter().find(is_it)?))
    })
}

/// A provider's suggestion is checked if it completes a URI.
fn suggested(
    entry: &CatalogTemplate,
    partial: &Variable,
    known: &[Variable],
    value: String,
) -> Option<Candidate> {
    let mut variables = known.to_vec();
    variables.push(Variable {
        name: partial.name.clone(),
        value: value.clone(),
    });
    let is_given = |name: &str| variables.iter().any(|given| given.name == name);
    let uri = entry
        .template
        .required_names()
        .all(is_given)
        .then(|| Uri::parse(&entry.template.expand(&variables)));
    Some((value, uri.transpose().ok()?))
}

/// The value of variable `name` in a listed URI, if that URI fits what was typed so far.
fn instance(
    entry: &CatalogTemplate,
    listed: &Listed,
    name: &str,
    typed: &str,
    known: &[Variable],
) -> Option<Candidate> {
    if listed
        .resource
        .template
        .as_ref()
        .is_some_and(|declared| *declared != entry.offered.about.name)
    {
        return None;
    }
    let variables = entry.template.variables(&listed.uri)?;
    let agrees = known.iter().all(|given| variables.contains(given));
    let mut values = variables
        .into_iter()
        .filter(|variable| agrees && variable.name == name);
    let fitting = values.find(|variable| variable.value.to_lowercase().starts_with(typed))?;
    Some((fitting.value, Some(listed.uri.clone())))
}

async fn accessible(
    state: &State,
    view: &View,
    account: &Arc<Account>,
    candidates: impl Iterator<Item = Option<Candidate>>,
) -> Completion {
    let deadline = Instant::now() + TIME_BUDGET;
    let mut values = IndexSet::new();
    for candidate in candidates {
        consume_budget().await;
        if Instant::now() > deadline {
            return Completion {
                values,
                has_more: true,
            };
        }
        let Some((value, uri)) = candidate.filter(|(value, _)| !values.contains(value)) else {
            continue;
        };
        if let Some(uri) = uri
            && state
                .check_offered(view.index, &uri, account)
                .await
                .is_err()
        {
            continue;
        }
        if values.len() == MAX_VALUES {
            return Completion {
                values,
                has_more: true,
            };
        }
        values.insert(value);
    }
    Completion {
        values,
        has_more: false,
    }
}
