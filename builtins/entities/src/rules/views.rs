//! How a view that is not configured can be read without getting around a rule.

use purvey_sdk::Result;

use super::inventory::{claims, is_selected};
use super::{Site, inheritance};
use crate::database::{Relation, RelationKind};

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
    if !site.settings.has_rules() {
        return Ok(Passage::Direct);
    }
    // To name a view in `only` is to offer it in place of its tables.
    let mut only = site.settings.only.iter().flatten();
    let is_offered = only.any(|it| !it.contains(['*', '?']) && is_selected(it, relation));
    let mut is_direct = !view.may_read_more;
    for id in &view.reads {
        is_direct = is_direct
            && match site.relation(id)? {
                Some(source) => (is_offered || is_served(site, source)?) && is_open(site, source)?,
                None => false,
            };
    }
    Ok(match view.definition {
        _ if is_direct => Passage::Direct,
        Some(definition) => Passage::Rewritten(definition),
        None => Passage::Closed,
    })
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
