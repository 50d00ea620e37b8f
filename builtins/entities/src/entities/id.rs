//! An entity's id: its key as text that fits one segment of a URI.
//!
//! The parts of a composite key are joined by commas. A template variable cannot hold `/`, `?` or
//! `#` even percent-encoded, so ids have an escape of their own: `~2F`. A lone `~` is the empty
//! text, and `~x` starts a blob in hexadecimal.

use percent_encoding::percent_decode_str;
use purvey_sdk::sql::Value;

use crate::database::Kind;

const ESCAPED: [char; 7] = ['~', ',', '%', '/', '?', '#', '\0'];

pub fn encode<'a>(key: impl IntoIterator<Item = (&'a Value, Kind)>) -> String {
    let parts = key
        .into_iter()
        .map(|(value, kind)| encode_part(value, kind));
    parts.collect::<Vec<_>>().join(",")
}

/// None if `id` is not the id of any key of these kinds.
pub fn decode(id: &str, kinds: impl ExactSizeIterator<Item = Kind>) -> Option<Vec<Value>> {
    if id.split(',').count() != kinds.len() {
        return None;
    }
    let parts = id.split(',').zip(kinds);
    parts.map(|(part, kind)| decode_part(part, kind)).collect()
}

pub fn decode_part(part: &str, kind: Kind) -> Option<Value> {
    if part == "~" {
        Some("".into())
    } else if let Some(digits) = part.strip_prefix("~x") {
        hex::decode(digits).ok().map(Value::Blob)
    } else if part.contains('~') {
        let escaped = part.replace('~', "%");
        Some(
            percent_decode_str(&escaped)
                .decode_utf8()
                .ok()?
                .as_ref()
                .into(),
        )
    } else {
        Some(kind.parse(part))
    }
}

/// A key as the world outside URIs writes it.
pub fn unescaped(key: &[Value]) -> String {
    key.iter().map(plain).collect::<Vec<_>>().join(",")
}

/// A value as text, with nothing escaped.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Boolean(boolean) => boolean.to_string(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) => real.to_string(),
        Value::Text(text) => text.clone(),
        Value::Blob(bytes) => hex::encode(bytes),
    }
}

pub fn encode_part(value: &Value, kind: Kind) -> String {
    match value {
        Value::Blob(_) => format!("~x{}", plain(value)),
        Value::Text(text) if text.is_empty() => "~".into(),
        Value::Text(text) => {
            let is_ambiguous =
                matches!(&**text, "." | "..") || !matches!(kind.parse(text), Value::Text(_));
            let mut part = String::new();
            for (at, c) in text.char_indices() {
                if ESCAPED.contains(&c) || (is_ambiguous && at == 0) {
                    part += &format!("~{:02X}", u32::from(c));
                } else {
                    part.push(c);
                }
            }
            part
        }
        _ => plain(value),
    }
}
