//! Operators, literals and casts.

use sqlparser::ast::{
    AccessExpr, ArrayElemTypeDef, BinaryOperator, CaseWhen, CastKind, DataType, Expr, InTarget,
    Subscript, TypedString, UnaryOperator, Value,
};

use super::{Printer, clause, when};
use crate::error::{refuse, unsupported};
use crate::{Dialect, Result, allowed};

impl Printer<'_> {
    pub(super) fn expression(&mut self, expression: &Expr) -> Result<String> {
        self.deeper(|printer| match expression {
            // Apart from the rest, so that a long chain takes little of the stack.
            Expr::BinaryOp { left, op, right } => {
                printer.open_ors += usize::from(*op == BinaryOperator::Or);
                printer.infix(left, &operator(op)?, right)
            }
            _ => printer.operand(expression),
        })
    }

    /// An expression after its keyword, or nothing.
    pub(super) fn optional(&mut self, keyword: &str, expression: Option<&Expr>) -> Result<String> {
        Ok(clause(keyword, &self.list(expression, Self::expression)?))
    }

    pub(super) fn tuple(&mut self, items: &[Expr]) -> Result<String> {
        Ok(format!("({})", self.list(items, Self::expression)?))
    }

    pub(super) fn data_type(&mut self, data_type: &DataType) -> Result<String> {
        let written = data_type.to_string().to_ascii_lowercase();
        if allowed::is_type(self.dialect, &written) {
            return Ok(written);
        }
        // The database's own types are no secret if a visible column has them.
        match data_type {
            DataType::Array(ArrayElemTypeDef::SquareBracket(element, None)) => {
                return Ok(self.data_type(element)? + "[]");
            }
            DataType::Custom(name, modifiers) if modifiers.is_empty() => {
                let path: Vec<_> =
                    (self.path(name)?.iter().map(|it| self.dialect.spell(it))).collect();
                let name = path.join(".");
                let mut columns = self.references.iter().flat_map(|it| &it.table.columns);
                if self.dialect == Dialect::Postgres
                    && columns.any(|column| column.sql_type.trim_end_matches("[]") == name)
                {
                    return Ok(name);
                }
            }
            _ => {}
        }
        unsupported(format_args!("the type {written}"))
    }

    #[inline(never)]
    fn operand(&mut self, expression: &Expr) -> Result<String> {
        let not = |negated: &bool| when(*negated, "NOT ");
        match expression {
            Expr::Identifier(name) => self.column(&[name]),
            Expr::CompoundIdentifier(path) => self.column(&Vec::from_iter(path)),
            Expr::CompoundFieldAccess { root, access_chain } => self.subscripts(root, access_chain),
            Expr::Value(value) => self.literal(&value.value),
            Expr::Nested(inner) => {
                let open_ors = self.open_ors;
                let sql = self.expression(inner)?;
                if matches!(
                    **inner,
                    Expr::BinaryOp {
                        op: BinaryOperator::Or,
                        ..
                    }
                ) {
                    self.open_ors = open_ors;
                }
                Ok(format!("({sql})"))
            }
            Expr::UnaryOp { op, expr } => match op {
                UnaryOperator::Plus
                | UnaryOperator::Minus
                | UnaryOperator::Not
                | UnaryOperator::BitwiseNot => Ok(format!("{op} {}", self.expression(expr)?)),
                _ => unsupported(format_args!("the operator {op}")),
            },
            Expr::IsNull(inner) => self.postfix(inner, "IS NULL"),
            Expr::IsNotNull(inner) => self.postfix(inner, "IS NOT NULL"),
            Expr::IsTrue(inner) => self.postfix(inner, "IS TRUE"),
            Expr::IsNotTrue(inner) => self.postfix(inner, "IS NOT TRUE"),
            Expr::IsFalse(inner) => self.postfix(inner, "IS FALSE"),
            Expr::IsNotFalse(inner) => self.postfix(inner, "IS NOT FALSE"),
            Expr::IsUnknown(inner) => self.postfix(inner, "IS UNKNOWN"),
            Expr::IsNotUnknown(inner) => self.postfix(inner, "IS NOT UNKNOWN"),
            Expr::IsDistinctFrom(a, b) => self.infix(a, "IS DISTINCT FROM", b),
            Expr::IsNotDistinctFrom(a, b) => self.infix(a, "IS NOT DISTINCT FROM", b),
            Expr::AtTimeZone {
                timestamp,
                time_zone,
            } => self.infix(timestamp, "AT TIME ZONE", time_zone),
            Expr::In {
                expr,
                target,
                negated,
                global: false,
            } => {
                let target = match target {
                    InTarget::List(items) => self.tuple(items)?,
                    InTarget::Subquery(query) => format!("({})", self.subquery(query)?.sql),
                    _ => return refuse("IN takes a list or a SELECT, in parentheses"),
                };
                self.postfix(expr, &format!("{}IN {target}", not(negated)))
            }
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let range = self.infix(low, "AND", high)?;
                self.postfix(expr, &format!("{}BETWEEN {range}", not(negated)))
            }
            Expr::Like {
                negated,
                any,
                expr,
                pattern,
                escape_char,
            }
            | Expr::ILike {
                negated,
                any,
                expr,
                pattern,
                escape_char,
            } => {
                let like = match (expression, self.dialect) {
                    (Expr::Like { .. }, _) => "LIKE",
                    (_, Dialect::Postgres) => "ILIKE",
                    _ => return refuse("SQLite has no ILIKE; its LIKE ignores the case of A to Z"),
                };
                let operator = format!("{}{like}{}", not(negated), when(*any, " ANY"));
                let sql = self.infix(expr, &operator, pattern)?;
                Ok(sql + &self.optional("ESCAPE", escape_char.as_deref())?)
            }
            Expr::SimilarTo {
                negated,
                expr,
                pattern,
                escape_char,
            } => {
                let sql = self.infix(expr, &format!("{}SIMILAR TO", not(negated)), pattern)?;
                Ok(sql + &self.optional("ESCAPE", escape_char.as_deref())?)
            }
            Expr::AnyOp {
                left,
                compare_op,
                right,
                is_some: _,
            } => self.quantified(left, compare_op, "ANY", right),
            Expr::AllOp {
                left,
                compare_op,
                right,
            } => self.quantified(left, compare_op, "ALL", right),
            Expr::Cast {
                kind,
                expr,
                data_type,
                format: None,
            } => self.cast(kind, expr, data_type),
            Expr::TypedString(TypedString {
                data_type,
                value,
                uses_odbc_syntax: false,
            }) if self.dialect == Dialect::Postgres => {
                let data_type = self.data_type(data_type)?;
                Ok(format!("{data_type} {}", self.literal(&value.value)?))
            }
            Expr::Collate { expr, collation } => {
                let collation = self.dialect.quote(&self.single_name(collation)?);
                self.postfix(expr, &format!("COLLATE {collation}"))
            }
            Expr::Case {
                case_token: _,
                end_token: _,
                operand,
                conditions,
                else_result,
            } => self.case(operand.as_deref(), conditions, else_result.as_deref()),
            Expr::Exists { subquery, negated } => Ok(format!(
                "{}EXISTS ({})",
                not(negated),
                self.subquery(subquery)?.sql
            )),
            Expr::Subquery(query) => Ok(format!("({})", self.subquery(query)?.sql)),
            Expr::Tuple(items) => self.tuple(items),
            Expr::Array(array) if self.dialect == Dialect::Postgres => {
                let items = self.list(&array.elem, Self::expression)?;
                Ok(format!("{}[{items}]", when(array.named, "ARRAY")))
            }
            Expr::GroupingSets(sets) => self.grouping("GROUPING SETS", sets),
            Expr::Cube(sets) => self.grouping("CUBE", sets),
            Expr::Rollup(sets) => self.grouping("ROLLUP", sets),
            _ => self.call(expression),
        }
    }

    fn infix(&mut self, left: &Expr, operator: &str, right: &Expr) -> Result<String> {
        let left = self.expression(left)?;
        let right = self.expression(right)?;
        Ok([&left, operator, &right].join(" "))
    }

    fn postfix(&mut self, operand: &Expr, operator: &str) -> Result<String> {
        Ok(format!("{} {operator}", self.expression(operand)?))
    }

    fn quantified(
        &mut self,
        left: &Expr,
        comparison: &BinaryOperator,
        quantifier: &str,
        right: &Expr,
    ) -> Result<String> {
        let right = match right {
            Expr::Subquery(query) => self.subquery(query)?.sql,
            array => self.expression(array)?,
        };
        self.postfix(
            left,
            &format!("{} {quantifier} ({right})", operator(comparison)?),
        )
    }

    fn cast(&mut self, kind: &CastKind, value: &Expr, data_type: &DataType) -> Result<String> {
        let (value, data_type) = (self.expression(value)?, self.data_type(data_type)?);
        match (kind, self.dialect) {
            (CastKind::Cast, _) => Ok(format!("CAST({value} AS {data_type})")),
            (CastKind::DoubleColon, Dialect::Postgres) => Ok(format!("{value}::{data_type}")),
            _ => refuse("write a cast as CAST(value AS type)"),
        }
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        branches: &[CaseWhen],
        otherwise: Option<&Expr>,
    ) -> Result<String> {
        let mut sql = format!("CASE {}", self.list(operand, Self::expression)?);
        for CaseWhen { condition, result } in branches {
            sql += &clause("WHEN", &self.infix(condition, "THEN", result)?);
        }
        Ok(format!("{sql}{} END", self.optional("ELSE", otherwise)?))
    }

    fn grouping(&mut self, keyword: &str, sets: &[Vec<Expr>]) -> Result<String> {
        let sets = self.list(sets, |printer, set| printer.tuple(set))?;
        Ok(format!("{keyword} ({sets})"))
    }

    /// Not `(value).field`, which PostgreSQL may take for a call of `field(value)`.
    fn subscripts(&mut self, root: &Expr, chain: &[AccessExpr]) -> Result<String> {
        let mut chain = chain.iter().peekable();
        let mut sql = match root {
            Expr::Identifier(first) => {
                let mut path = vec![first];
                while let Some(AccessExpr::Dot(Expr::Identifier(name))) = chain.peek() {
                    path.push(name);
                    chain.next();
                }
                self.column(&path)?
            }
            other => self.expression(other)?,
        };
        for access in chain {
            let subscript = match (access, self.dialect) {
                (AccessExpr::Subscript(Subscript::Index { index }), Dialect::Postgres) => {
                    self.expression(index)?
                }
                (
                    AccessExpr::Subscript(Subscript::Slice {
                        lower_bound,
                        upper_bound,
                        stride: None,
                    }),
                    Dialect::Postgres,
                ) => {
                    let lower = self.list(lower_bound, Self::expression)?;
                    format!("{lower} : {}", self.list(upper_bound, Self::expression)?)
                }
                _ => return refuse("take a field from a value's JSON, as in value ->> 'field'"),
            };
            sql += &format!("[{subscript}]");
        }
        Ok(sql)
    }

    fn literal(&self, value: &Value) -> Result<String> {
        let is_numeral = |c: char| c.is_ascii_hexdigit() || "._+-xXoO".contains(c);
        match value {
            Value::Null => Ok("NULL".into()),
            Value::Boolean(value) => Ok(value.to_string()),
            Value::Number(digits, false) if digits.chars().all(is_numeral) => Ok(digits.clone()),
            Value::SingleQuotedString(text)
            | Value::EscapedStringLiteral(text)
            | Value::UnicodeStringLiteral(text) => Ok(self.dialect.text(text)),
            Value::DollarQuotedString(text) => Ok(self.dialect.text(&text.value)),
            Value::HexStringLiteral(digits) if digits.chars().all(|c| c.is_ascii_hexdigit()) => {
                Ok(format!("X'{digits}'"))
            }
            Value::Placeholder(name) => refuse(format_args!("{name} has no value; write one in")),
            other => unsupported(format_args!("the literal {other}")),
        }
    }
}

/// Not those that an extension or the database's owner defines, whose functions may read tables.
fn operator(operator: &BinaryOperator) -> Result<String> {
    use BinaryOperator::*;
    match operator {
        Plus | Minus | Multiply | Divide | Modulo | PGExp | StringConcat => {}
        Eq | NotEq | Lt | LtEq | Gt | GtEq | Is | IsNot | And | Or | Overlaps => {}
        BitwiseAnd | BitwiseOr | PGBitwiseXor | PGBitwiseShiftLeft | PGBitwiseShiftRight => {}
        Glob | PGStartsWith | PGRegexMatch | PGRegexIMatch | PGRegexNotMatch => {}
        PGRegexNotIMatch | PGLikeMatch | PGILikeMatch | PGNotLikeMatch | PGNotILikeMatch => {}
        Arrow | LongArrow | HashArrow | HashLongArrow | HashMinus | AtArrow | ArrowAt => {}
        AtAt | AtQuestion | Question | QuestionAnd | QuestionPipe | PGOverlap => {}
        _ => return unsupported(format_args!("the operator {operator}")),
    }
    Ok(operator.to_string())
}
