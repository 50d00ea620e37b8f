//! Read-only queries on the databases that `allow.databases` grants.
//!
//! ```no_run
//! # use purvey_sdk::{Json, Result, sql};
//! fn orders(customer: i64) -> Result<Json<sql::Table>> {
//!     sql::query("shop", "SELECT id, total FROM orders WHERE customer = $1", &[customer.into()]).map(Json)
//! }
//! ```

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

use crate::bindings::{sql, statements};
use crate::{Context, Error, Result};

pub use sql::{Dialect, Value};
pub use statements::{Column, Description};

/// What a query returned. It serialises as a list of objects.
#[derive(Clone, Debug)]
pub struct Table {
    /// The columns' names.
    pub columns: Vec<String>,
    /// Each row's values, in the columns' order.
    pub rows: Vec<Vec<Value>>,
}

/// One row of a [`Table`]. It serialises as an object, in the columns' order.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    columns: &'a [String],
    values: &'a [Value],
}

/// The kind of a granted database, or `None` if the plugin has none of this name.
pub fn dialect(database: &str) -> Option<Dialect> {
    sql::dialect_of(database)
}

/// Runs one statement, with `parameters` bound to `$1`, `$2` and so on.
pub fn query(database: &str, statement: &str, parameters: &[Value]) -> Result<Table> {
    let sql::Table { columns, rows } =
        sql::query(database, statement, parameters).map_err(Error::failed)?;
    Ok(Table { columns, rows })
}

/// Like [`query`], and makes a `T` of each row by the columns' names.
pub fn query_as<T: DeserializeOwned>(
    database: &str,
    statement: &str,
    parameters: &[Value],
) -> Result<Vec<T>> {
    let rows = serde_json::to_value(query(database, statement, parameters)?)?;
    serde_path_to_error::deserialize(rows).context("a row does not fit its type")
}

/// What a statement would return and read. It is not run.
pub fn describe(database: &str, statement: &str) -> Result<Description> {
    statements::describe(database, statement).map_err(Error::failed)
}

impl Table {
    /// The rows, with their columns' names.
    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows.iter().map(|values| Row {
            columns: &self.columns,
            values,
        })
    }
}

impl<'a> Row<'a> {
    /// The value in the column of this name.
    pub fn get(&self, column: &str) -> Option<&'a Value> {
        self.values
            .get(self.columns.iter().position(|name| name == column)?)
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.columns.iter().zip(self.values))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Boolean(boolean) => serializer.serialize_bool(*boolean),
            Self::Integer(integer) => serializer.serialize_i64(*integer),
            Self::Real(real) => serializer.serialize_f64(*real),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Blob(bytes) => serializer.serialize_bytes(bytes),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Boolean,
    i32 => Integer,
    i64 => Integer,
    u32 => Integer,
    f64 => Real,
    &str => Text,
    String => Text,
    &[u8] => Blob,
    Vec<u8> => Blob,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
