//! Names of columns and relations. All are printed in quotes, so none can be a keyword.

use std::ops::Range;

use sqlparser::ast::{Ident, ObjectName};

use super::Printer;
use crate::dialect::enclose;
use crate::error::{refuse, unsupported};
use crate::scope::{Frame, Relation};
use crate::{Dialect, Result, hints};

impl Printer<'_> {
    pub(super) fn frame(&self) -> &Frame {
        const NONE: &Frame = &Vec::new();
        self.frames.last().unwrap_or(NONE)
    }

    pub(super) fn identifier(&self, name: &Ident) -> String {
        self.dialect.quote(&self.dialect.name(name))
    }

    pub(super) fn alias_name(&self, name: &Ident) -> Result<String> {
        match (self.dialect, name.quote_style) {
            // PostgreSQL would join it to a string before it.
            (Dialect::Postgres, Some('\'')) => unsupported("a name in single quotes"),
            _ => Ok(self.dialect.name(name)),
        }
    }

    pub(super) fn path(&self, name: &ObjectName) -> Result<Vec<String>> {
        let parts = name.0.iter().map(|part| match part.as_ident() {
            Some(name) => Ok(self.dialect.name(name)),
            None => unsupported("a computed name"),
        });
        parts.collect()
    }

    pub(super) fn single_name(&self, name: &ObjectName) -> Result<String> {
        match <[String; 1]>::try_from(self.path(name)?) {
            Ok([name]) => Ok(name),
            Err(path) => refuse(format_args!("write {} without a dot", path.join("."))),
        }
    }

    /// Names in parentheses, or nothing if there are none.
    pub(super) fn column_list<'q>(&self, names: impl IntoIterator<Item = &'q Ident>) -> String {
        let names: Vec<_> = names.into_iter().map(|it| self.identifier(it)).collect();
        match names.is_empty() {
            true => String::new(),
            false => format!("({})", names.join(", ")),
        }
    }

    pub(super) fn column(&mut self, path: &[&Ident]) -> Result<String> {
        let dialect = self.dialect;
        let names: Vec<_> = path.iter().map(|name| dialect.name(name)).collect();
        match (&names[..], dialect) {
            // Kept as it is, so that SQLite says if it looks like a string.
            ([name], Dialect::Sqlite) if path[0].quote_style == Some('"') => Ok(enclose(name, '"')),
            ([name], _) => {
                if dialect == Dialect::Postgres && self.relation(name).is_some() {
                    self.whole(name, &mut Vec::new())?;
                }
                Ok(dialect.quote(&self.bare_name(path[0])))
            }
            ([relation, column], _) => self.qualified(self.relation(relation), relation, column),
            ([schema, table, column], _) => {
                let meant = self.context.tables.find(Some(schema), table)?;
                let is_meant = |relation: &&Relation| {
                    let table_id = relation.reference.map(|at| &self.references[at].table.id);
                    dialect.same_name(&relation.name, table)
                        && meant
                            .as_ref()
                            .is_some_and(|meant| Some(&meant.id) == table_id)
                };
                match self.in_scope().find(is_meant) {
                    None => self.unknown_relation(&format!("{schema}.{table}")),
                    found => self.qualified(found, table, column),
                }
            }
            _ => refuse("name a column as COLUMN or TABLE.COLUMN"),
        }
    }

    /// In PostgreSQL, a relation's name that no column has is its row, as in `to_json(film)`.
    pub(super) fn bare_name(&self, name: &Ident) -> String {
        let name = self.dialect.name(name);
        let is_column = (self.in_scope()).any(|it| it.position(&name, self.dialect).is_some());
        match self.relation(&name) {
            Some(relation) if self.dialect == Dialect::Postgres && !is_column => {
                relation.alias.clone()
            }
            _ => name,
        }
    }

    /// Prints `name.*`, and adds that relation's columns to `columns`.
    pub(super) fn all_of(
        &mut self,
        name: &ObjectName,
        columns: &mut Vec<String>,
    ) -> Result<String> {
        let name = self.path(name)?.pop().unwrap_or_default();
        Ok(self.whole(&name, columns)? + ".*")
    }

    /// Notes that all columns of these relations are used, and gives their names.
    pub(super) fn use_whole(&mut self, relations: Range<usize>) -> Vec<String> {
        let mut columns = Vec::new();
        for relation in self
            .frames
            .last()
            .map_or(&[][..], |frame| &frame[relations])
        {
            if let Some(at) = relation.reference {
                self.references[at].is_whole = true;
            }
            columns.extend_from_slice(&relation.columns);
        }
        columns
    }

    fn whole(&mut self, name: &str, columns: &mut Vec<String>) -> Result<String> {
        let Some(relation) = self.relation(name) else {
            return self.unknown_relation(name);
        };
        columns.extend_from_slice(&relation.columns);
        let (alias, reference) = (self.dialect.quote(&relation.alias), relation.reference);
        if let Some(at) = reference {
            self.references[at].is_whole = true;
        }
        Ok(alias)
    }

    /// To PostgreSQL, `t.f` is a call of `f(t)` unless `f` is a column. So it must be known as one.
    fn qualified(&self, found: Option<&Relation>, relation: &str, column: &str) -> Result<String> {
        let dialect = self.dialect;
        let alias = match (found, dialect) {
            (None, Dialect::Sqlite) => relation,
            (None, Dialect::Postgres) => return self.unknown_relation(relation),
            (Some(found), Dialect::Postgres) if found.position(column, dialect).is_none() => {
                let spell = |relation: &str, column: &str| {
                    format!("{}.{}", dialect.spell(relation), dialect.spell(column))
                };
                let known = (self.in_scope())
                    .flat_map(|other| other.columns.iter().map(|it| spell(&other.name, it)));
                return refuse(hints::unknown("column", &spell(relation, column), known));
            }
            (Some(found), _) => &found.alias,
        };
        Ok(format!(
            "{}.{}",
            dialect.quote(alias),
            dialect.quote(column)
        ))
    }

    fn relation(&self, name: &str) -> Option<&Relation> {
        (self.in_scope()).find(|relation| self.dialect.same_name(&relation.name, name))
    }

    fn in_scope(&self) -> impl Iterator<Item = &Relation> {
        self.frames.iter().rev().flatten()
    }

    fn unknown_relation<T>(&self, name: &str) -> Result<T> {
        let known = self.in_scope().map(|it| self.dialect.spell(&it.name));
        let name = format!("{} in FROM", self.dialect.spell(name));
        refuse(hints::unknown("table or alias", &name, known))
    }
}
