//! A type as JSON:API presents it: a key, fields and relationships.

use std::collections::BTreeSet;

use purvey_sdk::sql::Value;
use purvey_sdk::{Error, Result};
use rewriter::{Dialect, Family};

use super::id::{self, Part};
use crate::database::{Column, ForeignKey, Kind, Table};
use crate::names::Names;
use crate::rules::{Served, Site};
use crate::settings::TypeSettings;

/// JSON:API keeps these for itself.
const RESERVED_NAMES: [&str; 2] = ["id", "type"];

pub struct EntityType<'a> {
    pub served: Served<'a>,
    /// Empty if the table has no visible key and the settings name none.
    pub key: Vec<Column>,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: String,
    pub column: Column,
}

/// A foreign key to a type that the caller may see.
pub struct Relationship<'a> {
    pub name: String,
    pub target: &'a str,
    /// The fields that hold the target's key, in that key's order.
    pub fields: Vec<usize>,
}

impl<'a> EntityType<'a> {
    /// None if the caller may see no such type. The client is told if its rows have no ids.
    pub fn find(site: &'a Site, name: &str) -> Result<Option<Self>> {
        match site.served(name)?.map(Self::new).transpose()? {
            Some(found) if found.key.is_empty() => Err(Error::invalid_request(found.lack_of_key())),
            found => Ok(found),
        }
    }

    pub fn new(served: Served<'a>) -> Result<Self> {
        let key = key(&served)?;
        let is_the_id = |column: &Column| {
            column.name == "id" && matches!(&key[..], [only] if only.name == "id")
        };
        let shown = served.columns.iter().filter(|column| !is_the_id(column));
        let entity_type = Self {
            fields: name_fields(served.name, shown.cloned().collect()),
            served,
            key,
        };
        entity_type.canonical_url("", |_| None)?;
        Ok(entity_type)
    }

    pub fn name(&self) -> &'a str {
        self.served.name
    }

    /// The names of the columns that its key and fields are read from.
    pub fn columns(&self) -> BTreeSet<&str> {
        let fields = self.fields.iter().map(|field| &field.column);
        self.key
            .iter()
            .chain(fields)
            .map(|column| &*column.name)
            .collect()
    }

    /// The end of a row's place.
    pub fn key_in<'p>(&self, place: &'p [Part]) -> &'p [Part] {
        &place[place.len() - self.key.len()..]
    }

    pub fn id(&self, key: &[Part]) -> String {
        id::encode(key.iter().zip(self.key.iter().map(|column| column.kind)))
    }

    /// Unlike an id this escapes nothing, so that a trigger can easily make it.
    pub fn tag(&self, key: &[Part]) -> String {
        format!("{}:{}", self.name(), id::unescaped(key))
    }

    /// Fills `{id}` and `{FIELD}` in the configured URL. None if a field has no value.
    pub fn canonical_url<'v>(
        &self,
        id: &str,
        value_of: impl Fn(usize) -> Option<&'v Value>,
    ) -> Result<Option<String>> {
        let Some(template) = &self.served.settings.canonical_url else {
            return Ok(None);
        };
        let mut pieces = template.split('{');
        let mut url = pieces.next().map(str::to_owned);
        for piece in pieces {
            let (variable, literal) = piece.split_once('}').unwrap_or_default();
            let value = match self.fields.iter().position(|field| field.name == variable) {
                Some(field) => value_of(field)
                    .filter(|value| !matches!(value, Value::Null))
                    .map(id::plain),
                None if variable == "id" => Some(id.to_owned()),
                None => {
                    let problem =
                        format!("{{{piece} starts with neither {{id}} nor a visible field");
                    return Err(self.served.misconfigured("canonical_url", problem));
                }
            };
            url = url
                .zip(value)
                .map(|(url, value)| format!("{url}{}{literal}", purvey_sdk::encode_path(&value)));
        }
        Ok(url)
    }

    /// A relationship of one field takes that field's name and place.
    pub fn relationships<'s>(&self, site: &'s Site) -> Result<Vec<Relationship<'s>>> {
        let taken = self.fields.iter().map(|field| &*field.name);
        let mut names = Names::besides(taken.chain(RESERVED_NAMES));
        let mut relationships = Vec::new();
        for foreign_key in &self.served.table.foreign_keys {
            if let Some(&target) = site.types_of(&foreign_key.target)?.first()
                && let Some(fields) = self.fields_naming(foreign_key, site.settings.of(target))
                && relationships
                    .iter()
                    .all(|other: &Relationship| other.fields != fields)
            {
                let name = match fields[..] {
                    [field] => self.fields[field].name.clone(),
                    _ => names.claim(target),
                };
                relationships.push(Relationship {
                    name,
                    target,
                    fields,
                });
            }
        }
        Ok(relationships)
    }

    /// PostgreSQL fails on a value of the wrong type, where SQLite just finds no row.
    pub fn can_have(&self, key: &[Part]) -> bool {
        let fits = |(part, column): (&Part, &Column)| match part {
            Part::Bytes(_) => false,
            Part::Value(Value::Blob(_)) => column.kind == Kind::Binary,
            Part::Value(_) => true,
        };
        self.served.dialect == Dialect::Sqlite || key.iter().zip(&self.key).all(fits)
    }

    pub fn repeated_key(&self) -> Error {
        Error::invalid_request(format!(
            "several rows of {0} have the same id; `types.{0}.key` must name columns that \
             identify a row",
            self.name()
        ))
    }

    pub fn lack_of_key(&self) -> String {
        format!(
            "{0} has no primary key; name the columns that identify a row in `types.{0}.key`",
            self.name()
        )
    }

    /// None unless the foreign key gives the whole of the target's key, from visible fields.
    fn fields_naming(&self, foreign_key: &ForeignKey, target: &TypeSettings) -> Option<Vec<usize>> {
        let dialect = self.served.dialect;
        let referenced = foreign_key.or_primary_key(&foreign_key.target_columns);
        let field_for = |key_column: &String| {
            let at = referenced
                .iter()
                .position(|name| dialect.same_name(name, key_column))?;
            let column = foreign_key.columns.get(at)?;
            self.fields
                .iter()
                .position(|field| dialect.same_name(&field.column.name, column))
        };
        let fields: Option<Vec<_>> = foreign_key
            .or_primary_key(&target.key)
            .iter()
            .map(field_for)
            .collect();
        fields.filter(|fields| !fields.is_empty())
    }
}

fn key(served: &Served) -> Result<Vec<Column>> {
    let columns = |names: &[String]| -> Result<Vec<Column>> {
        (names.iter().map(|name| served.column("key", name).cloned())).collect()
    };
    let settings = served.settings;
    let key = match settings.key.as_slice() {
        [] => columns(&served.table.primary_key).unwrap_or_default(),
        configured => columns(configured)?,
    };
    let is_named = |column: &Column| {
        let mut named = settings.hidden().iter().chain(&settings.key);
        named.any(|name| served.dialect.same_name(name, &column.name))
    };
    match key.iter().find(|column| !served.shows(&column.name)) {
        None if key.is_empty() => Ok(Vec::from_iter(rowid(&served.table))),
        None => Ok(key),
        Some(column) if is_named(column) => {
            let problem = format!("every id would show {:?}; set another `key`", column.name);
            Err(served.misconfigured("hidden", problem))
        }
        // Not the row id either, which may be that very column.
        Some(_) => Ok(Vec::new()),
    }
}

/// A column may have taken any of the row id's three names.
fn rowid(table: &Table) -> Option<Column> {
    let is_free = |name: &&str| {
        !table
            .columns
            .iter()
            .any(|column| column.name.eq_ignore_ascii_case(name))
    };
    let name = ["rowid", "_rowid_", "oid"].into_iter().find(is_free)?;
    table.has_rowid.then(|| Column {
        name: name.into(),
        sql_type: "INTEGER".into(),
        kind: Kind::Untyped,
        family: Family::Any,
        class: None,
        nullable: false,
        takes_any_text: false,
        comment: None,
        values: Vec::new(),
    })
}

fn name_fields(type_name: &str, columns: Vec<Column>) -> Vec<Field> {
    let wanted = columns.iter().map(|column| match &*column.name {
        name if RESERVED_NAMES.contains(&name) => format!("{type_name}_{name}"),
        name => name.to_owned(),
    });
    let names = Names::besides(RESERVED_NAMES).claim_all(&wanted.collect::<Vec<_>>());
    let fields = names.into_iter().zip(columns);
    fields
        .map(|(name, column)| Field { name, column })
        .collect()
}
