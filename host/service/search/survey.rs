//! Goes through what one caller may see of an index, and notes what the search must leave out.

use std::sync::Arc;

use super::audience::{Audience, Audiences};
use super::gap::{Gap, Gaps};
use super::reading::is_folder;
use super::snapshot::{Entry, Snapshot};
use crate::base::account::Account;
use crate::base::text::{Printable, clipped};
use crate::model::routing::{Catalog, Listed};
use crate::service::error::ReadError;
use crate::service::plugins::State;
use crate::service::texts::Texts;

const MAX_TEMPLATES_NAMED: usize = 3;
const MAX_TEMPLATE_BYTES: usize = 120;

/// One plugin's part in a search.
pub struct Source<'a> {
    pub position: usize,
    pub snapshot: &'a Snapshot,
    pub audiences: &'a Audiences,
    /// As the caller sees it.
    pub catalog: &'a Catalog,
    pub is_personal: bool,
}

/// One caller's search, as far as it is the same for both kinds of query.
pub struct Survey<'a> {
    pub state: &'a State,
    pub texts: &'a Texts,
    pub account: &'a Arc<Account>,
    pub within: &'a str,
    pub gaps: Gaps,
    /// Those that stand for resources of which none is listed.
    pub templates: Vec<String>,
    pub has_seen_any: bool,
}

impl<'a> Survey<'a> {
    /// Visits each resource that the caller may read. If checks are slow, only those that `matches`.
    pub async fn visit(
        &mut self,
        source: &Source<'a>,
        matches: impl Fn(&Entry) -> bool,
        mut visit: impl FnMut(&'a Entry),
    ) {
        let mut audience: Audience<'_> =
            source
                .audiences
                .of(self.account, self.state, source.position);
        let mut has_instances = vec![false; source.catalog.templates.len()];
        for entry in source.snapshot.within(self.within) {
            if audience.may_read(entry, &matches).await {
                self.has_seen_any = true;
                source
                    .snapshot
                    .gap_of(entry)
                    .inspect(|gap| self.gaps.add(gap, &entry.listed.resource.uri));
                if let Some(seen) = entry
                    .template
                    .and_then(|it| has_instances.get_mut(it as usize))
                {
                    *seen = true;
                }
                visit(entry);
            }
        }
        if audience.has_failed {
            (self.gaps.unavailable).push(self.state.slots[source.position].id.clone());
        }
        if source.is_personal {
            self.note_personal_entries(source).await;
        }
        for (entry, has_instances) in source.catalog.templates.iter().zip(has_instances) {
            // A listed folder that is empty has no instances either, but nothing is missed in it.
            let is_listed_folder = source
                .catalog
                .find(entry.template.prefix())
                .is_some_and(|it| is_folder(it));
            if !has_instances
                && !is_listed_folder
                && overlap(entry.template.prefix(), self.within)
                && self.state.shows(source.position, entry, self.account)
            {
                self.templates.push(entry.offered.uri_template.clone());
            }
        }
    }

    /// The resource's text, by an ordinary read as the caller.
    pub async fn read(&mut self, listed: &Listed) -> Option<String> {
        let uri = &listed.resource.uri;
        let read = self.texts.whole(self.account, uri).await;
        read.inspect_err(|error| match error {
            ReadError::NotFound | ReadError::Denied { .. } => {}
            _ => self.gaps.add(&Gap::Failed, uri),
        })
        .ok()
    }

    pub fn note_on_templates(&self) -> Option<String> {
        let named = self.templates.iter().take(MAX_TEMPLATES_NAMED);
        let named: Vec<_> =
            (named.map(|it| Printable(clipped(it, MAX_TEMPLATE_BYTES)).to_string())).collect();
        (!named.is_empty()).then(|| {
            format!(
                "Only listed resources are searched, not all that templates lead to, such as {}.",
                named.join(" and ")
            )
        })
    }

    /// The index has only what is listed for an anonymous caller.
    async fn note_personal_entries(&mut self, source: &Source<'_>) {
        for listed in source.catalog.starting_with(self.within) {
            if !source.snapshot.entries.contains_key(listed.uri.as_str())
                && (self
                    .state
                    .check_offered(source.position, &listed.uri, self.account)
                    .await)
                    .is_ok()
            {
                self.has_seen_any = true;
                self.gaps.add(&Gap::Personal, &listed.resource.uri);
            }
        }
    }
}

/// Whether some URI could start with both.
pub fn overlap(one: &str, other: &str) -> bool {
    one.starts_with(other) || other.starts_with(one)
}
