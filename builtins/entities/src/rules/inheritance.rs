//! Rules for rows that show in several relations: those of partitions, child tables and views.

use purvey_sdk::Result;

use super::inventory::claims;
use super::served::shows;
use super::{Served, Site};
use crate::database::{Overlap, Relation};
use crate::settings::TypeSettings;

/// The `tableoid` of each descendant whose rows must not be read through `parent`, because that
/// would get around a rule on them.
pub fn withheld_tables(site: &Site, parent: &Served) -> Result<Vec<u32>> {
    let mut withheld = Vec::new();
    for overlap in ruled_overlaps(site, parent.relation)? {
        let other = site.relation(&overlap.table)?;
        if site.denied()?.contains(&overlap.table)
            || other.is_none_or(|other| is_withheld(site, other, parent))
        {
            withheld.extend(overlap.table_oids);
        }
    }
    Ok(withheld)
}

/// Where a table has rows in common with one that is configured or denied.
pub fn ruled_overlaps(site: &Site, relation: &Relation) -> Result<Vec<Overlap>> {
    if !site.database.table(relation)?.has_children {
        return Ok(Vec::new());
    }
    let configured = (site.relations()?.iter())
        .filter(|other| claims(&site.settings, other).next().is_some())
        .map(|other| &other.id);
    let ruled: Vec<_> = configured.chain(site.denied()?).collect();
    site.database.overlaps(relation, &ruled)
}

/// A configured child table or view is served by its own rules alone, so it must state each one
/// that the tables which have its rows do.
pub fn check_rules_are_restated(site: &Site, served: &Served) -> Result<()> {
    let (own, all) = (served.settings, &site.settings);
    let view = site.database.view(served.relation)?;
    if view.as_ref().is_some_and(|view| view.may_read_more)
        && all.types.values().any(TypeSettings::restricts)
        && own.view.is_none()
        && own.follows.is_none()
    {
        let problem = "it calls a function that may read tables without their rules; give it a \
                       rule, or set `view = \"true\"` to serve all its rows to everyone";
        return Err(served.misconfigured("view", problem));
    }
    let mut sources = served.table.ancestors.clone();
    for id in view.into_iter().flat_map(|view| view.reads) {
        if let Some(read) = site.relation(&id)? {
            let table = site.database.table(read)?;
            if let Some(column) = table.columns.iter().find(|it| all.hides(&it.name))
                && own.hidden.is_none()
                && own.columns.is_none()
            {
                let problem = format!(
                    "it reads {}, whose {} is hidden, and may show that under another name; \
                     set `columns`, or `hidden = []` if it does not",
                    read.name, column.name
                );
                return Err(served.misconfigured("hidden", problem));
            }
            sources.extend_from_slice(&table.ancestors);
            sources.extend(ruled_overlaps(site, read)?.into_iter().map(|it| it.table));
        }
        sources.push(id);
    }
    for id in &sources {
        let source = site.relation(id)?.into_iter();
        for name in source.flat_map(|source| claims(&site.settings, source)) {
            if let Some((setting, waiver)) = unstated(served.settings, site.settings.of(name)) {
                let problem = format!(
                    "it shows rows of {name}, which has `{setting}`; \
                     repeat that here, or set `{waiver}` to serve them to everyone without it"
                );
                return Err(served.misconfigured(setting, problem));
            }
        }
    }
    Ok(())
}

/// An inherited setting on whose matter `own` is silent, and the way to waive it.
fn unstated(own: &TypeSettings, inherited: &TypeSettings) -> Option<(&'static str, &'static str)> {
    if own.roles.is_none() && !inherited.roles().is_empty() {
        Some(("roles", "roles = []"))
    } else if own.hidden.is_none() && own.columns.is_none() && inherited.restricts_columns() {
        let setting = if inherited.columns.is_some() {
            "columns"
        } else {
            "hidden"
        };
        Some((setting, "hidden = []"))
    } else if own.view.is_none() && own.follows.is_none() && inherited.restricts_rows() {
        let setting = if inherited.view.is_some() {
            "view"
        } else {
            "follows"
        };
        Some((setting, r#"view = "true""#))
    } else {
        None
    }
}

/// One type of the table is enough to show its rows, as it is when they are read directly.
fn is_withheld(site: &Site, table: &Relation, parent: &Served) -> bool {
    let types: Vec<_> = claims(&site.settings, table).collect();
    let shows = |name: &&str| obeys(parent, site.settings.of(name)) && site.admits(name);
    !(types.is_empty() || types.iter().any(shows))
}

/// Whether `parent` keeps back every row and column that these settings do.
fn obeys(parent: &Served, rules: &TypeSettings) -> bool {
    (rules.view.is_none() || rules.view == parent.settings.view)
        && (rules.follows().iter()).all(|follow| parent.settings.follows().contains(follow))
        && (parent.columns.iter()).all(|column| shows(rules, column, parent.dialect))
}
