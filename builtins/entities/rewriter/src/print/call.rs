//! Calls of functions, those with a syntax of their own included.

use sqlparser::ast::{
    CeilFloorKind, DateTimeField, DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr,
    FunctionArgOperator, FunctionArgumentClause, FunctionArgumentList, FunctionArguments, Interval,
    ObjectName, WindowFrame, WindowFrameBound, WindowSpec, WindowType,
};

use super::{Printer, clause, when};
use crate::error::{refuse, unsupported, without};
use crate::{Dialect, Result, allowed, hints};

const PLAIN: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);

impl Printer<'_> {
    pub(super) fn call(&mut self, expression: &Expr) -> Result<String> {
        let is_postgres = self.dialect == Dialect::Postgres;
        let (name, arguments) = match expression {
            Expr::Function(function) => return self.function(function),
            Expr::Interval(interval) if is_postgres => return self.interval(interval),
            Expr::Ceil { expr, field } if *field == PLAIN => ("ceil", self.expression(expr)?),
            Expr::Floor { expr, field } if *field == PLAIN => ("floor", self.expression(expr)?),
            Expr::Extract {
                field,
                syntax: _,
                expr,
            } if is_postgres => (
                "extract",
                unit(field)? + &self.optional("FROM", Some(expr))?,
            ),
            Expr::Position { expr, r#in } if is_postgres => {
                let part = self.expression(expr)?;
                ("position", part + &self.optional("IN", Some(r#in))?)
            }
            Expr::Substring {
                expr,
                substring_from: from,
                substring_for: length,
                special: has_commas,
                shorthand,
            } => {
                let [a, b] = if *has_commas {
                    [","; 2]
                } else {
                    ["FROM", "FOR"]
                };
                let arguments = self.expression(expr)?
                    + &self.optional(a, from.as_deref())?
                    + &self.optional(b, length.as_deref())?;
                (if *shorthand { "substr" } else { "substring" }, arguments)
            }
            Expr::Trim {
                trim_where,
                trim_what,
                expr,
                trim_characters,
            } => {
                let side = trim_where.map_or(String::new(), |side| format!("{side} "));
                let what = self.list(trim_what.as_deref(), Self::expression)?;
                let from = when(trim_what.is_some(), " FROM ");
                let all = [&**expr]
                    .into_iter()
                    .chain(trim_characters.iter().flatten());
                (
                    "trim",
                    format!("{side}{what}{from}{}", self.list(all, Self::expression)?),
                )
            }
            Expr::Overlay {
                expr,
                overlay_what,
                overlay_from,
                overlay_for,
            } if is_postgres => {
                let arguments = self.expression(expr)?
                    + &self.optional("PLACING", Some(overlay_what))?
                    + &self.optional("FROM", Some(overlay_from))?
                    + &self.optional("FOR", overlay_for.as_deref())?;
                ("overlay", arguments)
            }
            Expr::Interval(_) | Expr::Extract { .. } | Expr::TypedString(_) => {
                return refuse(
                    "SQLite keeps dates as text: write '2024-01-31', date(x, '-7 days') or \
                     strftime('%Y', x)",
                );
            }
            other => return unsupported(excerpt(other)),
        };
        Ok(format!("{name}({arguments})"))
    }

    /// A function's name, and how to print it, if it is among `ordinary` or the operator allows it.
    pub(super) fn function_name<'n>(
        &mut self,
        written: &ObjectName,
        ordinary: impl Iterator<Item = &'n str>,
    ) -> Result<(String, String)> {
        let mut path = self.path(written)?;
        if path.len() == 2 && path[0] == "pg_catalog" {
            path.remove(0);
        }
        let name = match self.dialect {
            Dialect::Sqlite => path.join(".").to_ascii_lowercase(),
            Dialect::Postgres => path.join("."),
        };
        let mut known: Vec<_> = ordinary.collect();
        let sql = if known.contains(&&*name) {
            name.clone()
        } else if self.context.functions.contains(&name) {
            let quoted: Vec<_> = name.split('.').map(|it| self.dialect.quote(it)).collect();
            quoted.join(".")
        } else {
            let others = self.context.functions.iter().map(String::as_str);
            let nearest = match hints::equivalent(&name, self.dialect) {
                Some(equivalent) => format!(" Use {equivalent}."),
                None => hints::nearest(&name, known.drain(..).map(|it| it as &str).chain(others)),
            };
            return refuse(format_args!(
                "the function {name} is unknown or not allowed here.{nearest}"
            ));
        };
        self.functions.insert(name.clone());
        Ok((name, sql))
    }

    pub(super) fn argument(&mut self, argument: &FunctionArg) -> Result<String> {
        let (name, value) = match argument {
            FunctionArg::Unnamed(value) => (None, value),
            FunctionArg::Named {
                name,
                arg,
                operator: FunctionArgOperator::RightArrow | FunctionArgOperator::Assignment,
            }
            | FunctionArg::ExprNamed {
                name: Expr::Identifier(name),
                arg,
                operator: FunctionArgOperator::RightArrow | FunctionArgOperator::Assignment,
            } => (Some(name), arg),
            _ => return unsupported("this way of naming an argument"),
        };
        let value = match value {
            FunctionArgExpr::Expr(expression) => self.expression(expression)?,
            FunctionArgExpr::Wildcard => "*".into(),
            FunctionArgExpr::QualifiedWildcard(name) => self.all_of(name, &mut Vec::new())?,
            FunctionArgExpr::WildcardWithOptions(_) => return unsupported("this form of *"),
        };
        Ok(match name {
            Some(name) => format!("{} => {value}", self.identifier(name)),
            None => value,
        })
    }

    pub(super) fn window(&mut self, window: &WindowSpec) -> Result<String> {
        let WindowSpec {
            window_name,
            partition_by,
            order_by,
            window_frame,
        } = window;
        let mut sql = window_name
            .as_ref()
            .map_or(String::new(), |it| self.identifier(it));
        sql += &clause("PARTITION BY", &self.list(partition_by, Self::expression)?);
        sql += &self.order_by(order_by)?;
        if let Some(WindowFrame {
            units,
            start_bound,
            end_bound,
        }) = window_frame
        {
            let start = self.bound(start_bound)?;
            let end = self.bound(end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow))?;
            sql += &format!(" {units} BETWEEN {start} AND {end}");
        }
        Ok(format!("({sql})"))
    }

    fn function(&mut self, function: &Function) -> Result<String> {
        let Function {
            name,
            uses_odbc_syntax,
            parameters,
            args,
            within_group,
            filter,
            null_treatment,
            over,
        } = function;
        without([
            ("{fn …}", *uses_odbc_syntax),
            (
                "a second list of arguments",
                *parameters != FunctionArguments::None,
            ),
            ("IGNORE NULLS or RESPECT NULLS", null_treatment.is_some()),
        ])?;
        let (_, mut sql) = self.function_name(name, allowed::functions(self.dialect))?;
        match args {
            FunctionArguments::None => {}
            FunctionArguments::Subquery(query) => {
                sql += &format!("({})", self.subquery(query)?.sql)
            }
            FunctionArguments::List(list) => sql += &self.arguments(list)?,
        }
        if !within_group.is_empty() {
            sql += &format!(" WITHIN GROUP ({})", self.order_by(within_group)?);
        }
        if filter.is_some() {
            sql += &format!(" FILTER ({})", self.optional("WHERE", filter.as_deref())?);
        }
        let window = match over {
            None => String::new(),
            Some(WindowType::NamedWindow(name)) => self.identifier(name),
            Some(WindowType::WindowSpec(window)) => self.window(window)?,
        };
        Ok(sql + &clause("OVER", &window))
    }

    fn arguments(&mut self, list: &FunctionArgumentList) -> Result<String> {
        let FunctionArgumentList {
            duplicate_treatment,
            args,
            clauses,
        } = list;
        let is_distinct = *duplicate_treatment == Some(DuplicateTreatment::Distinct);
        let arguments = self.list(args, Self::argument)?;
        let order = match &clauses[..] {
            [] => String::new(),
            [FunctionArgumentClause::OrderBy(terms)] => self.order_by(terms)?,
            _ => return unsupported("a clause other than ORDER BY among arguments"),
        };
        Ok(format!(
            "({}{arguments}{order})",
            when(is_distinct, "DISTINCT ")
        ))
    }

    fn bound(&mut self, bound: &WindowFrameBound) -> Result<String> {
        let (distance, direction) = match bound {
            WindowFrameBound::CurrentRow => return Ok("CURRENT ROW".into()),
            WindowFrameBound::Preceding(distance) => (distance, "PRECEDING"),
            WindowFrameBound::Following(distance) => (distance, "FOLLOWING"),
        };
        match distance {
            Some(distance) => Ok(format!("{} {direction}", self.expression(distance)?)),
            None => Ok(format!("UNBOUNDED {direction}")),
        }
    }

    fn interval(&mut self, interval: &Interval) -> Result<String> {
        let Interval {
            value,
            leading_field,
            leading_precision: None,
            last_field,
            fractional_seconds_precision: None,
        } = interval
        else {
            return unsupported("an interval's precision");
        };
        let first = self.list(leading_field, |_, field| unit(field))?;
        let last = self.list(last_field, |_, field| unit(field))?;
        // PostgreSQL takes `INTERVAL '1' days` for a second with the alias `days`.
        if first.ends_with('S') || matches!(&*first, "WEEK" | "QUARTER") {
            return refuse("put the unit inside the quotes, as in INTERVAL '7 days'");
        }
        let value = self.expression(value)?;
        Ok(format!("INTERVAL {value} {first}{}", clause("TO", &last)))
    }
}

fn unit(field: &DateTimeField) -> Result<String> {
    let name = field.to_string().trim_matches(['\'', '"']).to_owned();
    match name.chars().all(|c| c.is_ascii_alphabetic() || c == '_') {
        true => Ok(name),
        false => unsupported(format_args!("the unit {name}")),
    }
}

/// The start of an expression, for a message.
fn excerpt(expression: &Expr) -> String {
    expression.to_string().chars().take(60).collect()
}
