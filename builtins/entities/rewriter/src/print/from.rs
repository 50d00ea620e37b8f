//! What `FROM` lists: the only place where a statement can name a table.

use sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, ObjectName, TableAlias, TableFactor};

use super::{Joined, Printer, when};
use crate::error::{refuse, unsupported, without};
use crate::reference::Reference;
use crate::scope::Relation;
use crate::{Dialect, Result, Source, allowed, hints};

/// Counting those in views.
const MAX_REFERENCES: usize = 200;

impl Printer<'_> {
    pub(super) fn factor<'q>(
        &mut self,
        factor: &'q TableFactor,
        joined: &mut Joined<'q>,
    ) -> Result<String> {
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
