//! Keeps one plugin from taking another's URIs unasked.

use std::collections::HashSet;

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

use super::Router;
use crate::model::routing::{CatalogTemplate, Template, Uri};

const MAX_SUGGESTED_PREFIXES: usize = 8;

/// Real pairs take a few kilobytes. A pair that is too intricate to decide overlaps.
const MAX_AUTOMATON_BYTES: usize = 1 << 20;

impl Router {
    /// Why `plugin` cannot join the plugins before it, with the remedy.
    pub(super) fn overlap_refusal(&self, plugin: usize) -> Option<String> {
        let (route, earlier) = self.first_overlap(plugin)?;
        let (id, earlier) = (&self.mounts[plugin].id, &self.mounts[earlier].id);
        let mut prefixes = self.catalog(plugin).prefixes();
        prefixes.truncate(MAX_SUGGESTED_PREFIXES);
        Some(format!(
            "its routes overlap those of `{earlier}` at {route:?}. To give these URIs to `{id}`, \
             add `uris = {prefixes:?}` under [plugins.{id}]; to share them, add it to both"
        ))
    }

    /// A route of `plugin` that an admitted plugin has too. With `uris` there is none,
    /// because the operator has then said who owns what.
    fn first_overlap(&self, plugin: usize) -> Option<(&str, usize)> {
        let is_unconfined = |plugin: &usize| self.mounts[*plugin].prefixes.is_empty();
        let is_admitted = |plugin: &usize| {
            self.mounts[*plugin].catalog.is_some() && self.refusal(*plugin).is_none()
        };
        let rivals = (0..plugin).filter(is_unconfined).filter(is_admitted);
        let mut rivals = rivals.filter(|_| is_unconfined(&plugin));
        let same_listed = || {
            (self.catalog(plugin).resources().map(|listed| &listed.uri))
                .filter(|uri| self.may_serve(plugin, uri))
                .find_map(|uri| Some((uri.as_str(), self.listed.find(uri)?.plugin)))
        };
        rivals.clone().next()?;
        same_listed().or_else(|| {
            rivals.find_map(|rival| {
                let route = self
                    .listed_under_template(plugin, rival)
                    .or_else(|| self.listed_under_template(rival, plugin))
                    .or_else(|| self.overlapping_template(plugin, rival))?;
                Some((route, rival))
            })
        })
    }

    /// A URI that `lister` lists and a template of `other` matches.
    fn listed_under_template(&self, lister: usize, other: usize) -> Option<&str> {
        self.catalog(other).templates.iter().find_map(|entry| {
            (self.catalog(lister).starting_with(entry.template.prefix()))
                .map(|listed| &listed.uri)
                .find(|uri| self.owners(uri).is_empty() && entry.template.variables(uri).is_some())
                .map(Uri::as_str)
        })
    }

    fn overlapping_template(&self, plugin: usize, rival: usize) -> Option<&str> {
        let theirs = &self.catalog(rival).templates;
        let overlaps = |ours: &&CatalogTemplate| {
            theirs
                .iter()
                .any(|other| templates_overlap(&ours.template, &other.template))
                && self.may_offer(plugin, ours)
        };
        let found = self.catalog(plugin).templates.iter().find(overlaps)?;
        Some(&found.offered.uri_template)
    }
}

fn templates_overlap(a: &Template, b: &Template) -> bool {
    let may_overlap = a.prefix().starts_with(b.prefix()) || b.prefix().starts_with(a.prefix());
    may_overlap && find_common_match(a, b).unwrap_or(true)
}

/// Walks the automaton of both patterns in search of a state in which both match.
fn find_common_match(a: &Template, b: &Template) -> Option<bool> {
    let settings = dense::Config::new()
        .match_kind(MatchKind::All)
        .start_kind(StartKind::Anchored)
        .dfa_size_limit(Some(MAX_AUTOMATON_BYTES))
        .determinize_size_limit(Some(MAX_AUTOMATON_BYTES));
    let automaton = dense::Builder::new()
        .syntax(Template::syntax())
        .configure(settings)
        .build_many(&[a.pattern(), b.pattern()])
        .ok()?;
    let anchored = start::Config::new().anchored(Anchored::Yes);
    let mut unvisited = vec![automaton.start_state(&anchored).ok()?];
    let mut seen = HashSet::new();
    while let Some(state) = unvisited.pop() {
        let end = automaton.next_eoi_state(state);
        if automaton.is_match_state(end) && automaton.match_len(end) == 2 {
            return Some(true);
        }
        let next = (b'!'..=b'~').map(|byte| automaton.next_state(state, byte));
        unvisited.extend(next.filter(|state| seen.insert(*state)));
    }
    Some(false)
}
