//! The condition that a caller's rows meet: `view`, `follows`, and the rules of child tables.

use purvey_sdk::Result;

use super::{Served, Site, inheritance};
use crate::database::Relation;
use crate::settings::Follow;

pub enum Rows {
    All,
    /// It names the table by its own name, and may stand beside `AND`.
    Where(String),
}

/// The columns that refer to another table's row.
struct Link<'a> {
    columns: Vec<String>,
    target: &'a Relation,
    target_columns: Vec<String>,
}

pub fn rows_of_type(site: &Site, served: &Served) -> Result<Rows> {
    of_type(site, served, &[])
}

/// The rows that any of the caller's types shows.
pub fn rows_of_table(site: &Site, relation: &Relation) -> Result<Rows> {
    of_table(site, relation, &[])
}

/// `followers` are the types whose `follows` led here.
fn of_type(site: &Site, served: &Served, followers: &[&str]) -> Result<Rows> {
    if followers.contains(&served.name) {
        let circle = followers.join(" follows ");
        let problem = format!(
            "{circle} follows {}, in a circle; use `view` for one",
            served.name
        );
        return Err(served.misconfigured("follows", problem));
    }
    let mut conditions = Vec::new();
    if let Some(view) = &served.settings.view {
        let value_of =
            |name: &str, member: Option<&str>| site.caller.variable(name, member, served.dialect);
        let view = rewriter::substitute(view, served.dialect, value_of);
        conditions.push(format!(
            "({})",
            view.map_err(|it| served.misconfigured("view", it))?
        ));
    }
    let followers = [followers, &[served.name]].concat();
    for follow in served.settings.follows() {
        conditions.push(following(
            site,
            served,
            &link(site, served, follow)?,
            &followers,
        )?);
    }
    let withheld = inheritance::withheld_tables(site, served)?;
    if !withheld.is_empty() {
        let oids: Vec<_> = withheld.iter().map(u32::to_string).collect();
        conditions.push(format!("tableoid <> ALL ('{{{}}}')", oids.join(",")));
    }
    Ok(match conditions.is_empty() {
        true => Rows::All,
        false => Rows::Where(conditions.join(" AND ")),
    })
}

fn of_table(site: &Site, relation: &Relation, followers: &[&str]) -> Result<Rows> {
    let mut alternatives = Vec::new();
    for name in site.types_of(&relation.id)? {
        if let Some(served) = site.served(name)? {
            match of_type(site, &served, followers)? {
                Rows::All => return Ok(Rows::All),
                Rows::Where(condition) => alternatives.push(condition),
            }
        }
    }
    Ok(Rows::Where(match alternatives.is_empty() {
        true => site.database.dialect.boolean(false).into(),
        false => format!("({})", alternatives.join(" OR ")),
    }))
}

/// Correlated, so that finding one row looks up one other. The inner query keeps the two tables'
/// names apart.
fn following(site: &Site, served: &Served, link: &Link, followers: &[&str]) -> Result<String> {
    let quote = |name: &str| served.dialect.quote(name);
    let keys: Vec<_> = link.target_columns.iter().map(|name| quote(name)).collect();
    let target = link.target.sql_name(served.dialect);
    let mut visible = format!("SELECT {} FROM {target}", keys.join(", "));
    if let Rows::Where(condition) = of_table(site, link.target, followers)? {
        visible += &format!(" WHERE {condition}");
    }
    let (own, other) = (quote(&served.relation.name), quote("#followed"));
    let pairs: Vec<_> = (keys.iter().zip(&link.columns))
        .map(|(key, column)| format!("{other}.{key} = {own}.{}", quote(column)))
        .collect();
    Ok(format!(
        "EXISTS (SELECT 1 FROM ({visible}) AS {other} WHERE {})",
        pairs.join(" AND ")
    ))
}

fn link<'a>(site: &'a Site, served: &Served, follow: &Follow) -> Result<Link<'a>> {
    let (Follow::ForeignKey(name) | Follow::PrimaryKeyOf { column: name, .. }) = follow;
    let column = &served.column("follows", name)?.name;
    let mut links = Vec::new();
    for (_, entry) in site.entries()?.filter(|(_, entry)| !entry.is_plain_view) {
        let target = &entry.relation;
        if links.iter().any(|link: &Link| link.target.id == target.id) {
            continue;
        }
        match follow {
            Follow::ForeignKey(_) => {
                let keys = served.table.foreign_keys.iter().filter(|key| {
                    key.target == target.id
                        && key
                            .columns
                            .iter()
                            .any(|it| served.dialect.same_name(it, column))
                });
                links.extend(keys.map(|key| Link {
                    columns: key.columns.clone(),
                    target_columns: key.or_primary_key(&key.target_columns).to_vec(),
                    target,
                }));
            }
            Follow::PrimaryKeyOf { table, .. } if target.is(table, served.dialect) => {
                links.push(Link {
                    columns: vec![column.clone()],
                    target_columns: site.database.table(target)?.primary_key.clone(),
                    target,
                });
            }
            Follow::PrimaryKeyOf { .. } => {}
        }
    }
    // A tenant's column is often part of several keys, besides being one itself.
    let fewest = links.iter().map(|link| link.columns.len()).min();
    links.retain(|link| Some(link.columns.len()) == fewest);
    let problem = match (<[Link; 1]>::try_from(links), follow) {
        (Ok([link]), _) if link.columns.len() == link.target_columns.len() => return Ok(link),
        (Ok([link]), _) => format!(
            "the primary key of {} does not match {name}",
            link.target.name
        ),
        (Err(_), Follow::PrimaryKeyOf { table, .. }) => format!("no table {table:?} is served"),
        (Err(links), Follow::ForeignKey(_)) => format!(
            "{name} is in {} foreign keys to tables that are served; serve its table, or name \
             one as in {{ column = {name:?}, table = \"…\" }}",
            links.len()
        ),
    };
    Err(served.misconfigured("follows", problem))
}
