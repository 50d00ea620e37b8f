//! `FROM`: the only place where a statement can name a table.

use std::ops::Range;

use sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Join, JoinConstraint, JoinOperator, ObjectName, TableAlias,
    TableFactor, TableWithJoins,
};

use super::{Printer, when};
use crate::error::{refuse, unsupported, without};
use crate::narrowing::{Condition, Test};
use crate::reference::Reference;
use crate::scope::{Place, Relation};
use crate::{Dialect, Result, Source, allowed, hints};

/// Counting those in views.
const MAX_REFERENCES: usize = 200;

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

    fn factor<'q>(&mut self, factor: &'q TableFactor, joined: &mut Joined<'q>) -> Result<String> {
        match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_directives,
                inheritance,
            } => {
                without([
                    (
                        "a hint",
                        !with_hints.is_empty() || !index_directives.is_empty(),
                    ),
                    ("a table's version", version.is_some()),
                    ("PARTITION", !partitions.is_empty()),
                    ("a path after a table", json_path.is_some()),
                    ("TABLESAMPLE", sample.is_some()),
                    ("ONLY or * beside a table", inheritance.is_some()),
                    ("SETTINGS", args.iter().any(|args| args.settings.is_some())),
                ])?;
                match args {
                    Some(args) => {
                        self.table_function(name, &args.args, *with_ordinality, alias.as_ref())
                    }
                    None if *with_ordinality => unsupported("WITH ORDINALITY after a table"),
                    None => self.table(name, alias.as_ref()),
                }
            }
            TableFactor::Derived {
                lateral,
                subquery,
                alias,
                sample: None,
            } => {
                let query = self.subquery(subquery)?;
                let alias = self.enter(alias.as_ref(), None, query.columns, None)?;
                Ok(format!(
                    "{}({}) {alias}",
                    when(*lateral, "LATERAL "),
                    query.sql
                ))
            }
            // A function is always lateral.
            TableFactor::Function {
                lateral: _,
                name,
                args,
                with_ordinality,
                alias,
            } => self.table_function(name, args, *with_ordinality, alias.as_ref()),
            TableFactor::UNNEST {
                alias,
                array_exprs,
                with_offset: false,
                with_offset_alias: None,
                with_ordinality,
            } => {
                let name = ObjectName::from(vec!["unnest".into()]);
                let argument = |it: &Expr| FunctionArg::Unnamed(FunctionArgExpr::Expr(it.clone()));
                let arguments: Vec<_> = array_exprs.iter().map(argument).collect();
                self.table_function(&name, &arguments, *with_ordinality, alias.as_ref())
            }
            TableFactor::NestedJoin {
                table_with_joins,
                alias: None,
            } => {
                let joins = self.deeper(|printer| printer.joins(table_with_joins, joined))?;
                Ok(format!("({joins})"))
            }
            _ => refuse("FROM takes tables, subqueries and functions, joined in the usual ways"),
        }
    }

    fn table(&mut self, written: &ObjectName, alias: Option<&TableAlias>) -> Result<String> {
        let dialect = self.dialect;
        let path = self.path(written)?;
        let (schema, name) = match &path[..] {
            [name] => (None, name),
            [schema, name] => (Some(&**schema), name),
            _ => return refuse("name a table as TABLE or SCHEMA.TABLE"),
        };
        let mut named = self.named.iter().rev();
        if let Some(query) = named.find(|it| schema.is_none() && dialect.same_name(&it.name, name))
        {
            let (generated, columns) = (dialect.quote(&query.generated), query.columns.clone());
            let alias = self.enter(alias, Some(name), columns, None)?;
            return Ok(format!("{generated} {alias}"));
        }

        let Some(table) = self.context.tables.find(schema, name)? else {
            let mut known = self.context.tables.names()?;
            known.extend(self.named.iter().map(|query| dialect.spell(&query.name)));
            let path: Vec<_> = path.iter().map(|name| dialect.spell(name)).collect();
            let name = path.join(".");
            known.retain(|known| *known != name);
            return refuse(hints::unknown("table", &name, known));
        };
        if self.references.len() >= MAX_REFERENCES {
            return refuse(format_args!("a statement may read {MAX_REFERENCES} tables"));
        }
        let (from, rule) = match &table.source {
            Source::Stored { sql_name, rule } => (sql_name.clone(), rule.clone()),
            Source::View { definition } => (self.view(name, definition)?, None),
        };
        let query_name = dialect.quote(&self.generate(name));
        let columns = table.columns.iter().map(|it| it.name.clone()).collect();
        let is_renamed = alias.is_some_and(|alias| !alias.columns.is_empty());
        let reference = (!is_renamed).then_some(self.references.len());
        self.references.push(Reference {
            query_name: query_name.clone(),
            alias: alias.map_or(name.clone(), |alias| dialect.name(&alias.name)),
            is_whole: is_renamed,
            is_nested: self.subqueries > 0,
            is_in_view: false,
            filters: Vec::new(),
            table,
            from,
            rule,
        });
        let alias = self.enter(alias, Some(name), columns, reference)?;
        Ok(format!("{query_name} {alias}"))
    }

    fn table_function(
        &mut self,
        name: &ObjectName,
        arguments: &[FunctionArg],
        with_ordinality: bool,
        alias: Option<&TableAlias>,
    ) -> Result<String> {
        let known = allowed::table_functions(self.dialect);
        // PostgreSQL makes a table of any function's value.
        let is_postgres = self.dialect == Dialect::Postgres;
        let scalar = allowed::functions(self.dialect).filter(|_| is_postgres);
        let (name, sql) =
            self.function_name(name, known.iter().map(|(name, _)| *name).chain(scalar))?;
        // SQLite would read a table of that name.
        let names_a_table = arguments.is_empty() && self.dialect == Dialect::Sqlite;
        without([("a table function without arguments", names_a_table)])?;
        let arguments = self.list(arguments, Self::argument)?;

        let own_name = alias.map_or(name.clone(), |alias| self.dialect.name(&alias.name));
        let mut columns = match known.iter().find(|(known, _)| *known == name) {
            // It has the fields of its elements, if they have any.
            Some(("unnest", _)) => Vec::new(),
            Some((_, [])) => vec![own_name],
            Some((_, columns)) => columns.iter().map(|name| (*name).to_owned()).collect(),
            None => Vec::new(),
        };
        let is_listed = alias.is_some_and(|alias| !alias.columns.is_empty());
        // Spelt out, the names are certain whatever type the function returns.
        let list = match self.dialect {
            Dialect::Postgres if !is_listed && !columns.is_empty() => {
                let quoted: Vec<_> = columns.iter().map(|it| self.dialect.quote(it)).collect();
                format!("({})", quoted.join(", "))
            }
            _ => String::new(),
        };
        columns.extend(with_ordinality.then(|| "ordinality".to_owned()));
        let alias = self.enter(alias, Some(&name), columns, None)?;
        let ordinality = when(with_ordinality, " WITH ORDINALITY");
        Ok(format!("{sql}({arguments}){ordinality} {alias}{list}"))
    }

    /// Brings a relation into scope, and prints its `AS`.
    fn enter(
        &mut self,
        written: Option<&TableAlias>,
        own_name: Option<&str>,
        mut columns: Vec<String>,
        reference: Option<usize>,
    ) -> Result<String> {
        let dialect = self.dialect;
        let mut list = String::new();
        let name = match (written, own_name) {
            (Some(alias), _) => {
                without([("AT after an alias", alias.at.is_some())])?;
                if !alias.columns.is_empty() {
                    columns = (alias.columns.iter().map(|it| dialect.name(&it.name))).collect();
                    let typed = self.list(&alias.columns, |printer, column| {
                        let data_type = printer.list(&column.data_type, Self::data_type)?;
                        Ok(format!("{} {data_type}", printer.identifier(&column.name)))
                    })?;
                    list = format!("({typed})");
                }
                self.alias_name(&alias.name)?
            }
            (None, Some(name)) => name.to_owned(),
            (None, None) => self.generate("subquery"),
        };
        if (self.frame().iter()).any(|other| dialect.same_name(&other.name, &name)) {
            return refuse(format_args!("FROM names {name} twice; give one an alias"));
        }
        let mut alias = name.clone();
        while (self.frames.iter().flatten()).any(|other| dialect.same_name(&other.alias, &alias)) {
            alias = self.generate(&name);
        }
        let sql = format!("AS {}{list}", dialect.quote(&alias));
        if let Some(frame) = self.frames.last_mut() {
            frame.push(Relation {
                name,
                alias,
                columns,
                reference,
            });
        }
        Ok(sql)
    }
}
