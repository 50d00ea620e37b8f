//! One use of a table, and the `WITH` query that stands for it.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::{Column, Dialect, Table};

pub struct Reference {
    /// The name of its `WITH` query, quoted.
    pub query_name: String,
    /// What the statement calls it.
    pub alias: String,
    pub table: Rc<Table>,
    /// What its rows are read from: the table, or the query that a view became.
    pub from: String,
    pub rule: Option<String>,
    /// Whether the statement uses columns without naming them, as `*` does.
    pub is_whole: bool,
    /// Whether it is in a subquery, which may run many times.
    pub is_nested: bool,
    /// Whether it is in a view, where the statement cannot name it.
    pub is_in_view: bool,
    /// Conditions that cannot fail, and that every row which matters to the statement meets.
    pub filters: Vec<String>,
}

impl Reference {
    /// The columns that a statement with these words can use.
    pub fn columns(&self, words: &BTreeSet<String>) -> Vec<&Column> {
        let is_used =
            |column: &&Column| self.is_whole || words.contains(&column.name.to_ascii_lowercase());
        let used: Vec<_> = self.table.columns.iter().filter(is_used).collect();
        match used.is_empty() {
            true => self.table.columns.iter().take(1).collect(),
            false => used,
        }
    }

    /// With a rule this is a barrier. An engine may otherwise test the caller's conditions on a
    /// row before the rule, and an error would then tell of a withheld row.
    pub fn definition(&self, words: &BTreeSet<String>, dialect: Dialect) -> String {
        let columns = self.columns(words);
        let names: Vec<_> = (columns.iter().map(|it| dialect.quote(&it.name))).collect();
        let select = format!("SELECT {} FROM {}", names.join(", "), self.from);
        let name = &self.query_name;
        let Some(rule) = &self.rule else {
            return format!("{name} AS NOT MATERIALIZED ({select})");
        };
        let conditions = [std::slice::from_ref(rule), &self.filters].concat();
        let rows = format!("{select} WHERE {}", conditions.join(" AND "));
        match dialect {
            Dialect::Sqlite if self.is_nested => format!("{name} AS MATERIALIZED ({rows} {FENCE})"),
            Dialect::Sqlite => format!("{name} AS ({rows} {FENCE})"),
            // The union keeps the planner from trying the caller's operators on its statistics,
            // which are samples of all rows.
            Dialect::Postgres => {
                format!("{name} AS MATERIALIZED ({rows} UNION ALL {select} WHERE FALSE)")
            }
        }
    }

    /// A query with the same columns, which reads nothing.
    pub fn stand_in(&self, words: &BTreeSet<String>, dialect: Dialect) -> String {
        let null = |column: &&Column| match dialect {
            Dialect::Sqlite => format!("NULL AS {}", dialect.quote(&column.name)),
            Dialect::Postgres => format!(
                "NULL::{} AS {}",
                column.sql_type,
                dialect.quote(&column.name)
            ),
        };
        let nulls: Vec<_> = self.columns(words).iter().map(null).collect();
        let (name, nulls) = (&self.query_name, nulls.join(", "));
        format!("{name} AS MATERIALIZED (SELECT {nulls})")
    }

    /// A query for one column of the visible rows that pass the filters.
    pub fn values_of(&self, column: &str) -> String {
        match self.rule {
            Some(_) => format!("SELECT {column} FROM {}", self.query_name),
            None => {
                let (from, filters) = (&self.from, self.filters.join(" AND "));
                format!("SELECT {column} FROM {from} WHERE {filters}")
            }
        }
    }
}

/// SQLite neither merges a subquery with an offset into its parent, nor moves conditions into it.
const FENCE: &str = "LIMIT -1 OFFSET 0";
