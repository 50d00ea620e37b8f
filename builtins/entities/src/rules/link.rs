//! Which table and columns an entry of `follows` means.

use purvey_sdk::Result;

use super::{Served, Site};
use crate::database::{ForeignKey, Relation};
use crate::settings::Follow;

/// A row is visible with one of `target` that has the same values.
pub struct Link<'a> {
    pub columns: Vec<String>,
    pub target: &'a Relation,
    pub target_columns: Vec<String>,
}

pub fn link<'a>(site: &'a Site, served: &Served, follow: &Follow) -> Result<Link<'a>> {
    let link = match follow {
        Follow::PrimaryKeyOf { column, table } => to_primary_key(site, served, column, table)?,
        Follow::ForeignKey(name) => match name.rsplit_once('.') {
            Some((table, column)) if served.column("follows", name).is_err() => {
                only_one(served, name, referring(site, served, table, Some(column))?)?
            }
            _ => only_one(served, name, referred_to(site, served, name)?)?,
        },
    };
    if link.columns.len() != link.target_columns.len() {
        let problem = format!("the primary key of {} has other columns", link.target.name);
        return Err(served.misconfigured("follows", problem));
    }
    Ok(link)
}

/// The foreign keys that hold one of the type's columns.
fn referred_to<'a>(site: &'a Site, served: &Served, column: &str) -> Result<Vec<Link<'a>>> {
    let column = &served.column("follows", column)?.name;
    let mut links = Vec::new();
    for key in served
        .table
        .foreign_keys
        .iter()
        .filter(|key| holds(served, key, column))
    {
        links.extend(
            served_table(site, |it| it.id == key.target)?.map(|target| Link {
                columns: key.columns.clone(),
                target_columns: key.or_primary_key(&key.target_columns).to_vec(),
                target,
            }),
        );
    }
    Ok(links)
}

/// The foreign keys by which `table` refers to the type.
fn referring<'a>(
    site: &'a Site,
    served: &Served,
    table: &str,
    column: Option<&str>,
) -> Result<Vec<Link<'a>>> {
    let target = named_table(site, served, table)?;
    let described = site.database.table(target)?;
    let keys = described.foreign_keys.iter().filter(|key| {
        key.target == served.relation.id && column.is_none_or(|column| holds(served, key, column))
    });
    let link = |key: &ForeignKey| Link {
        columns: key.or_primary_key(&key.target_columns).to_vec(),
        target_columns: key.columns.clone(),
        target,
    };
    Ok(keys.map(link).collect())
}

fn to_primary_key<'a>(
    site: &'a Site,
    served: &Served,
    column: &str,
    table: &str,
) -> Result<Link<'a>> {
    let columns = vec![served.column("follows", column)?.name.clone()];
    let target = named_table(site, served, table)?;
    let target_columns = site.database.table(target)?.primary_key.clone();
    // Matching two tables' own ids would show unrelated rows.
    let mut opposite = referring(site, served, table, None)?.into_iter();
    match opposite.find(|it| it.columns == columns && it.target_columns != target_columns) {
        None => Ok(Link {
            columns,
            target,
            target_columns,
        }),
        Some(opposite) => {
            let theirs = &opposite.target_columns[0];
            let problem =
                format!("it is {table} that refers to {column}; write \"{table}.{theirs}\"");
            Err(served.misconfigured("follows", problem))
        }
    }
}

fn only_one<'a>(served: &Served, name: &str, mut links: Vec<Link<'a>>) -> Result<Link<'a>> {
    // A tenant's column is often part of several keys, besides being one itself.
    let fewest = links.iter().map(|link| link.columns.len()).min();
    links.retain(|link| Some(link.columns.len()) == fewest);
    match <[Link; 1]>::try_from(links) {
        Ok([link]) => Ok(link),
        Err(links) => Err(served.misconfigured(
            "follows",
            format_args!(
                "{name} is in {} foreign keys to tables that are served; serve its table, write \
             \"TABLE.COLUMN\" if another table refers to this one, or name the table that it \
             refers to as in {{ column = {name:?}, table = \"…\" }}",
                links.len()
            ),
        )),
    }
}

fn holds(served: &Served, key: &ForeignKey, column: &str) -> bool {
    key.columns
        .iter()
        .any(|it| served.dialect.same_name(it, column))
}

fn named_table<'a>(site: &'a Site, served: &Served, name: &str) -> Result<&'a Relation> {
    let found = served_table(site, |relation| relation.is(name, served.dialect))?;
    found
        .ok_or_else(|| served.misconfigured("follows", format_args!("no table {name:?} is served")))
}

fn served_table(site: &Site, is_meant: impl Fn(&Relation) -> bool) -> Result<Option<&Relation>> {
    let tables = site.entries()?.filter(|(_, entry)| !entry.is_plain_view);
    Ok(tables
        .map(|(_, entry)| &entry.relation)
        .find(|relation| is_meant(relation)))
}
