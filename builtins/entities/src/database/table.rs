//! What the database says of one table or view.

use rewriter::Family;
use serde::Deserialize;

use super::RelationId;

#[derive(Deserialize)]
pub struct Table {
    pub id: RelationId,
    pub comment: Option<String>,
    pub columns: Vec<Column>,
    pub primary_key: Vec<String>,
    /// Not if it has child tables, whose rows may repeat its keys.
    pub has_unique_key: bool,
    pub foreign_keys: Vec<ForeignKey>,
    /// Whether SQLite's `rowid` can stand in for a key.
    pub has_rowid: bool,
    /// The tables that it is a partition or a child of, at any depth.
    pub ancestors: Vec<RelationId>,
    /// Whether reading it may give the rows of partitions or child tables.
    pub has_children: bool,
    /// Whether PostgreSQL's own policies decide which rows are seen.
    pub has_row_security: bool,
}

#[derive(Clone, Deserialize)]
pub struct Column {
    pub name: String,
    pub sql_type: String,
    pub kind: Kind,
    pub family: Family,
    /// As for [`rewriter::Column::class`].
    pub class: Option<String>,
    pub nullable: bool,
    /// Whether it is of one of PostgreSQL's string types.
    #[serde(default)]
    pub takes_any_text: bool,
    pub comment: Option<String>,
    /// An enum's labels.
    #[serde(default)]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The database converts text to the column's type when it compares them.
    Plain,
    /// A SQLite column that may hold numbers, and may not convert text to them.
    Untyped,
    /// PostgreSQL's `bytea`.
    Binary,
    /// A PostgreSQL date or time, best read in its JSON form.
    Time,
    /// PostgreSQL JSON, an array or a record.
    Structured,
}

#[derive(Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub target: RelationId,
    /// Empty if they are the target's primary key.
    pub target_columns: Vec<String>,
    pub target_primary_key: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub struct View {
    /// `CREATE VIEW` and the rest, if running that gives the view's rows.
    pub definition: Option<String>,
    /// Through other views too.
    pub reads: Vec<RelationId>,
    /// Whether it calls a function that may read any table.
    pub may_read_more: bool,
}

/// The rows that a PostgreSQL table has in common with another, through partitions or inheritance.
#[derive(Deserialize)]
pub struct Overlap {
    /// The other table.
    pub table: RelationId,
    /// The values of `tableoid` that those rows have.
    pub table_oids: Vec<u32>,
}

impl ForeignKey {
    /// `columns` of the target or, if there are none, its primary key.
    pub fn or_primary_key<'a>(&'a self, columns: &'a [String]) -> &'a [String] {
        match columns {
            [] => &self.target_primary_key,
            _ => columns,
        }
    }
}
