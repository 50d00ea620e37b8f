//! Values to and from PostgreSQL, as text.

use std::borrow::Cow;

use postgres_protocol::Oid;
use tokio_postgres::types::{Kind, Type};

use crate::backends::database::{QueryError, Value};

/// Types a value as the server would type a literal: text takes whatever type its place needs.
pub fn type_of(value: &Value) -> Oid {
    let kind = match value {
        Value::Null | Value::Text(_) => Type::UNKNOWN,
        Value::Boolean(_) => Type::BOOL,
        Value::Integer(integer) if i32::try_from(*integer).is_ok() => Type::INT4,
        Value::Integer(_) => Type::INT8,
        Value::Real(_) => Type::FLOAT8,
        Value::Blob(_) => Type::BYTEA,
    };
    kind.oid()
}

pub fn write(value: &Value) -> Option<Cow<'_, str>> {
    Some(match value {
        Value::Null => return None,
        Value::Boolean(boolean) => boolean.to_string().into(),
        Value::Integer(integer) => integer.to_string().into(),
        Value::Real(real) => format!("{real:?}").into(),
        Value::Text(text) => text.into(),
        Value::Blob(bytes) => format!("\\x{}", hex::encode(bytes)).into(),
    })
}

/// A type that has no variant of its own stays as the server wrote it, which loses nothing.
pub fn read(kind: Oid, bytes: Option<&[u8]>) -> Result<Value, QueryError> {
    let Some(bytes) = bytes else {
        return Ok(Value::Null);
    };
    let parse = |text: &str| match Type::from_oid(kind) {
        Some(Type::BOOL) => Some(Value::Boolean(text == "t")),
        Some(Type::INT2 | Type::INT4 | Type::INT8 | Type::OID) => {
            text.parse().ok().map(Value::Integer)
        }
        Some(Type::FLOAT4 | Type::FLOAT8) => text.parse().ok().map(Value::Real),
        Some(Type::BYTEA) => hex::decode(text.strip_prefix("\\x")?).ok().map(Value::Blob),
        _ => Some(Value::Text(text.to_owned())),
    };
    let value = str::from_utf8(bytes).ok().and_then(parse);
    value.ok_or_else(|| {
        QueryError::Failed(format!("the server sent a malformed value of type {kind}"))
    })
}

/// The contract's name for a built-in type, which tells a provider how to read its values.
pub fn built_in_name(kind: Oid) -> Option<String> {
    let kind = Type::from_oid(kind)?;
    let is_array = matches!(kind.kind(), Kind::Array(_)) || kind == Type::RECORD_ARRAY;
    Some(if is_array { "array" } else { kind.name() }.to_owned())
}

/// The same for each of the types in `$1`. The server reports a domain as its base type.
pub const NAMES: &str = "
    SELECT CASE typcategory WHEN 'A' THEN 'array' WHEN 'C' THEN 'record' ELSE typname::text END
    FROM pg_catalog.unnest($1::oid[]) WITH ORDINALITY AS wanted (id, place)
    LEFT JOIN pg_catalog.pg_type ON oid = id
    ORDER BY place";

/// An array of any element type.
pub fn array(items: impl IntoIterator<Item: AsRef<str>>) -> Value {
    let quote = |item: &str| format!("\"{}\"", item.replace('\\', r"\\").replace('"', r#"\""#));
    let items: Vec<_> = items.into_iter().map(|item| quote(item.as_ref())).collect();
    Value::Text(format!("{{{}}}", items.join(",")))
}
