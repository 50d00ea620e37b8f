//! The plugin's `configuration` table.

use std::collections::BTreeMap;
use std::fmt::Display;

use purvey_sdk::{Error, Value};
use serde::Deserialize;
use wildmatch::WildMatch;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub scheme: String,
    /// The name that `allow.databases` gives the database.
    pub database: String,
    pub require_canonical_url: bool,
    pub denied_entity_types: Vec<String>,
    /// Patterns for the tables that exist.
    pub only: Option<Vec<String>>,
    /// Patterns for columns, in every table.
    pub hidden: Vec<String>,
    pub max_age: Option<u32>,
    pub types: BTreeMap<String, TypeSettings>,
    pub sql: bool,
    pub functions: Vec<String>,
    pub max_rows: u32,
    pub max_bytes: u32,
    pub queries: BTreeMap<String, QuerySettings>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TypeSettings {
    pub table: Option<String>,
    pub description: Option<String>,
    pub key: Vec<String>,
    pub canonical_url: Option<String>,
    /// An SQL condition on the rows that the caller may see.
    pub view: Option<String>,
    pub follows: Option<Vec<Follow>>,
    pub roles: Option<Vec<String>>,
    pub hidden: Option<Vec<String>>,
    pub columns: Option<Vec<String>>,
}

/// A reference between a row and the one with which it is visible.
#[derive(Deserialize, PartialEq, Eq)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a column, or { column = …, table = … }"
)]
pub enum Follow {
    /// One of its own columns, or `TABLE.COLUMN` for one that refers to it.
    ForeignKey(String),
    /// For a database that does not declare the foreign key.
    PrimaryKeyOf { column: String, table: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QuerySettings {
    pub description: Option<String>,
    pub sql: String,
    #[serde(default)]
    pub parameters: BTreeMap<String, ParameterSettings>,
    #[serde(default)]
    pub roles: Vec<String>,
    #[serde(default)]
    pub unrestricted: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParameterSettings {
    #[serde(default)]
    pub r#type: ParameterType,
    pub description: Option<String>,
    #[serde(default)]
    pub choices: Vec<Value>,
    pub default: Option<Value>,
    pub required: Option<bool>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParameterType {
    #[default]
    #[serde(alias = "string")]
    Text,
    Integer,
    Number,
    Boolean,
}

/// `setting` is a path from `configuration`, such as `types.node.view`.
pub fn misconfigured(setting: impl Display, problem: impl Display) -> Error {
    Error::failed(format!("bad configuration: {setting}: {problem}"))
}

/// `*` is any text and `?` any character. Case is ignored.
pub fn matches(pattern: &str, name: &str) -> bool {
    WildMatch::new_case_insensitive(pattern).matches(name)
}

impl TypeSettings {
    pub fn roles(&self) -> &[String] {
        self.roles.as_deref().unwrap_or_default()
    }

    pub fn hidden(&self) -> &[String] {
        self.hidden.as_deref().unwrap_or_default()
    }

    pub fn follows(&self) -> &[Follow] {
        self.follows.as_deref().unwrap_or_default()
    }

    pub fn restricts_rows(&self) -> bool {
        self.view.is_some() || !self.follows().is_empty()
    }

    pub fn restricts_columns(&self) -> bool {
        self.columns.is_some() || !self.hidden().is_empty()
    }

    pub fn restricts(&self) -> bool {
        self.restricts_rows() || self.restricts_columns() || !self.roles().is_empty()
    }
}

impl Settings {
    /// A type's own settings, or the defaults if it has none.
    pub fn of(&self, type_name: &str) -> &TypeSettings {
        static DEFAULTS: TypeSettings = TypeSettings {
            table: None,
            description: None,
            key: Vec::new(),
            canonical_url: None,
            view: None,
            follows: None,
            roles: None,
            hidden: None,
            columns: None,
        };
        self.types.get(type_name).unwrap_or(&DEFAULTS)
    }

    /// Each configured type's name and table, served or not.
    pub fn tables(&self) -> impl Iterator<Item = (&str, &str)> {
        let types = self.types.iter();
        types.map(|(name, settings)| (&**name, settings.table.as_deref().unwrap_or(name)))
    }

    /// Case is ignored, so that a slip denies too much.
    pub fn denies_type(&self, name: &str) -> bool {
        (self.denied_entity_types.iter()).any(|denied| denied.eq_ignore_ascii_case(name))
    }

    pub fn hides(&self, column: &str) -> bool {
        self.hidden.iter().any(|pattern| matches(pattern, column))
    }

    pub fn answers_queries(&self) -> bool {
        self.sql || !self.queries.is_empty()
    }

    pub fn has_rules(&self) -> bool {
        self.only.is_some()
            || !(self.hidden.is_empty() && self.denied_entity_types.is_empty())
            || self.types.values().any(TypeSettings::restricts)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scheme: "db".into(),
            database: "main".into(),
            require_canonical_url: true,
            denied_entity_types: Vec::new(),
            only: None,
            hidden: Vec::new(),
            max_age: None,
            types: BTreeMap::new(),
            sql: false,
            functions: Vec::new(),
            max_rows: 200,
            max_bytes: 40_000,
            queries: BTreeMap::new(),
        }
    }
}
