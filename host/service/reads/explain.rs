//! Why a result is cached as it is, in words for the operator.

use std::time::Duration;

use serde::Serialize;

use super::{Origin, Read, Store};
use crate::base::account::Question;
use crate::model::inputs::{Depth, Inputs, Lifetime};
use crate::service::changes::Changes;

/// A listing can depend on a whole tree.
const MAX_FILES_NAMED: usize = 30;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub plugin: String,
    pub uri: String,
    pub template: Option<String>,
    pub variables: Vec<(String, String)>,
    pub from_cache: bool,
    pub depends_on: Vec<String>,
    pub tags: Vec<String>,
    /// None if it was stored.
    pub not_stored_because: Option<String>,
    pub lives: String,
    pub shared_with: String,
    pub ttl_ms: u32,
    pub cache_scope: &'static str,
    pub private_because: Option<&'static str>,
    /// Whether `search` looks into it, or why not.
    pub indexed: String,
}

impl Explanation {
    pub(super) fn of(read: &Read, indexed: String, store: &Store, changes: &Changes) -> Self {
        let inputs = &read.inputs;
        let variables = read.request.variables.iter();
        Self {
            plugin: read.plugin.id.clone(),
            uri: read.request.uri.clone(),
            template: read.request.template.clone(),
            variables: variables
                .map(|given| (given.name.clone(), given.value.clone()))
                .collect(),
            from_cache: read.origin != Origin::Miss,
            depends_on: dependencies(inputs),
            tags: inputs.tags.iter().map(ToString::to_string).collect(),
            not_stored_because: why_not_stored(read, store, changes),
            lives: lifetime(inputs, changes),
            shared_with: audience(inputs),
            ttl_ms: read.hints.ttl_ms,
            cache_scope: read.hints.scope.name(),
            private_because: read.why_private,
            indexed,
        }
    }
}

pub(super) fn why_not_stored(read: &Read, store: &Store, changes: &Changes) -> Option<String> {
    let size: usize = read.contents.iter().map(bytes::Bytes::len).sum();
    let reason = match read.inputs.lifetime() {
        _ if read.origin != Origin::Miss => return None,
        Lifetime::None(reason) => return Some(reason.to_string()),
        _ if changes.check(&read.inputs).is_known_to_have_changed() => {
            "an input changed, or a tag was invalidated, during the call"
        }
        _ if !store.has_room_for(size) => "it is too large for `cache.memory`",
        _ => read.inputs.instability()?,
    };
    Some(reason.to_owned())
}

fn lifetime(inputs: &Inputs, changes: &Changes) -> String {
    let until = match inputs.files.count() + inputs.dependencies.len() {
        0 => "until a tag or a reload invalidates it",
        _ => "until what it depends on changes, or a tag or a reload invalidates it",
    };
    match inputs.lifetime() {
        Lifetime::None(_) => "for this read only".into(),
        Lifetime::Permanent => until.into(),
        Lifetime::Until(end) => {
            let left = end.saturating_duration_since(changes.clock.now());
            let left = Duration::from_secs(left.as_secs_f64().round() as u64);
            format!("{} more at most, {until}", humantime::format_duration(left))
        }
    }
}

fn dependencies(inputs: &Inputs) -> Vec<String> {
    // What was merely passed through on the way would drown out the rest.
    let mut files: Vec<_> = inputs
        .files
        .iter()
        .filter(|(_, depth)| *depth != Some(Depth::Identity))
        .collect();
    files.sort_by_key(|(path, depth)| (depth.is_none(), *path));
    let unnamed = files
        .len()
        .checked_sub(MAX_FILES_NAMED)
        .filter(|count| *count > 0);
    let files = files
        .iter()
        .take(MAX_FILES_NAMED)
        .map(|(path, depth)| match depth {
            Some(_) => path.display().to_string(),
            None => format!("{} (missing)", path.display()),
        });
    let questions = inputs
        .answers
        .iter()
        .map(|(question, _)| format!("the account's {question}"));
    let unobservables = inputs.unobservables.iter().map(|source| &*source.name);
    let others = (inputs
        .dependencies
        .iter()
        .map(|dependency| dependency.name()))
    .chain(unobservables)
    .chain(inputs.upstream.map(|_| "an upstream HTTP reply"));
    questions
        .chain(others.map(str::to_owned))
        .chain(files)
        .chain(unnamed.map(|count| format!("{count} more paths")))
        .collect()
}

fn audience(inputs: &Inputs) -> String {
    let conditions = inputs
        .answers
        .iter()
        .map(|(question, answer)| match (question, answer) {
            (Question::HasRole(_) | Question::HasScope(_), _) => {
                format!("{question} is {}", answer.is_some())
            }
            (_, Some(value)) => format!("{question} is {value:?}"),
            (_, None) => format!("{question} is none"),
        });
    match conditions.collect::<Vec<_>>().join(" and ") {
        none if none.is_empty() => "every caller who passes the access check".into(),
        all => format!("callers who pass the access check, and for whom {all}"),
    }
}
