//! What the names in a `FROM` clause stand for.

use sqlparser::ast::{Expr, Ident};

use crate::Dialect;

/// A table, subquery or function in a `FROM` clause.
pub struct Relation {
    /// What the statement calls it.
    pub name: String,
    /// What we call it: never the same as another relation in scope, so the engine cannot
    /// disagree with us about which one is meant.
    pub alias: String,
    /// Names that are certainly its columns. It may have more.
    pub columns: Vec<String>,
    /// Its place among the statement's references, if it is a table with its own column names.
    pub reference: Option<usize>,
}

/// The relations of one `SELECT`.
pub type Frame = Vec<Relation>;

/// A column of a frame's relation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub relation: usize,
    pub column: usize,
}

impl Relation {
    pub fn position(&self, column: &str, dialect: Dialect) -> Option<usize> {
        (self.columns.iter()).position(|known| dialect.same_name(known, column))
    }
}

/// The column of `frame` that an expression is. Of several with one name it is the first, as it is
/// after `USING`; without that, the engine refuses the name.
pub fn place(frame: &Frame, expression: &Expr, dialect: Dialect) -> Option<Place> {
    let path: &[Ident] = match expression {
        Expr::Nested(inner) => return place(frame, inner, dialect),
        Expr::Identifier(name) => std::slice::from_ref(name),
        Expr::CompoundIdentifier(path) if path.len() == 2 => path,
        _ => return None,
    };
    let (column, qualifiers) = path.split_last()?;
    let qualifier = qualifiers.last().map(|name| dialect.name(name));
    let column = dialect.name(column);
    frame.iter().enumerate().find_map(|(at, relation)| {
        let is_meant = (qualifier.iter()).all(|name| dialect.same_name(name, &relation.name));
        Some(Place {
            column: relation.position(&column, dialect).filter(|_| is_meant)?,
            relation: at,
        })
    })
}
