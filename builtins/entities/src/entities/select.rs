//! Builds every query on an entity type's rows. Names come from the schema and are quoted, values
//! are bound, and no row comes back that the rules withhold.

use purvey_sdk::Result;
use purvey_sdk::sql::Value;
use rewriter::Dialect;

use super::entity_type::EntityType;
use super::id::Part;
use crate::database::{Column, Kind};
use crate::rules::{self, Rows, Site};
use crate::value;

/// Enough for an id or a hash.
const MAX_SMALL_BLOB: usize = 64;

#[derive(Clone)]
pub struct Select<'a> {
    entity_type: &'a EntityType<'a>,
    /// Each must be unable to fail, since it may be tested on a withheld row.
    conditions: Vec<String>,
    parameters: Vec<Value>,
    /// Ends with the key.
    order: Vec<Sort<'a>>,
    may_have_nulls: bool,
}

/// NULL comes last in either direction.
#[derive(Clone, Copy)]
pub struct Sort<'a> {
    pub column: &'a Column,
    pub is_descending: bool,
}

/// The fields to fetch besides the key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Columns {
    All,
    WithoutLargeBlobs,
    None,
}

pub struct Row {
    /// The values that it is sorted by, and then its key.
    pub place: Vec<Part>,
    /// One for each of the type's fields; none where it was not fetched.
    pub fields: Vec<Option<Value>>,
}

impl<'a> Select<'a> {
    pub fn new(entity_type: &'a EntityType, first: &[Sort<'a>]) -> Self {
        let key = entity_type.key.iter().map(|column| Sort {
            column,
            is_descending: false,
        });
        Self {
            entity_type,
            conditions: Vec::new(),
            parameters: Vec::new(),
            order: first.iter().copied().chain(key).collect(),
            may_have_nulls: true,
        }
    }

    /// `key` may be only the first parts of one.
    pub fn by_key(entity_type: &'a EntityType, key: &[Part]) -> Self {
        let mut select = Self::new(entity_type, &[]);
        for (column, part) in entity_type.key.iter().zip(key) {
            select.one_of(column, [part.clone()]);
        }
        select
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.order.iter().map(|sort| sort.column.kind)
    }

    /// Keeps the rows whose column has any of these values.
    pub fn one_of(&mut self, column: &Column, values: impl IntoIterator<Item = Part>) {
        let name = quote(&column.name);
        let tests = values.into_iter().map(|value| match self.bind(value) {
            Some(value) => format!("{name} = {value}"),
            None => format!("{name} IS NULL"),
        });
        let condition = format!("({})", Vec::from_iter(tests).join(" OR "));
        self.conditions.push(condition);
    }

    pub fn compare(&mut self, column: &Column, operator: &str, value: Value) {
        let value = self
            .bind(Part::Value(value))
            .unwrap_or_else(|| "NULL".into());
        (self.conditions).push(format!("{} {operator} {value}", quote(&column.name)));
    }

    pub fn starting_with(&mut self, column: &Column, start: String) {
        let (name, length) = (quote(&column.name), start.chars().count());
        self.parameters.push(start.into());
        let start = self.parameters.len();
        (self.conditions).push(format!(
            "substr(CAST({name} AS text), 1, {length}) = ${start}"
        ));
    }

    /// Splits the rows into those with no NULL in their place and the rest, if there can be any.
    /// An index finds the first kind in order, and they come first.
    pub fn by_nulls(self) -> (Self, Option<Self>) {
        let nullable = self.order.iter().filter(|sort| sort.column.nullable);
        let names: Vec<_> = nullable.map(|sort| quote(&sort.column.name)).collect();
        let (mut whole, mut rest) = (self.clone(), self);
        whole.may_have_nulls = false;
        whole
            .conditions
            .extend(names.iter().map(|name| format!("{name} IS NOT NULL")));
        rest.conditions
            .push(format!("({} IS NULL)", names.join(" IS NULL OR ")));
        (whole, (!names.is_empty()).then_some(rest))
    }

    /// Keeps the rows that come after one in this place.
    pub fn after(&mut self, place: &[Part]) {
        let values: Vec<_> = place.iter().map(|value| self.bind(value.clone())).collect();
        let names: Vec<_> = self.order.iter().map(|it| quote(&it.column.name)).collect();
        if !self.may_have_nulls && self.order.iter().all(|sort| !sort.is_descending) {
            // An index can seek to this, so a late page costs no more than the first.
            let values = Vec::from_iter(values.into_iter().flatten()).join(", ");
            return self
                .conditions
                .push(format!("({}) > ({values})", names.join(", ")));
        }
        let mut later = "1 = 0".to_owned();
        for ((sort, name), value) in self.order.iter().zip(names).zip(values).rev() {
            let beyond = if sort.is_descending { '<' } else { '>' };
            later = match value {
                None => format!("{name} IS NULL AND {later}"),
                Some(value) => format!(
                    "({name} {beyond} {value} OR {name} IS NULL OR {name} = {value} AND {later})"
                ),
            };
        }
        self.conditions.push(later);
    }

    /// The greatest value of `column` among the rows.
    pub fn largest(&self, column: &Column, site: &Site) -> Result<Option<Value>> {
        let name = quote(&column.name);
        let rows = self.run(site, &name, &format!("ORDER BY {name} DESC LIMIT 1"))?;
        Ok(rows.into_iter().flatten().next())
    }

    /// The first `limit` rows.
    pub fn rows(&self, site: &Site, columns: Columns, limit: usize) -> Result<Vec<Row>> {
        let (dialect, fields) = (site.database.dialect, &self.entity_type.fields);
        let mut list = Vec::new();
        for name in self.order.iter().map(|sort| quote(&sort.column.name)) {
            let is_text = match dialect {
                Dialect::Sqlite => format!("typeof({name}) = 'text'"),
                Dialect::Postgres => "0".into(),
            };
            list.extend([name, is_text]);
        }
        list.extend(
            fields
                .iter()
                .filter_map(|it| columns.expression(&it.column, dialect)),
        );
        let order: Vec<_> = self
            .order
            .iter()
            .map(|it| it.term(self.may_have_nulls))
            .collect();
        let ending = format!("ORDER BY {} LIMIT {limit}", order.join(", "));

        let split = |values: Vec<Value>| {
            let mut values = values.into_iter();
            let place =
                (self.order.iter()).filter_map(|_| match (values.next()?, values.next()?) {
                    (Value::Blob(bytes), Value::Integer(1)) => Some(Part::Bytes(bytes)),
                    (value, _) => Some(Part::Value(value)),
                });
            Row {
                place: place.collect(),
                fields: fields
                    .iter()
                    .map(|_| values.next().filter(|it| columns.keeps(it)))
                    .collect(),
            }
        };
        let rows = self.run(site, &list.join(", "), &ending)?;
        Ok(rows.into_iter().map(split).collect())
    }

    /// None for NULL, which no parameter equals.
    fn bind(&mut self, part: Part) -> Option<String> {
        let place = format!("${}", self.parameters.len() + 1);
        let (value, sql) = match part {
            Part::Value(Value::Null) => return None,
            Part::Value(value) => (value, place),
            Part::Bytes(bytes) => (Value::Blob(bytes), format!("(CAST({place} AS text) || '')")),
        };
        self.parameters.push(value);
        Some(sql)
    }

    fn run(&self, site: &Site, list: &str, ending: &str) -> Result<Vec<Vec<Value>>> {
        let served = &self.entity_type.served;
        let mut visible = served.relation.sql_name(served.dialect);
        if let Rows::Where(rule) = rules::rows_of_type(site, served)? {
            visible += &format!(" WHERE {rule}");
        }
        let conditions = match &self.conditions[..] {
            [] => String::new(),
            conditions => format!("WHERE {}", conditions.join(" AND ")),
        };
        let run = |collation: &str| {
            let columns = self.entity_type.columns().into_iter().map(quote);
            let columns = columns.map(|name| format!("{name}{collation} AS {name}"));
            let rows = format!(
                "SELECT {} FROM {visible}",
                Vec::from_iter(columns).join(", ")
            );
            let statement = format!("SELECT {list} FROM ({rows}) AS visible {conditions} {ending}");
            site.database.query(&statement, &self.parameters)
        };
        match run("") {
            // The application's own, so its indexes are of no use to us either.
            Err(error) if error.to_string().starts_with("no such collation") => {
                run(" COLLATE BINARY")
            }
            rows => rows,
        }
    }
}

impl Sort<'_> {
    /// An index in the usual order serves either direction, unless the NULLs must be moved.
    fn term(&self, may_have_nulls: bool) -> String {
        let direction = if self.is_descending { " DESC" } else { "" };
        let nulls = if may_have_nulls && self.column.nullable {
            " NULLS LAST"
        } else {
            ""
        };
        format!("visible.{}{direction}{nulls}", quote(&self.column.name))
    }
}

impl Columns {
    /// A large blob is not read, and comes as one that is a byte too long.
    fn expression(self, column: &Column, dialect: Dialect) -> Option<String> {
        let (name, too_long) = (quote(&column.name), MAX_SMALL_BLOB + 1);
        Some(match (self, dialect) {
            (Self::None, _) => return None,
            (Self::WithoutLargeBlobs, Dialect::Sqlite) => format!(
                "iif(typeof({name}) = 'blob' AND length({name}) >= {too_long}, zeroblob({too_long}), {name})"
            ),
            (Self::WithoutLargeBlobs, _) if column.kind == Kind::Binary => {
                format!("substr({name}, 1, {too_long})")
            }
            _ => value::expression(name, column.kind),
        })
    }

    fn keeps(self, value: &Value) -> bool {
        self == Self::All || !matches!(value, Value::Blob(bytes) if bytes.len() > MAX_SMALL_BLOB)
    }
}

/// SQLite takes PostgreSQL's quotes too.
fn quote(name: &str) -> String {
    Dialect::Postgres.quote(name)
}
