//! How each engine spells names and text. The parser's own printing is not faithful.

use sqlparser::ast::Ident;
use sqlparser::dialect::{PostgreSqlDialect, SQLiteDialect};

/// PostgreSQL cuts longer names short.
const MAX_POSTGRES_NAME_BYTES: usize = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// Backticks, since SQLite's message for an unknown "name" suggests making it a string.
    pub fn quote(self, name: &str) -> String {
        match self {
            Self::Sqlite => enclose(name, '`'),
            Self::Postgres => enclose(name, '"'),
        }
    }

    /// A name as a person would write it: quoted only if its characters need that.
    pub fn spell(self, name: &str) -> String {
        let is_plain = |c: char| match self {
            Self::Sqlite => c.is_alphanumeric() || c == '_',
            Self::Postgres => c.is_alphanumeric() && !c.is_ascii_uppercase() || c == '_',
        };
        match name.chars().all(is_plain) && name.starts_with(|c: char| !c.is_ascii_digit()) {
            true => name.to_owned(),
            false => enclose(name, '"'),
        }
    }

    /// A string literal, which means the same whatever `standard_conforming_strings` is.
    pub fn text(self, text: &str) -> String {
        match self {
            Self::Postgres if text.contains('\\') => {
                format!("E{}", enclose(&text.replace('\\', r"\\"), '\''))
            }
            _ => enclose(text, '\''),
        }
    }

    /// Older SQLite databases may have columns named `true` and `false`.
    pub fn boolean(self, value: bool) -> &'static str {
        match (self, value) {
            (Self::Sqlite, true) => "1",
            (Self::Sqlite, false) => "0",
            (Self::Postgres, true) => "TRUE",
            (Self::Postgres, false) => "FALSE",
        }
    }

    /// Whether two names mean the same table or column.
    pub fn same_name(self, a: &str, b: &str) -> bool {
        match self {
            Self::Sqlite => a.eq_ignore_ascii_case(b),
            Self::Postgres => a == b,
        }
    }

    /// The name that the engine would take an identifier for.
    pub(crate) fn name(self, identifier: &Ident) -> String {
        match (self, identifier.quote_style) {
            (Self::Postgres, None) => self.shorten(identifier.value.to_ascii_lowercase()),
            _ => self.shorten(identifier.value.clone()),
        }
    }

    pub(crate) fn shorten(self, mut name: String) -> String {
        if self == Self::Postgres {
            name.truncate(name.floor_char_boundary(MAX_POSTGRES_NAME_BYTES));
        }
        name
    }

    pub(crate) fn grammar(self) -> &'static dyn sqlparser::dialect::Dialect {
        match self {
            Self::Sqlite => &SQLiteDialect {},
            Self::Postgres => &PostgreSqlDialect {},
        }
    }
}

pub(crate) fn enclose(text: &str, mark: char) -> String {
    let doubled = text.replace(mark, &format!("{mark}{mark}"));
    format!("{mark}{doubled}{mark}")
}
