//! Copies conditions beneath a table's barrier, so that its indexes are used.
//!
//! They are tested on withheld rows too, so only those that cannot fail are copied: a column
//! compared with literals, or with the visible values of a column that it is joined to. Each is
//! false for NULL, so it drops no row that an outer join would have needed.

use std::ops::Range;

use sqlparser::ast::{BinaryOperator, DataType, Expr, InTarget, UnaryOperator, Value};

use crate::reference::Reference;
use crate::scope::{self, Frame, Place};
use crate::{Column, Dialect, Family};

/// What every row of a `SELECT` that comes from `relations` meets.
pub struct Condition<'a> {
    pub test: Test<'a>,
    pub relations: Range<usize>,
    /// The relations that its names can refer to.
    pub in_scope: Range<usize>,
}

pub enum Test<'a> {
    Expression(&'a Expr),
    /// The columns that `USING` names.
    Equal(Place, Place),
}

pub struct Narrowing<'a> {
    dialect: Dialect,
    frame: &'a Frame,
    references: &'a mut [Reference],
    /// For each relation, how few rows its own filters are likely to leave.
    strengths: Vec<Strength>,
    /// The first column's rows matter only if the second has their value.
    joins: Vec<(Place, Place)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    None,
    Range,
    Equality,
    Key,
}

impl<'a> Narrowing<'a> {
    pub fn new(frame: &'a Frame, references: &'a mut [Reference], dialect: Dialect) -> Self {
        Self {
            strengths: vec![Strength::None; frame.len()],
            joins: Vec::new(),
            dialect,
            frame,
            references,
        }
    }

    pub fn apply(mut self, conditions: &[Condition<'_>]) {
        for condition in conditions {
            match condition.test {
                Test::Expression(expression) => self.conjuncts(expression, condition),
                Test::Equal(a, b) => self.join(a, b, condition),
            }
        }
        self.follow_joins();
    }

    fn conjuncts(&mut self, expression: &Expr, condition: &Condition<'_>) {
        match expression {
            Expr::Nested(inner) => self.conjuncts(inner, condition),
            Expr::BinaryOp {
                left,
                op: BinaryOperator::And,
                right,
            } => {
                self.conjuncts(left, condition);
                self.conjuncts(right, condition);
            }
            // Anything that cannot be copied is simply left out.
            _ => drop(self.conjunct(expression, condition)),
        }
    }

    fn conjunct(&mut self, expression: &Expr, condition: &Condition<'_>) -> Option<()> {
        let place = |expression: &Expr| {
            scope::place(self.frame, expression, self.dialect)
                .filter(|place| condition.in_scope.contains(&place.relation))
        };
        let (place, strength, test) = match expression {
            Expr::BinaryOp { left, op, right } => {
                let (place, op, value) = match (place(left), place(right)) {
                    (Some(a), Some(b)) if *op == BinaryOperator::Eq => {
                        self.join(a, b, condition);
                        return Some(());
                    }
                    (Some(place), None) => (place, op.clone(), right),
                    (None, Some(place)) => (place, mirrored(op)?, left),
                    _ => return None,
                };
                let strength = match mirrored(&op)? {
                    BinaryOperator::Eq => Strength::Equality,
                    _ => Strength::Range,
                };
                (
                    place,
                    strength,
                    format!("{op} {}", self.literal(value, place)?),
                )
            }
            Expr::In {
                expr,
                target: InTarget::List(list),
                negated: false,
                ..
            } => {
                let place = place(expr)?;
                let values = list.iter().map(|value| self.literal(value, place));
                let values = values.collect::<Option<Vec<_>>>()?.join(", ");
                (place, Strength::Equality, format!("IN ({values})"))
            }
            Expr::Between {
                expr,
                negated: false,
                low,
                high,
            } => {
                let place = place(expr)?;
                let (low, high) = (self.literal(low, place)?, self.literal(high, place)?);
                (place, Strength::Range, format!("BETWEEN {low} AND {high}"))
            }
            _ => return None,
        };
        if condition.relations.contains(&place.relation) {
            self.filter(place, strength, &test)?;
        }
        Some(())
    }

    fn filter(&mut self, place: Place, strength: Strength, test: &str) -> Option<()> {
        let name = self.column(place)?.name.clone();
        let reference = &mut self.references[self.frame[place.relation].reference?];
        let is_key = strength == Strength::Equality && reference.table.primary_key == [&*name];
        let known = &mut self.strengths[place.relation];
        *known = (*known).max(if is_key { Strength::Key } else { strength });
        let filter = format!("{} {test}", self.dialect.quote(&name));
        reference.filters.push(filter);
        Some(())
    }

    fn join(&mut self, a: Place, b: Place, condition: &Condition<'_>) {
        let class = |place| self.column(place)?.class.as_ref();
        if a.relation != b.relation && class(a).is_some() && class(a) == class(b) {
            let applies = |(to, _): &(Place, Place)| condition.relations.contains(&to.relation);
            self.joins
                .extend([(a, b), (b, a)].into_iter().filter(applies));
        }
    }

    /// Spreads out from the most selective filters. Each relation is reached once, so no query
    /// comes to depend on itself.
    fn follow_joins(&mut self) {
        let mut starts: Vec<_> = (0..self.frame.len())
            .filter(|&relation| self.strengths[relation] > Strength::None)
            .collect();
        starts.sort_by_key(|&relation| std::cmp::Reverse(self.strengths[relation]));
        let mut reached = vec![false; self.frame.len()];
        for start in starts {
            reached[start] = true;
            while let Some(&(to, from)) = (self.joins.iter())
                .find(|(to, from)| reached[from.relation] && !reached[to.relation])
            {
                reached[to.relation] = true;
                if let Some(values) = self.values(from) {
                    self.filter(to, Strength::Range, &format!("IN ({values})"));
                }
            }
        }
    }

    fn values(&self, place: Place) -> Option<String> {
        let column = self.dialect.quote(&self.column(place)?.name);
        Some(self.references[self.frame[place.relation].reference?].values_of(&column))
    }

    fn column(&self, place: Place) -> Option<&Column> {
        let reference = &self.references[self.frame[place.relation].reference?];
        reference.table.columns.get(place.column)
    }

    /// A literal that every value of the column can be compared with.
    fn literal(&self, expression: &Expr, place: Place) -> Option<String> {
        let family = self.column(place)?.family;
        let only = |wanted, text: String| [Family::Any, wanted].contains(&family).then_some(text);
        let time = |text: &Value, data_type: &DataType| match (string(text)?, data_type) {
            (text, DataType::Date | DataType::Timestamp(..)) if family == Family::Time => {
                Some(format!("{}::{data_type}", self.dialect.text(text)))
            }
            _ => None,
        };
        match expression {
            Expr::Nested(inner) => self.literal(inner, place),
            Expr::Value(value) => match &value.value {
                Value::Number(digits, _) => only(Family::Number, digits.clone()),
                Value::Boolean(value) if family == Family::Boolean => Some(value.to_string()),
                _ if matches!(family, Family::Opaque | Family::Incomparable) => None,
                other => string(other).map(|text| self.dialect.text(text)),
            },
            Expr::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            } => match &**expr {
                Expr::Value(value) if let Value::Number(digits, _) = &value.value => {
                    only(Family::Number, format!("-{digits}"))
                }
                _ => None,
            },
            Expr::TypedString(typed) => time(&typed.value.value, &typed.data_type),
            Expr::Cast {
                expr, data_type, ..
            } => match &**expr {
                Expr::Value(value) => time(&value.value, data_type),
                _ => None,
            },
            _ => None,
        }
    }
}

fn string(value: &Value) -> Option<&str> {
    match value {
        Value::SingleQuotedString(text) | Value::EscapedStringLiteral(text) => Some(text),
        _ => None,
    }
}

/// The comparison that means the same with its sides swapped.
fn mirrored(operator: &BinaryOperator) -> Option<BinaryOperator> {
    use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq};
    match operator {
        Eq => Some(Eq),
        Lt => Some(Gt),
        Gt => Some(Lt),
        LtEq => Some(GtEq),
        GtEq => Some(LtEq),
        _ => None,
    }
}
