//! The granted database, and what it says of its own tables.

mod relation;
mod table;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use purvey_sdk::sql::{self, Description, Value};
use purvey_sdk::{Context, Error, Result};
use rewriter::Dialect;
use serde::de::DeserializeOwned;

pub use self::relation::{Relation, RelationId, RelationKind};
pub use self::table::{Column, ForeignKey, Kind, Overlap, Table, View};

type Rows = Vec<Vec<Value>>;

/// How the host starts its message when a value does not fit its type.
pub const INVALID_VALUE: &str = "invalid parameter: ";

/// Remembers the tables and views that it has described. That is safe: the host reuses an instance only
/// while nothing that it has read can have changed.
pub struct Database {
    name: String,
    pub dialect: Dialect,
    tables: RefCell<BTreeMap<RelationId, Rc<Table>>>,
    views: RefCell<BTreeMap<RelationId, Option<View>>>,
}

impl Database {
    pub fn open(name: &str) -> Result<Self> {
        let dialect = sql::dialect(name).context(format_args!(
            "`allow.databases` has no `{name}`; add it, or set `configuration.database`"
        ))?;
        Ok(Self {
            name: name.to_owned(),
            dialect: match dialect {
                sql::Dialect::Sqlite => Dialect::Sqlite,
                sql::Dialect::Postgres => Dialect::Postgres,
            },
            tables: RefCell::default(),
            views: RefCell::default(),
        })
    }

    /// By name. PostgreSQL's own catalogs are left out, unless they are `wanted`.
    pub fn relations(&self, wanted: &[&str]) -> Result<Vec<Relation>> {
        let statement = match self.dialect {
            Dialect::Sqlite => include_str!("sqlite_relations.sql"),
            Dialect::Postgres => include_str!("postgres_relations.sql"),
        };
        let mut lists = self.json(statement, &[serde_json::to_string(wanted)?.into()])?;
        lists.pop().context("the database lists no tables")
    }

    pub fn table(&self, relation: &Relation) -> Result<Rc<Table>> {
        self.prefetch([relation])?;
        let table = self.tables.borrow().get(&relation.id).cloned();
        table.context(format_args!("{} has just been dropped", relation.name))
    }

    /// Describes tables that will be needed. PostgreSQL is asked about all of them at once.
    pub fn prefetch<'a>(&self, relations: impl IntoIterator<Item = &'a Relation>) -> Result<()> {
        let ids = relations.into_iter().map(|relation| &*relation.id);
        let ids: Vec<_> = ids
            .filter(|id| !self.tables.borrow().contains_key(*id))
            .collect();
        let (statement, batches) = match self.dialect {
            _ if ids.is_empty() => return Ok(()),
            Dialect::Sqlite => (
                include_str!("sqlite_table.sql"),
                ids.into_iter().map(str::to_owned).collect(),
            ),
            Dialect::Postgres => (
                include_str!("postgres_table.sql"),
                vec![format!("{{{}}}", ids.join(","))],
            ),
        };
        for batch in batches {
            for table in self.json::<Table>(statement, &[batch.into()])? {
                self.tables
                    .borrow_mut()
                    .insert(table.id.clone(), Rc::new(table));
            }
        }
        Ok(())
    }

    /// None if it is no view, or one that the database cannot read.
    pub fn view(&self, relation: &Relation) -> Result<Option<View>> {
        if let Some(view) = self.views.borrow().get(&relation.id) {
            return Ok(view.clone());
        }
        let view = self.describe_view(relation)?;
        (self.views.borrow_mut()).insert(relation.id.clone(), view.clone());
        Ok(view)
    }

    fn describe_view(&self, relation: &Relation) -> Result<Option<View>> {
        if relation.kind == RelationKind::Table {
            return Ok(None);
        }
        if self.dialect == Dialect::Postgres {
            let id = relation.id.as_str().into();
            return Ok(self.json(include_str!("postgres_view.sql"), &[id])?.pop());
        }
        let definition =
            "SELECT json_quote(sql) FROM sqlite_schema WHERE type = 'view' AND name = $1";
        let Some(definition) = self
            .json(definition, &[relation.name.as_str().into()])?
            .pop()
        else {
            return Ok(None);
        };
        let everything = format!("SELECT * FROM {}", relation.sql_name(self.dialect));
        let sources = match self.describe(&everything) {
            Err(error) if !is_outage(&error) => return Ok(None),
            described => described?.sources,
        };
        let ids = sources.iter().map(|name| name.to_ascii_lowercase());
        Ok(Some(View {
            definition: Some(definition),
            reads: ids.filter(|id| *id != relation.id).collect(),
            may_read_more: false,
        }))
    }

    /// Where a table overlaps any of `others` but its own ancestors.
    pub fn overlaps(&self, relation: &Relation, others: &[&RelationId]) -> Result<Vec<Overlap>> {
        if others.is_empty() {
            return Ok(Vec::new());
        }
        let parameters = [
            relation.id.as_str().into(),
            serde_json::to_string(others)?.into(),
        ];
        self.json(include_str!("postgres_overlaps.sql"), &parameters)
    }

    pub fn describe(&self, statement: &str) -> Result<Description> {
        sql::describe(&self.name, statement)
    }

    pub fn query(&self, statement: &str, parameters: &[Value]) -> Result<Rows> {
        Ok(sql::query(&self.name, statement, parameters)?.rows)
    }

    fn json<T: DeserializeOwned>(&self, statement: &str, parameters: &[Value]) -> Result<Vec<T>> {
        let values = self.query(statement, parameters)?.into_iter().flatten();
        let parsed = values.filter_map(|value| match value {
            Value::Text(text) => Some(serde_json::from_str(&text)),
            _ => None,
        });
        Ok(parsed.collect::<Result<_, _>>()?)
    }
}

/// Whether an error says nothing about the statement.
pub fn is_outage(error: &Error) -> bool {
    error.to_string().starts_with("the database is unavailable")
}

/// Whether a value in the statement does not fit the type that its place needs.
pub fn is_invalid_value(error: &Error) -> bool {
    error.to_string().starts_with(INVALID_VALUE)
}

pub fn is_too_large(error: &Error) -> bool {
    error.to_string().starts_with("the result is larger than")
}
