//! What a filter's text may stand for, so that it finds any value as a page shows it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use purvey_sdk::sql::Value;
use rewriter::Dialect;

use super::id::Part;
use crate::database::{Column, Kind};

pub fn meanings(text: &str, column: &Column, dialect: Dialect) -> Vec<Part> {
    let in_hex = text
        .strip_prefix("~x")
        .and_then(|digits| hex::decode(digits).ok());
    let bytes = in_hex.or_else(|| BASE64_STANDARD.decode(text).ok());
    let mut values = Vec::from_iter((text == "null").then_some(Value::Null));
    match (dialect, column.kind) {
        (Dialect::Postgres, Kind::Binary) if bytes.is_some() => {
            values.extend(bytes.map(Value::Blob))
        }
        // Any other type would refuse the word.
        (Dialect::Postgres, _) if !values.is_empty() && !holds_text(column) => {}
        (Dialect::Postgres, _) => values.push(text.into()),
        (Dialect::Sqlite, kind) => {
            values.push(text.into());
            values.extend(number(text).filter(|_| kind == Kind::Untyped));
            values.extend(bytes.map(Value::Blob));
        }
    }
    values.into_iter().map(Part::Value).collect()
}

fn holds_text(column: &Column) -> bool {
    let is_named = |name| column.sql_type.starts_with(name);
    ["text", "char", "citext"].into_iter().any(is_named)
        || column.values.iter().any(|label| label == "null")
}

fn number(text: &str) -> Option<Value> {
    match text {
        "true" => Some(Value::Integer(1)),
        "false" => Some(Value::Integer(0)),
        _ => (text.parse().ok().map(Value::Integer)).or_else(|| text.parse().ok().map(Value::Real)),
    }
}
