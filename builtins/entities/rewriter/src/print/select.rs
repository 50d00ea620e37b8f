//! One `SELECT`.

use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, NamedWindowDefinition, NamedWindowExpr, OrderByExpr, Select,
    SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind, Value, WildcardAdditionalOptions,
};

use super::{Joined, Printed, Printer, clause};
use crate::error::{unsupported, without};
use crate::narrowing::Narrowing;
use crate::scope::{self, Place};
use crate::{Dialect, Family, Result};

const MAX_LABEL_BYTES: usize = 60;

impl Printer<'_> {
    /// `order` is printed here, because it can name the relations.
    pub(super) fn select(&mut self, select: &Select, order: &[OrderByExpr]) -> Result<Printed> {
        let Select {
            select_token: _,
            optimizer_hints: _,
            distinct,
            select_modifiers,
            top,
            top_before_distinct: _,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            window_before_qualify: _,
            value_table_mode,
            flavor,
        } = select;
        without([
            ("a modifier of SELECT", select_modifiers.is_some()),
            ("TOP, in place of LIMIT,", top.is_some()),
            ("EXCLUDE", exclude.is_some()),
            ("INTO", into.is_some()),
            ("LATERAL VIEW", !lateral_views.is_empty()),
            ("PREWHERE", prewhere.is_some()),
            ("CONNECT BY", !connect_by.is_empty()),
            ("CLUSTER BY", !cluster_by.is_empty()),
            ("DISTRIBUTE BY", !distribute_by.is_empty()),
            ("SORT BY", !sort_by.is_empty()),
            ("QUALIFY", qualify.is_some()),
            ("SELECT AS", value_table_mode.is_some()),
            ("FROM before SELECT", *flavor != SelectFlavor::Standard),
        ])?;

        self.frames.push(Vec::new());
        let mut joined = Joined::default();
        let from = self.list(from, |printer, item| printer.joins(item, &mut joined))?;
        let distinct = match distinct {
            None | Some(Distinct::All) => String::new(),
            Some(Distinct::Distinct) => "DISTINCT ".into(),
            Some(Distinct::On(terms)) => format!("DISTINCT ON {} ", self.tuple(terms)?),
        };
        let mut columns = Vec::new();
        let items = self.list(projection, |printer, item| printer.item(item, &mut columns))?;
        let everything = 0..self.frame().len();
        let selection = self.list(selection, |printer, condition| {
            printer.condition(
                condition,
                everything.clone(),
                everything.clone(),
                &mut joined,
            )
        })?;
        let having = self.optional("HAVING", having.as_ref())?;
        let windows = self.list(named_window, Self::named_window)?;
        let order = self.order_by(order)?;
        // Last, when it is known which columns are used.
        let groups = self.group_by(group_by, projection)?;

        let frame = self.frames.pop().unwrap_or_default();
        if !joined.keeps_right_rows {
            Narrowing::new(&frame, &mut self.references, self.dialect).apply(&joined.conditions);
        }
        let sql = [
            format!("SELECT {distinct}{items}"),
            clause("FROM", &from),
            clause("WHERE", &selection),
            clause("GROUP BY", &groups),
            having,
            clause("WINDOW", &windows),
            order,
        ];
        let sql = sql.concat();
        Ok(Printed { sql, columns })
    }

    fn item(&mut self, item: &SelectItem, columns: &mut Vec<String>) -> Result<String> {
        let is_plain = |options: &WildcardAdditionalOptions| *options == Default::default();
        let (sql, label) = match item {
            SelectItem::Wildcard(options) if is_plain(options) => {
                columns.extend(self.use_whole(0..self.frame().len()));
                return Ok("*".into());
            }
            SelectItem::QualifiedWildcard(
                SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) if is_plain(options) => return self.all_of(name, columns),
            SelectItem::ExprWithAlias { expr, alias } => {
                (self.expression(expr)?, self.alias_name(alias)?)
            }
            SelectItem::UnnamedExpr(expression) => {
                let sql = self.expression(expression)?;
                let name = self.implied_name(expression);
                if name.is_some() || self.dialect == Dialect::Postgres {
                    columns.extend(name);
                    return Ok(sql);
                }
                // SQLite would label it with our text, which is full of quotes.
                let mut label = expression.to_string();
                label.truncate(label.floor_char_boundary(MAX_LABEL_BYTES));
                (sql, label)
            }
            _ => return unsupported("this form of * or AS"),
        };
        let sql = format!("{sql} AS {}", self.dialect.quote(&label));
        columns.push(label);
        Ok(sql)
    }

    /// The name that the engine is certain to give an expression's column.
    fn implied_name(&self, expression: &Expr) -> Option<String> {
        let is_postgres = self.dialect == Dialect::Postgres;
        match expression {
            Expr::Identifier(name) => Some(self.bare_name(name)),
            Expr::Extract { .. } => Some("extract".into()),
            Expr::CompoundIdentifier(path) => Some(self.dialect.name(path.last()?)),
            Expr::Nested(inner) => self.implied_name(inner),
            Expr::Cast { expr, .. } if is_postgres => self.implied_name(expr),
            Expr::Function(call) if is_postgres => {
                let name = self.dialect.name(call.name.0.last()?.as_ident()?);
                // It is named after the function that it stands for.
                (name != "trim").then_some(name)
            }
            _ => None,
        }
    }

    fn named_window(&mut self, window: &NamedWindowDefinition) -> Result<String> {
        let NamedWindowDefinition(name, NamedWindowExpr::WindowSpec(definition)) = window else {
            return unsupported("a window without parentheses");
        };
        let definition = self.window(definition)?;
        Ok(format!("{} AS {definition}", self.identifier(name)))
    }

    fn group_by(&mut self, group_by: &GroupByExpr, items: &[SelectItem]) -> Result<String> {
        let terms = match group_by {
            GroupByExpr::Expressions(terms, modifiers) if modifiers.is_empty() => terms,
            _ => return unsupported("this form of GROUP BY"),
        };
        let mut printed = vec![self.list(terms, Self::expression)?];
        if self.dialect == Dialect::Postgres {
            let grouped: Vec<_> = (terms.iter().filter_map(|it| self.grouped(it, items))).collect();
            printed.extend(self.determined_by(&grouped));
        }
        Ok(printed.join(", "))
    }

    /// The column that a term groups by, which it may give by an item's number or name.
    fn grouped(&self, term: &Expr, items: &[SelectItem]) -> Option<Place> {
        let place = |expression| scope::place(self.frame(), expression, self.dialect);
        let mut named = items.iter().map_while(|item| match item {
            SelectItem::UnnamedExpr(expr) => Some((expr, None)),
            SelectItem::ExprWithAlias { expr, alias } => Some((expr, Some(alias))),
            _ => None,
        });
        place(term).or_else(|| {
            let (expression, _) = match term {
                Expr::Value(value) if let Value::Number(digits, _) = &value.value => {
                    named.nth(digits.parse::<usize>().ok()?.checked_sub(1)?)
                }
                Expr::Identifier(name) => named.find(|(_, alias)| {
                    alias.is_some_and(|alias| self.dialect.name(alias) == self.dialect.name(name))
                }),
                _ => None,
            }?;
            place(expression)
        })
    }

    /// PostgreSQL lets a query that groups by a table's key use its other columns. A `WITH` query
    /// has no key, so we group by those as well.
    fn determined_by(&self, grouped: &[Place]) -> Vec<String> {
        let mut determined = Vec::new();
        for (at, relation) in self.frame().iter().enumerate() {
            let is_grouped = |name: &String| {
                let column = relation.position(name, self.dialect);
                (grouped.iter()).any(|place| place.relation == at && Some(place.column) == column)
            };
            if let Some(reference) = relation.reference.map(|at| &self.references[at])
                && let key @ [_, ..] = &reference.table.primary_key[..]
                && key.iter().all(is_grouped)
            {
                let columns = reference.columns(&self.words).into_iter();
                let others =
                    columns.filter(|it| it.family != Family::Incomparable && !is_grouped(&it.name));
                let alias = self.dialect.quote(&relation.alias);
                determined
                    .extend(others.map(|it| format!("{alias}.{}", self.dialect.quote(&it.name))));
            }
        }
        determined
    }
}
