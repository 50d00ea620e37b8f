//! The database as one caller may see it.

use std::rc::Rc;

use serde::Deserialize;

use crate::Result;

pub trait Tables {
    /// None for a table that does not exist, and for one that the caller may not see.
    fn find(&self, schema: Option<&str>, name: &str) -> Result<Option<Rc<Table>>>;

    /// Names that [`find`](Self::find) would find, as a statement would write them, for hints.
    fn names(&self) -> Result<Vec<String>>;
}

pub struct Table {
    /// Tells it from the others, and means nothing here.
    pub id: String,
    /// The visible ones, of which there is at least one.
    pub columns: Vec<Column>,
    pub primary_key: Vec<String>,
    pub source: Source,
}

pub enum Source {
    Stored {
        /// Quoted, and with its schema if it needs that.
        sql_name: String,
        /// The condition that visible rows meet, unless all rows are visible.
        rule: Option<String>,
    },
    /// A view whose own tables have rules. It is rewritten like the statement that names it.
    View {
        /// `CREATE VIEW … AS` and its query.
        definition: String,
    },
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub sql_type: String,
    pub family: Family,
    /// Two columns of one class can be compared without failing, alike in either order.
    pub class: Option<String>,
}

/// Which literals a column's values can be compared with, without ever failing.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// All of them, as in SQLite.
    Any,
    /// Numbers and strings.
    Number,
    /// Booleans and strings.
    Boolean,
    /// Dates, timestamps and strings.
    Time,
    /// Strings, which take the column's type before any row is read.
    Text,
    /// None, as for an extension's type, or a value that is computed as it is read.
    Opaque,
    /// None, and its values cannot be grouped either.
    Incomparable,
}
