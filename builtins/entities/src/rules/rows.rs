//! The condition that a caller's rows meet: `view`, `follows`, and the rules of child tables.

use purvey_sdk::Result;

use super::link::{Link, link};
use super::{Served, Site, inheritance};
use crate::database::Relation;

pub enum Rows {
    All,
    /// It names the table by its own name, and may stand beside `AND`.
    Where(String),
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
