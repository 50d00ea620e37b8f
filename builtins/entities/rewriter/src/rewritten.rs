//! A rewritten statement, in each form in which it is sent to the database.

use std::collections::BTreeSet;

use crate::reference::Reference;
use crate::{Dialect, Source, Table, allowed, hints};

pub struct Rewritten {
    pub(crate) dialect: Dialect,
    pub(crate) references: Vec<Reference>,
    pub(crate) words: BTreeSet<String>,
    /// The statement's own `WITH` queries, and those that views became.
    pub(crate) queries: Vec<String>,
    pub(crate) body: String,
    /// Each name that we made up, with the one that it replaces.
    pub(crate) generated: Vec<(String, String)>,
    pub(crate) functions: BTreeSet<String>,
}

impl Rewritten {
    /// The statement on empty stand-ins for its tables. It has the same columns and the same
    /// mistakes, so the engine can report those with no rule in sight.
    pub fn rehearsal(&self) -> String {
        let stand_ins = self.references.iter().map(|reference| {
            let stand_in = reference.stand_in(&self.words, self.dialect);
            // A view's query is rehearsed too.
            match reference.table.source {
                Source::Stored { .. } => stand_in,
                Source::View { .. } => reference.definition(&self.words, self.dialect),
            }
        });
        self.after(stand_ins, &self.body)
    }

    /// Whether the rehearsal is meant to read this. Anything else is a table that we missed.
    pub fn expects(&self, source: &str) -> bool {
        let is_function = |name: &String| name.rsplit('.').next() == Some(source);
        self.generated.iter().any(|(name, _)| name == source)
            || self.functions.iter().any(is_function)
    }

    /// The `WITH` queries that [`body`](Self::body) needs.
    pub fn definitions(&self) -> Vec<String> {
        self.tables_defined().chain(self.queries.clone()).collect()
    }

    pub fn body(&self) -> &str {
        &self.body
    }

    /// Runs the rules without the caller's expressions, to tell whose fault an error is.
    pub fn rules_alone(&self) -> Option<String> {
        let counts: Vec<_> = (self.references.iter())
            .filter(|reference| reference.rule.is_some())
            .map(|reference| format!("(SELECT count(*) FROM {})", reference.query_name))
            .collect();
        let select = format!("SELECT {}", counts.join(", "));
        (!counts.is_empty()).then(|| self.after(self.tables_defined(), &select))
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.references.iter().map(|reference| &*reference.table)
    }

    pub fn is_random(&self) -> bool {
        self.functions
            .iter()
            .any(|name| allowed::may_be_random(name))
    }

    /// An engine's message in the statement's own terms, with the nearest names to an unknown one.
    pub fn explain(&self, message: &str) -> String {
        let restore = |message: String, (ours, theirs): &(String, String)| {
            message.replace(ours.as_str(), theirs)
        };
        let message = self.generated.iter().fold(message.to_owned(), restore);
        let Some(missing) = hints::missing_column(&message) else {
            return message;
        };
        let spell = |name: &str| self.dialect.spell(name);
        let columns = self
            .references
            .iter()
            .filter(|it| !it.is_in_view)
            .flat_map(|reference| {
                let columns = reference.table.columns.iter();
                columns.map(|column| format!("{}.{}", spell(&reference.alias), spell(&column.name)))
            });
        let hint = hints::unknown("column", missing, columns);
        match message.contains("string literal") {
            true => format!("{hint} Text goes in single quotes."),
            false => hint,
        }
    }

    fn tables_defined(&self) -> impl Iterator<Item = String> {
        (self.references.iter()).map(|reference| reference.definition(&self.words, self.dialect))
    }

    /// `RECURSIVE` lets the queries come in any order.
    fn after(&self, tables: impl Iterator<Item = String>, select: &str) -> String {
        let queries: Vec<_> = tables.chain(self.queries.clone()).collect();
        match queries.is_empty() {
            true => select.to_owned(),
            false => format!("WITH RECURSIVE {} {select}", queries.join(", ")),
        }
    }
}
