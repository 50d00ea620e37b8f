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
        match path {
            [name] if self.is_whole_row(name) => {
                self.whole(&self.dialect.name(name), &mut Vec::new())
            }
            // Kept as it is, so that SQLite says if it looks like a string.
            [name] if name.quote_style == Some('"') => Ok(enclose(&self.dialect.name(name), '"')),
            [name] => Ok(self.identifier(name)),
            [relation, name] | [_, relation, name] => {
                self.qualified(&self.dialect.name(relation), &self.dialect.name(name))
            }
            _ => refuse("name a column as COLUMN or TABLE.COLUMN"),
        }
    }

    /// In PostgreSQL, a relation's name is also its row, as in `to_json(film)`.
    pub(super) fn is_whole_row(&self, name: &Ident) -> bool {
        let name = self.dialect.name(name);
        self.dialect == Dialect::Postgres
            && self.relation(&name).is_some()
            && (self.in_scope()).all(|relation| relation.position(&name, self.dialect).is_none())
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
    fn qualified(&self, relation: &str, column: &str) -> Result<String> {
        let dialect = self.dialect;
        let alias = match (self.relation(relation), dialect) {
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
