//! Queries: `WITH`, set operations, ordering and limits.

use std::mem;

use sqlparser::ast::{
    Cte, Fetch, LimitClause, OrderBy, OrderByExpr, OrderByKind, OrderBySort, Query, SetExpr,
    SetOperator, SetQuantifier, Values,
};

use super::{Printed, Printer, clause, when};
use crate::error::{refuse, unsupported, without};
use crate::{Dialect, Result, parse};

/// One of the statement's own `WITH` queries. It is renamed, so that it cannot stand in for a
/// table that a rule reads.
pub struct NamedQuery {
    pub name: String,
    pub generated: String,
    pub columns: Vec<String>,
}

impl Printer<'_> {
    pub(super) fn subquery(&mut self, query: &Query) -> Result<Printed> {
        self.subquery_defining(query, None)
    }

    /// Makes a view into a `WITH` query, and gives its name. It sees none of the statement's names.
    pub(super) fn view(&mut self, name: &str, definition: &str) -> Result<String> {
        let (parsed, columns) = parse::view(definition, self.dialect)?;
        self.words.extend(parsed.words);
        let outside = (mem::take(&mut self.frames), mem::take(&mut self.named));
        let first = self.references.len();
        let query = self.subquery(&parsed.query)?.sql;
        for reference in &mut self.references[first..] {
            reference.is_in_view = true;
        }
        (self.frames, self.named) = outside;
        let columns = self.column_list(&columns);
        let name = self.generate(name);
        let name = self.dialect.quote(&name);
        let definition = format!("{name}{columns} AS NOT MATERIALIZED ({query})");
        self.views.push(definition);
        Ok(name)
    }

    /// Prints a query's `WITH` queries, and brings them into scope.
    pub(super) fn with(&mut self, query: &Query) -> Result<Vec<String>> {
        let Some(with) = &query.with else {
            return Ok(Vec::new());
        };
        let first = self.named.len();
        let see_each_other = with.recursive || self.dialect == Dialect::Sqlite;
        let mut waiting = Vec::new();
        for cte in &with.cte_tables {
            let name = self.alias_name(&cte.alias.name)?;
            if (waiting.iter()).any(|it: &NamedQuery| self.dialect.same_name(&it.name, &name)) {
                return refuse(format_args!("WITH names {name} twice"));
            }
            let columns = cte.alias.columns.iter();
            waiting.push(NamedQuery {
                columns: columns.map(|it| self.dialect.name(&it.name)).collect(),
                generated: self.generate(&name),
                name,
            });
        }
        let mut waiting = waiting.into_iter();
        if see_each_other {
            self.named.extend(&mut waiting);
        }

        let mut printed = Vec::new();
        for (at, cte) in (first..).zip(&with.cte_tables) {
            let Cte {
                alias,
                query,
                from,
                materialized,
                closing_paren_token: _,
            } = cte;
            without([("FROM after a WITH query", from.is_some())])?;
            let query = self.subquery_defining(query, see_each_other.then_some(at))?;
            self.named.extend(waiting.next());
            self.learn_columns(at, &query);
            let name = self.dialect.quote(&self.named[at].generated);
            let columns = self.column_list(alias.columns.iter().map(|column| &column.name));
            let materialized = materialized.map_or(String::new(), |how| format!("{how} "));
            printed.push(format!("{name}{columns} AS {materialized}({})", query.sql));
        }
        Ok(printed)
    }

    /// `defining` is the `WITH` query that this is, if it may read itself.
    pub(super) fn query_after_with(
        &mut self,
        query: &Query,
        defining: Option<usize>,
    ) -> Result<Printed> {
        let Query {
            with: _,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        without([
            ("FOR", !locks.is_empty() || for_clause.is_some()),
            ("SETTINGS", settings.is_some()),
            ("FORMAT", format_clause.is_some()),
            ("|>", !pipe_operators.is_empty()),
        ])?;
        let order = match order_by {
            None => &[][..],
            Some(OrderBy {
                kind: OrderByKind::Expressions(terms),
                interpolate: None,
            }) => terms,
            Some(_) => return unsupported("this form of ORDER BY"),
        };
        let mut printed = match &**body {
            SetExpr::Select(select) => self.select(select, order)?,
            other => {
                let mut printed = self.set(other, defining)?;
                printed.sql += &self.order_by(order)?;
                printed
            }
        };
        printed.sql += &self.limit(limit_clause.as_ref(), fetch.as_ref())?;
        Ok(printed)
    }

    pub(super) fn order_by(&mut self, terms: &[OrderByExpr]) -> Result<String> {
        let terms = self.list(terms, |printer, term| {
            let OrderByExpr {
                expr,
                options,
                with_fill,
            } = term;
            without([("WITH FILL", with_fill.is_some())])?;
            let direction = match options.sort {
                None | Some(OrderBySort::Asc) => "",
                Some(OrderBySort::Desc) => " DESC",
                Some(_) => return unsupported("ORDER BY … USING"),
            };
            let nulls = match options.nulls_first {
                None => "",
                Some(true) => " NULLS FIRST",
                Some(false) => " NULLS LAST",
            };
            Ok(format!("{}{direction}{nulls}", printer.expression(expr)?))
        })?;
        Ok(clause("ORDER BY", &terms))
    }

    fn subquery_defining(&mut self, query: &Query, defining: Option<usize>) -> Result<Printed> {
        let (named, open_ors) = (self.named.len(), self.open_ors);
        self.subqueries += 1;
        let with = self.deeper(|printer| printer.with(query))?;
        let mut printed = self.deeper(|printer| printer.query_after_with(query, defining))?;
        if !with.is_empty() {
            printed.sql = format!("WITH RECURSIVE {} {}", with.join(", "), printed.sql);
        }
        self.subqueries -= 1;
        self.named.truncate(named);
        self.open_ors = open_ors;
        Ok(printed)
    }

    fn set(&mut self, set: &SetExpr, defining: Option<usize>) -> Result<Printed> {
        match set {
            SetExpr::Select(select) => self.select(select, &[]),
            SetExpr::Query(query) => {
                let Printed { sql, columns } = self.subquery_defining(query, defining)?;
                let sql = format!("({sql})");
                Ok(Printed { sql, columns })
            }
            SetExpr::SetOperation {
                left,
                op: op @ (SetOperator::Union | SetOperator::Except | SetOperator::Intersect),
                set_quantifier:
                    how @ (SetQuantifier::None | SetQuantifier::Distinct | SetQuantifier::All),
                right,
            } => {
                let mut left = self.deeper(|printer| printer.set(left, defining))?;
                if let Some(at) = defining {
                    self.learn_columns(at, &left);
                }
                let right = self.deeper(|printer| printer.set(right, None))?;
                let all = when(*how == SetQuantifier::All, " ALL");
                left.sql += &format!(" {op}{all} {}", right.sql);
                Ok(left)
            }
            SetExpr::Values(Values {
                explicit_row: false,
                value_keyword: false,
                rows,
            }) => {
                let width = rows.first().map_or(0, |row| row.content.len());
                let rows = self.list(rows, |printer, row| printer.tuple(&row.content))?;
                Ok(Printed {
                    sql: format!("VALUES {rows}"),
                    columns: (1..=width).map(|at| format!("column{at}")).collect(),
                })
            }
            _ => refuse("only SELECT, VALUES, UNION, INTERSECT and EXCEPT make a query"),
        }
    }

    fn learn_columns(&mut self, named: usize, query: &Printed) {
        let columns = &mut self.named[named].columns;
        if columns.is_empty() {
            columns.clone_from(&query.columns);
        }
    }

    fn limit(&mut self, limit: Option<&LimitClause>, fetch: Option<&Fetch>) -> Result<String> {
        let (limit, offset) = match limit {
            None => (None, None),
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            Some(LimitClause::LimitOffset {
                limit,
                offset,
                limit_by,
            }) => {
                without([("LIMIT BY", !limit_by.is_empty())])?;
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
        };
        let mut sql = self.optional("LIMIT", limit)? + &self.optional("OFFSET", offset)?;
        if let Some(Fetch {
            with_ties,
            percent,
            quantity,
        }) = fetch
        {
            without([("PERCENT", *percent)])?;
            let quantity = self.list(quantity, Self::expression)?;
            let ties = if *with_ties { "WITH TIES" } else { "ONLY" };
            sql += &format!(" FETCH FIRST {quantity} ROWS {ties}");
        }
        Ok(sql)
    }
}
