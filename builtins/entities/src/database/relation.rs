//! The tables and views that a database has, and the names that mean them.

use rewriter::Dialect;
use serde::Deserialize;

/// PostgreSQL's `oid`, or SQLite's name in lower case.
pub type RelationId = String;

#[derive(Clone, Deserialize)]
pub struct Relation {
    pub id: RelationId,
    pub schema: String,
    pub name: String,
    /// Whether its name alone means it.
    pub is_on_path: bool,
    pub kind: RelationKind,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum RelationKind {
    Table,
    View,
    /// One that is served only if configured, such as a partition or a shadow table: it may show
    /// the rows of a table that has been restricted.
    Other,
}

impl Relation {
    /// With its schema only if it needs that.
    pub fn short_name(&self) -> String {
        self.written(str::to_owned)
    }

    pub fn full_name(&self) -> String {
        format!("{}.{}", self.schema, self.name)
    }

    /// As a person would write it in a statement.
    pub fn spelling(&self, dialect: Dialect) -> String {
        self.written(|name| dialect.spell(name))
    }

    pub fn sql_name(&self, dialect: Dialect) -> String {
        self.written(|name| dialect.quote(name))
    }

    fn written(&self, write: impl Fn(&str) -> String) -> String {
        match self.is_on_path {
            true => write(&self.name),
            false => format!("{}.{}", write(&self.schema), write(&self.name)),
        }
    }

    /// Whether the engine would take a statement's name for this.
    pub fn is_named(&self, schema: Option<&str>, name: &str, dialect: Dialect) -> bool {
        dialect.same_name(&self.name, name)
            && schema.map_or(self.is_on_path, |schema| {
                dialect.same_name(&self.schema, schema)
            })
    }

    /// Whether a setting's `TABLE` or `SCHEMA.TABLE` is this.
    pub fn is(&self, name: &str, dialect: Dialect) -> bool {
        self.is_named(None, name, dialect)
            || (name.split_once('.'))
                .is_some_and(|(schema, name)| self.is_named(Some(schema), name, dialect))
    }

    /// Whether a setting's name may be meant for this, in any schema or letter case. Restrictions
    /// go by this, so that a slip withholds too much.
    pub fn may_be(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name) || self.is(name, Dialect::Sqlite)
    }
}
