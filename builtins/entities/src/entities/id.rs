//! An entity's id: its key as text that fits one segment of a URI.
//!
//! The parts of a composite key are joined by commas. A template variable cannot hold `/`, `?` or
//! `#` even percent-encoded, so ids have an escape of their own: `~2F`. A lone `~` is the empty
//! text, `~null` is NULL, `~x` starts a blob in hexadecimal, and `~t` text that is not UTF-8.

use percent_encoding::percent_decode_str;
use purvey_sdk::sql::Value;

use crate::database::Kind;

const ESCAPED: [char; 7] = ['~', ',', '%', '/', '?', '#', '\0'];
const NULL: &str = "~null";

/// From here on, a real's shortest digits are not its exact value, and must not pass for an integer.
const FIRST_INEXACT: f64 = (1_u64 << 53) as f64;

/// One value of a key.
#[derive(Clone)]
pub enum Part {
    Value(Value),
    /// SQLite's text can be any bytes. It arrives as a blob, but never equals one.
    Bytes(Vec<u8>),
}

pub fn encode<'a>(key: impl IntoIterator<Item = (&'a Part, Kind)>) -> String {
    let parts = key.into_iter().map(|(part, kind)| encode_part(part, kind));
    parts.collect::<Vec<_>>().join(",")
}

/// None if `id` is not the id of any key of these kinds.
pub fn decode(id: &str, kinds: impl IntoIterator<Item = Kind>) -> Option<Vec<Part>> {
    let mut parts = id.split(',');
    let key = kinds
        .into_iter()
        .map(|kind| decode_part(parts.next()?, kind));
    key.collect::<Option<_>>()
        .filter(|_| parts.next().is_none())
}

pub fn decode_part(part: &str, kind: Kind) -> Option<Part> {
    Some(Part::Value(match part {
        "~" => "".into(),
        NULL => Value::Null,
        _ if let Some(digits) = part.strip_prefix("~x") => Value::Blob(hex::decode(digits).ok()?),
        _ if let Some(digits) = part.strip_prefix("~t") => {
            return hex::decode(digits).ok().map(Part::Bytes);
        }
        _ if part.contains('~') => {
            let escaped = part.replace('~', "%");
            (*percent_decode_str(&escaped).decode_utf8().ok()?).into()
        }
        _ => number(part, kind).unwrap_or_else(|| part.into()),
    }))
}

/// A key as the world outside URIs writes it.
pub fn unescaped(key: &[Part]) -> String {
    let parts = key.iter().map(|part| match part {
        Part::Value(value) => plain(value),
        Part::Bytes(bytes) => hex::encode(bytes),
    });
    parts.collect::<Vec<_>>().join(",")
}

/// A value as text, with nothing escaped.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Boolean(boolean) => boolean.to_string(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) if real.abs() >= FIRST_INEXACT => format!("{real:e}"),
        Value::Real(real) => real.to_string(),
        Value::Text(text) => text.clone(),
        Value::Blob(bytes) => hex::encode(bytes),
    }
}

/// The number that is written so, if a column of this kind needs to be given it as one.
fn number(text: &str, kind: Kind) -> Option<Value> {
    let integer = text.parse().ok().map(Value::Integer);
    let real = text
        .parse()
        .ok()
        .filter(|it: &f64| !it.is_nan())
        .map(Value::Real);
    let mut numbers = integer.into_iter().chain(real);
    numbers.find(|number| kind == Kind::Untyped && plain(number) == text)
}

fn encode_part(part: &Part, kind: Kind) -> String {
    match part {
        Part::Bytes(bytes) => format!("~t{}", hex::encode(bytes)),
        Part::Value(Value::Blob(bytes)) => format!("~x{}", hex::encode(bytes)),
        Part::Value(Value::Null) => NULL.into(),
        Part::Value(Value::Text(text)) if text.is_empty() => "~".into(),
        Part::Value(Value::Text(text)) => {
            let is_ambiguous = matches!(&**text, "." | "..") || number(text, kind).is_some();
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
        Part::Value(value) => plain(value),
    }
}
