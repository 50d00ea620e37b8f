//! Values to and from PostgreSQL.

use std::error::Error;

use bytes::BytesMut;
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::backends::database::{QueryError, Value};

/// Types a value as the server would type a literal: text takes whatever type its place needs.
pub fn parameter(value: &Value) -> (&(dyn ToSql + Sync), Type) {
    let kind = match value {
        Value::Null | Value::Text(_) => Type::UNKNOWN,
        Value::Boolean(_) => Type::BOOL,
        Value::Integer(integer) if i32::try_from(*integer).is_ok() => Type::INT4,
        Value::Integer(_) => Type::INT8,
        Value::Real(_) => Type::FLOAT8,
        Value::Blob(_) => Type::BYTEA,
    };
    (value, kind)
}

/// A type that has no variant of its own stays as the server wrote it, which loses nothing.
pub fn read(kind: &Type, text: Option<&str>) -> Result<Value, QueryError> {
    let Some(text) = text else {
        return Ok(Value::Null);
    };
    let value = match *kind {
        Type::BOOL => Some(Value::Boolean(text == "t")),
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => text.parse().ok().map(Value::Integer),
        Type::FLOAT4 | Type::FLOAT8 => text.parse().ok().map(Value::Real),
        Type::BYTEA => text
            .strip_prefix("\\x")
            .and_then(|digits| hex::decode(digits).ok())
            .map(Value::Blob),
        _ => Some(Value::Text(text.to_owned())),
    };
    value.ok_or_else(|| QueryError::Failed(format!("the server sent a malformed {kind}")))
}

/// The contract's name for a type, which tells a provider how to read its values.
pub fn type_name(kind: &Type) -> &str {
    match kind.kind() {
        Kind::Array(_) => "array",
        Kind::Composite(_) => "record",
        Kind::Domain(base) => type_name(base),
        _ if *kind == Type::RECORD_ARRAY => "array",
        _ => kind.name(),
    }
}

impl ToSql for Value {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Boolean(boolean) => boolean.to_sql(kind, out),
            Self::Integer(integer) => integer.to_string().to_sql(kind, out),
            Self::Real(real) => real.to_sql(kind, out),
            Self::Text(text) => text.to_sql(kind, out),
            Self::Blob(bytes) => bytes.to_sql(kind, out),
        }
    }

    fn encode_format(&self, _: &Type) -> Format {
        match self {
            Self::Integer(_) | Self::Text(_) => Format::Text,
            _ => Format::Binary,
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
