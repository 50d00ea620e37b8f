//! Runs a statement, and gives as many of its rows as fit.

use purvey_sdk::{Content, Error, Result, sql};
use rewriter::Dialect;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::database::Kind;
use crate::rules::Site;
use crate::value;

pub struct Statement<'a> {
    /// The `WITH` queries that the body needs.
    pub definitions: Vec<String>,
    pub body: &'a str,
    pub columns: Vec<sql::Column>,
}

#[derive(Serialize)]
struct Answer<'a> {
    columns: Vec<&'a str>,
    rows: Vec<Box<RawValue>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl Statement<'_> {
    pub fn run(&self, site: &Site) -> Result<Content> {
        if self.columns.is_empty() {
            return Err(Error::failed("the statement selects no column"));
        }
        let (settings, dialect) = (&site.settings, site.database.dialect);
        let kinds: Vec<_> = self.columns.iter().map(|it| kind(it, dialect)).collect();
        let limit = u64::from(settings.max_rows) + 1;
        let found = site
            .database
            .query(&self.limited(&kinds, limit, dialect), &[])?;

        let (mut rows, mut bytes) = (Vec::new(), 0);
        for row in found.iter().take(settings.max_rows as usize) {
            let values = row
                .iter()
                .zip(&kinds)
                .map(|(it, kind)| value::to_json(it, *kind));
            let row = to_raw_value(&values.collect::<Result<Vec<_>, _>>()?)?;
            bytes += row.get().len() + 1;
            // With no row at all, there would be no way to go on.
            if bytes > settings.max_bytes as usize && !rows.is_empty() {
                break;
            }
            rows.push(row);
        }
        let more = rows.len() < found.len();
        Content::json(&Answer {
            columns: self.columns.iter().map(|column| &*column.name).collect(),
            note: more.then(|| {
                format!(
                    "Cut after {} rows. Ask for less, or for the rest with ORDER BY, LIMIT and OFFSET.",
                    rows.len()
                )
            }),
            rows,
            more,
        })
    }

    fn limited(&self, kinds: &[Kind], limit: u64, dialect: Dialect) -> String {
        let names: Vec<_> = (1..=kinds.len()).map(|at| format!("c{at}")).collect();
        let list: Vec<_> = (names.iter().zip(kinds))
            .map(|(name, kind)| value::expression(name.clone(), *kind))
            .collect();
        let (result, names, list) = (dialect.quote("#result"), names.join(", "), list.join(", "));
        let last = format!("{result}({names}) AS ({})", self.body);
        let definitions = [&self.definitions[..], &[last]].concat().join(", ");
        format!("WITH RECURSIVE {definitions} SELECT {list} FROM {result} LIMIT {limit}")
    }
}

fn kind(column: &sql::Column, dialect: Dialect) -> Kind {
    match (dialect, &*column.type_name) {
        (Dialect::Postgres, "date" | "timestamp" | "timestamptz") => Kind::Time,
        (Dialect::Postgres, "json" | "jsonb" | "array" | "record") => Kind::Structured,
        _ => Kind::Plain,
    }
}
