//! Prints a syntax tree as SQL. Each form that is printed here is allowed, and no other.
//!
//! No parentheses are added or dropped, so operators bind as the engine would have bound them in
//! the original, even where the parser thinks otherwise. Structs are taken apart field by field,
//! so that a clause which the parser learns later stops the build and is not silently lost.

mod call;
mod expression;
mod from;
mod joins;
mod names;
mod query;
mod select;

use std::collections::BTreeSet;

use self::joins::Joined;
use self::query::NamedQuery;
use crate::error::refuse;
use crate::parse::{self, Parsed};
use crate::reference::Reference;
use crate::scope::Frame;
use crate::{Context, Dialect, Result, Rewritten};

/// A chain of operators is as deep as it is long.
const MAX_DEPTH: usize = 300;

struct Printer<'a> {
    context: Context<'a>,
    dialect: Dialect,
    references: Vec<Reference>,
    words: BTreeSet<String>,
    /// The `WITH` queries that views became.
    views: Vec<String>,
    generated: Vec<(String, String)>,
    functions: BTreeSet<String>,
    /// The relations in scope, innermost last.
    frames: Vec<Frame>,
    /// The statement's `WITH` queries that are in scope, innermost last.
    named: Vec<NamedQuery>,
    depth: usize,
    subqueries: usize,
    /// Counts each `OR` but those that parentheses clearly enclose.
    open_ors: usize,
}

/// A query, and the names that its columns are known to have.
struct Printed {
    sql: String,
    columns: Vec<String>,
}

pub fn statement(parsed: &Parsed, context: Context<'_>) -> Result<Rewritten> {
    let mut printer = Printer::new(context);
    printer.words.clone_from(&parsed.words);
    let queries = printer.with(&parsed.query)?;
    let body = printer.query_after_with(&parsed.query, None)?;
    Ok(printer.finish(queries, body.sql))
}

pub fn view(definition: &str, context: Context<'_>) -> Result<Rewritten> {
    let mut printer = Printer::new(context);
    let name = printer.view("view", definition)?;
    Ok(printer.finish(Vec::new(), format!("SELECT * FROM {name}")))
}

impl<'a> Printer<'a> {
    fn new(context: Context<'a>) -> Self {
        Self {
            context,
            dialect: context.dialect,
            references: Vec::new(),
            words: BTreeSet::new(),
            views: Vec::new(),
            generated: Vec::new(),
            functions: BTreeSet::new(),
            frames: Vec::new(),
            named: Vec::new(),
            depth: 0,
            subqueries: 0,
            open_ors: 0,
        }
    }

    fn finish(self, queries: Vec<String>, body: String) -> Rewritten {
        Rewritten {
            dialect: self.dialect,
            references: self.references,
            words: self.words,
            queries: [self.views, queries].concat(),
            generated: self.generated,
            functions: self.functions,
            body,
        }
    }

    /// A name like `original` that nothing else in the statement has.
    fn generate(&mut self, original: &str) -> String {
        let name = format!("#{} {original}", self.generated.len() + 1);
        let name = self.dialect.shorten(name);
        self.generated.push((name.clone(), original.to_owned()));
        name
    }

    fn deeper<T>(&mut self, print: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return refuse(parse::TOO_DEEP);
        }
        self.depth += 1;
        let printed = print(self);
        self.depth -= 1;
        printed
    }

    /// Prints each item, with commas between.
    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> Result<String>,
    ) -> Result<String> {
        let printed = items.into_iter().map(|item| print(self, item));
        Ok(printed.collect::<Result<Vec<_>>>()?.join(", "))
    }
}

/// `text` after a space and its keyword, or nothing if there is no text.
fn clause(keyword: &str, text: &str) -> String {
    match text.is_empty() {
        true => String::new(),
        false => format!(" {keyword} {text}"),
    }
}

fn when(condition: bool, text: &'static str) -> &'static str {
    if condition { text } else { "" }
}
