//! How a view can be read without getting around a rule.

use purvey_sdk::Result;

use super::inventory::{claims, is_selected};
use super::{Site, inheritance};
use crate::database::{Relation, RelationKind, View};

pub enum Passage {
    /// As it is: no rule bears on anything that it reads.
    Direct,
    /// By running its definition on what the caller may see.
    Rewritten(String),
    Closed,
}

pub fn passage(site: &Site, relation: &Relation) -> Result<Passage> {
    let Some(view) = site.database.view(relation)? else {
        return Ok(Passage::Closed);
    };
    // To name a view in `only` is to offer it in place of its tables.
    let mut only = site.settings.only.iter().flatten();
    let is_offered = only.any(|it| names_exactly(it, relation));
    if !site.settings.has_rules() || reads_only_open_tables(site, &view, is_offered)? {
        return Ok(Passage::Direct);
    }
    Ok(view.definition.map_or(Passage::Closed, Passage::Rewritten))
}

/// Whether a relation is a view whose own conditions may keep back rows that the caller cannot
/// otherwise see. Those conditions are then a rule like any other.
pub fn may_withhold_rows(site: &Site, relation: &Relation) -> Result<bool> {
    Ok(match site.database.view(relation)? {
        Some(view) => view.definition.is_some() && !reads_only_open_tables(site, &view, false)?,
        None => false,
    })
}

pub fn names_exactly(pattern: &str, relation: &Relation) -> bool {
    !pattern.contains(['*', '?']) && is_selected(pattern, relation)
}

fn reads_only_open_tables(site: &Site, view: &View, may_be_unserved: bool) -> Result<bool> {
    let sources = view.reads.iter().map(|id| site.relation(id));
    let Some(sources) = sources.collect::<Result<Option<Vec<_>>>>()? else {
        return Ok(false);
    };
    site.database.prefetch(sources.iter().copied())?;
    for source in sources {
        if !((may_be_unserved || is_served(site, source)?) && is_open(site, source)?) {
            return Ok(false);
        }
    }
    Ok(!view.may_read_more)
}

fn is_served(site: &Site, relation: &Relation) -> Result<bool> {
    Ok(site
        .entries()?
        .any(|(_, entry)| entry.relation.id == relation.id))
}

/// Whether every caller may see all of it.
fn is_open(site: &Site, relation: &Relation) -> Result<bool> {
    let settings = &site.settings;
    let restricts = |name| settings.of(name).restricts() || settings.denies_type(name);
    Ok(relation.kind != RelationKind::Other
        && !site.denied()?.contains(&relation.id)
        && !claims(settings, relation).any(restricts)
        && !(site.database.table(relation)?.columns.iter()).any(|it| settings.hides(&it.name))
        && inheritance::ruled_overlaps(site, relation)?.is_empty())
}
