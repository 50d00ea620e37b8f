//! A database's values as JSON, alike in entities and in the results of queries.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use purvey_sdk::json;
use purvey_sdk::sql::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::database::Kind;

/// Many JSON parsers round integers past this.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// What to select for a column, so that [`to_json`] can take its values.
pub fn expression(column: String, kind: Kind) -> String {
    match kind {
        Kind::Time | Kind::Structured => format!("to_json({column})"),
        _ => column,
    }
}

pub fn to_json(value: &Value, kind: Kind) -> serde_json::Result<Box<RawValue>> {
    match (value, kind) {
        // Passed on as written, so that no digit of a long number is lost.
        (Value::Text(json), Kind::Time | Kind::Structured) => RawValue::from_string(json.clone()),
        (Value::Integer(integer), _) if integer.unsigned_abs() > MAX_SAFE_INTEGER => {
            to_raw_value(&integer.to_string())
        }
        (Value::Real(real), _) if !real.is_finite() => {
            to_raw_value(&real.to_string().replace("inf", "Infinity"))
        }
        (Value::Blob(bytes), _) => {
            to_raw_value(&json!({ "base64": BASE64_STANDARD.encode(bytes) }))
        }
        _ => to_raw_value(value),
    }
}
