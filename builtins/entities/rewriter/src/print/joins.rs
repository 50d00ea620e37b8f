//! Joins, and what their conditions say of the rows that are needed.

use std::ops::Range;

use sqlparser::ast::{Expr, Join, JoinConstraint, JoinOperator, TableWithJoins};

use super::{Printer, when};
use crate::Result;
use crate::error::{unsupported, without};
use crate::narrowing::{Condition, Test};
use crate::scope::{Place, Relation};

/// What a `SELECT`'s clauses say of the rows that it needs.
#[derive(Default)]
pub struct Joined<'a> {
    pub conditions: Vec<Condition<'a>>,
    /// Whether there is a `RIGHT` or `FULL` join, after which a column of `USING` is not the
    /// first table's.
    pub keeps_right_rows: bool,
}

impl Printer<'_> {
    pub(super) fn joins<'q>(
        &mut self,
        item: &'q TableWithJoins,
        joined: &mut Joined<'q>,
    ) -> Result<String> {
        let first = self.frame().len();
        let mut sql = self.factor(&item.relation, joined)?;
        for join in &item.joins {
            let Join {
                relation,
                global,
                join_operator,
            } = join;
            without([("GLOBAL", *global)])?;
            let (kind, constraint) = match join_operator {
                JoinOperator::Join(on) | JoinOperator::Inner(on) => ("INNER", on),
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => ("LEFT", on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => ("RIGHT", on),
                JoinOperator::FullOuter(on) => ("FULL", on),
                JoinOperator::CrossJoin(on) => ("CROSS", on),
                _ => return unsupported("this kind of join"),
            };
            joined.keeps_right_rows |= matches!(kind, "RIGHT" | "FULL");
            let middle = self.frame().len();
            let right = self.factor(relation, joined)?;
            let end = self.frame().len();
            let filtered = if kind == "LEFT" {
                middle..end
            } else {
                first..end
            };
            let ending = match constraint {
                JoinConstraint::None => String::new(),
                JoinConstraint::Natural => {
                    self.use_whole(0..end);
                    String::new()
                }
                JoinConstraint::On(on) => {
                    format!(" ON {}", self.condition(on, first..end, filtered, joined)?)
                }
                JoinConstraint::Using(names) => {
                    let names = self.list(names, |printer, name| {
                        let name = printer.single_name(name)?;
                        let sides = [first..middle, middle..end];
                        joined
                            .conditions
                            .extend(printer.using(&name, sides, &filtered));
                        Ok(printer.dialect.quote(&name))
                    })?;
                    format!(" USING ({names})")
                }
                JoinConstraint::UsingAlias(..) => return unsupported("AS after USING"),
            };
            let natural = when(*constraint == JoinConstraint::Natural, " NATURAL");
            sql += &format!("{natural} {kind} JOIN {right}{ending}");
        }
        Ok(sql)
    }

    /// Prints a condition that the rows of `relations` must meet, and keeps it for narrowing.
    pub(super) fn condition<'q>(
        &mut self,
        condition: &'q Expr,
        in_scope: Range<usize>,
        relations: Range<usize>,
        joined: &mut Joined<'q>,
    ) -> Result<String> {
        let open_ors = self.open_ors;
        let sql = self.expression(condition)?;
        // The engine may bind an open OR more loosely than the parser did.
        if self.open_ors == open_ors {
            joined.conditions.push(Condition {
                test: Test::Expression(condition),
                in_scope,
                relations,
            });
        }
        Ok(sql)
    }

    fn using<'q>(
        &self,
        column: &str,
        sides: [Range<usize>; 2],
        relations: &Range<usize>,
    ) -> Option<Condition<'q>> {
        let [left, right] = sides.map(|mut side| {
            side.find_map(|relation| {
                let column = self.frame()[relation].position(column, self.dialect)?;
                Some(Place { relation, column })
            })
        });
        let (left, right) = (left?, right?);
        // SQLite takes the first relation that has the column, also from before a comma.
        let lacks_it = |earlier: &Relation| {
            earlier.reference.is_some() && earlier.position(column, self.dialect).is_none()
        };
        self.frame()[..left.relation]
            .iter()
            .all(lacks_it)
            .then(|| Condition {
                test: Test::Equal(left, right),
                relations: relations.clone(),
                in_scope: 0..self.frame().len(),
            })
    }
}
