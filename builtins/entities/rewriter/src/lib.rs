//! Rewrites a caller's SQL so that it reads only the tables, columns and rows that they may see.
//!
//! None of the caller's text reaches the database. The statement is parsed and printed anew, and
//! what the printer does not know is refused. Each table becomes a `WITH` query of the visible
//! columns and rows, under a name that the caller cannot write.

mod allowed;
mod dialect;
mod error;
mod hints;
mod narrowing;
mod parse;
mod print;
mod reference;
mod rewritten;
mod scope;
mod tables;
mod variables;

pub use self::allowed::may_be_random;
pub use self::dialect::Dialect;
pub use self::error::{Error, Result};
pub use self::hints::nearest;
pub use self::rewritten::Rewritten;
pub use self::tables::{Column, Family, Source, Table, Tables};
pub use self::variables::substitute;

/// What a statement is read against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub dialect: Dialect,
    pub tables: &'a dyn Tables,
    /// Functions that the operator allows, besides the ordinary ones.
    pub functions: &'a [String],
}

pub fn rewrite(statement: &str, context: Context<'_>) -> Result<Rewritten> {
    print::statement(&parse::query(statement, context.dialect)?, context)
}

/// Rewrites a query for all of a view, to find out whether the caller can have it.
pub fn rewrite_view(definition: &str, context: Context<'_>) -> Result<Rewritten> {
    print::view(definition, context)
}
