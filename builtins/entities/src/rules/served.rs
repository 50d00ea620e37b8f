//! A type, with the columns that it shows. Hidden ones go no further than this file.

use std::fmt::Display;
use std::rc::Rc;

use purvey_sdk::{Error, Result};
use rewriter::Dialect;

use crate::database::{Column, Database, Relation, Table};
use crate::settings::{self, Settings, TypeSettings, misconfigured};

pub struct Served<'a> {
    pub name: &'a str,
    pub settings: &'a TypeSettings,
    pub relation: &'a Relation,
    pub table: Rc<Table>,
    /// The visible ones.
    pub columns: Vec<Column>,
    pub dialect: Dialect,
}

impl<'a> Served<'a> {
    pub(super) fn new(
        name: &'a str,
        relation: &'a Relation,
        all_settings: &'a Settings,
        database: &Database,
    ) -> Result<Self> {
        let (settings, dialect) = (all_settings.of(name), database.dialect);
        let table = database.table(relation)?;
        let is_visible = |column: &&Column| {
            !all_settings.hides(&column.name) && shows(settings, column, dialect)
        };
        let served = Self {
            columns: table.columns.iter().filter(is_visible).cloned().collect(),
            name,
            settings,
            relation,
            table,
            dialect,
        };
        // A column that was misspelt, or has been renamed, would be shown.
        let listed = settings.columns.as_deref().unwrap_or_default();
        for (setting, patterns) in [("hidden", settings.hidden()), ("columns", listed)] {
            let mut columns = patterns
                .iter()
                .map(|pattern| served.column(setting, pattern));
            columns.try_for_each(|column| column.map(drop))?;
        }
        Ok(served)
    }

    /// The first column, visible or not, that a setting names.
    pub fn column(&self, setting: &str, pattern: &str) -> Result<&Column> {
        let columns = &self.table.columns;
        let found = columns
            .iter()
            .find(|column| names(pattern, column, self.dialect));
        found.ok_or_else(|| {
            let nearest = rewriter::nearest(pattern, columns.iter().map(|column| &column.name));
            let table = &self.relation.name;
            self.misconfigured(
                setting,
                format_args!("{table:?} has no readable column {pattern:?}.{nearest}"),
            )
        })
    }

    pub fn shows(&self, column: &str) -> bool {
        self.columns.iter().any(|shown| shown.name == column)
    }

    /// A row rule may read the clock or other tables, and no tag tells when its answer changes.
    pub fn has_row_rule(&self) -> bool {
        self.settings.restricts_rows() || self.table.has_row_security
    }

    pub fn list_tag(&self) -> String {
        format!("{}_list", self.name)
    }

    pub fn misconfigured(&self, setting: &str, problem: impl Display) -> Error {
        misconfigured(format_args!("types.{}.{setting}", self.name), problem)
    }
}

/// Whether a type's own `hidden` and `columns` let a column through.
pub(super) fn shows(settings: &TypeSettings, column: &Column, dialect: Dialect) -> bool {
    let has = |patterns: &[String]| patterns.iter().any(|it| names(it, column, dialect));
    !has(settings.hidden()) && settings.columns.as_deref().is_none_or(has)
}

fn names(pattern: &str, column: &Column, dialect: Dialect) -> bool {
    dialect.same_name(pattern, &column.name)
        || pattern.contains('*') && settings::matches(pattern, &column.name)
}
