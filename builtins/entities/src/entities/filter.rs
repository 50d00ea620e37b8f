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
    let mut raw_text = None;
    match (dialect, column.kind) {
        (Dialect::Postgres, Kind::Binary) if bytes.is_some() => {
            values.extend(bytes.map(Value::Blob))
        }
        // Any other type would refuse the word.
        (Dialect::Postgres, _)
            if !values.is_empty()
                && !column.takes_any_text
                && !column.values.contains(&text.into()) => {}
        (Dialect::Postgres, _) => values.push(text.into()),
        (Dialect::Sqlite, kind) => {
            values.push(text.into());
            values.extend(number(text).filter(|_| kind == Kind::Untyped));
            raw_text = bytes.clone().filter(|it| str::from_utf8(it).is_err());
            values.extend(bytes.map(Value::Blob));
        }
    }
    (values
        .into_iter()
        .map(Part::Value)
        .chain(raw_text.map(Part::Bytes)))
    .collect()
}

fn number(text: &str) -> Option<Value> {
    match text {
        "true" => Some(Value::Integer(1)),
        "false" => Some(Value::Integer(0)),
        _ => (text.parse().ok().map(Value::Integer)).or_else(|| text.parse().ok().map(Value::Real)),
    }
}
