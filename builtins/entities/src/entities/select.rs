//! Builds every query on an entity type's rows. Names come from the schema and are quoted, values
//! are bound, and no row comes back that the rules withhold.

use std::ops::RangeInclusive;

use purvey_sdk::Result;
use purvey_sdk::sql::Value;

use super::entity_type::EntityType;
use super::id;
use crate::database::{Column, Kind};
use crate::rules::{self, Rows, Site};
use crate::value;

pub struct Select<'a> {
    entity_type: &'a EntityType<'a>,
    /// Each must be unable to fail, since it may be tested on a withheld row.
    conditions: Vec<String>,
    parameters: Vec<Value>,
    /// What rows are ordered by before their keys.
    order: &'a [Sort<'a>],
}

/// NULL comes last in either direction.
pub struct Sort<'a> {
    pub column: &'a Column,
    pub is_descending: bool,
}

/// The fields to fetch besides the key.
#[derive(Clone, Copy)]
pub enum Columns {
    All,
    AllButBinary,
    None,
}

pub struct Row {
    /// The values that it is sorted by.
    pub place: Vec<Value>,
    pub key: Vec<Value>,
    /// One for each of the type's fields; none where it was not fetched.
    pub fields: Vec<Option<Value>>,
}

impl<'a> Select<'a> {
    pub fn all(entity_type: &'a EntityType) -> Self {
        // SQLite allows NULL in a primary key, and such a row has no id.
        let has_id = |column: &Column| format!("{} IS NOT NULL", quote(&column.name));
        let conditions = entity_type.key.iter().map(has_id).collect();
        Self {
            conditions,
            entity_type,
            parameters: Vec::new(),
            order: &[],
        }
    }

    /// None if no row could have this id.
    pub fn by_id(entity_type: &'a EntityType, id: &str) -> Option<Self> {
        let mut select = Self::all(entity_type);
        for (column, value) in entity_type.key.iter().zip(entity_type.parse_id(id)?) {
            select.equal(column, value);
        }
        Some(select)
    }

    /// Finds at least the rows whose ids start with `prefix`.
    pub fn by_id_prefix(entity_type: &'a EntityType, prefix: &str) -> Self {
        let mut select = Self::all(entity_type);
        let mut parts = prefix.split(',').zip(&entity_type.key).peekable();
        while let Some((part, column)) = parts.next() {
            let is_whole = parts.peek().is_some();
            match id::decode_part(part, column.kind) {
                Some(value) if is_whole => select.equal(column, value),
                Some(Value::Blob(_)) | None => {}
                Some(value) => {
                    let start = id::plain(&value);
                    let (name, length) = (quote(&column.name), start.chars().count());
                    let start = select.bind(start.into());
                    let condition = format!("substr(CAST({name} AS text), 1, {length}) = {start}");
                    select.conditions.push(condition);
                }
            }
        }
        select
    }

    pub fn sort(&mut self, order: &'a [Sort<'a>]) {
        self.order = order;
    }

    pub fn equal(&mut self, column: &Column, value: Value) {
        let condition = format!("{} = {}", quote(&column.name), self.bind(value));
        self.conditions.push(condition);
    }

    /// Up to the integer after the last, since SQLite lets any column hold fractions.
    pub fn within(mut self, column: &Column, integers: RangeInclusive<i64>) -> Self {
        let (name, (first, last)) = (quote(&column.name), integers.into_inner());
        let after = i128::from(last) + 1;
        let condition = format!("{name} >= {first} AND {name} < {after}");
        self.conditions.push(condition);
        self
    }

    /// Seeks past a row, so that a late page costs no more than the first.
    pub fn after(&mut self, place: Vec<Value>, key: Vec<Value>) {
        let values: Vec<_> = key.into_iter().map(|value| self.bind(value)).collect();
        let mut later = format!("({}) > ({})", self.key_list(), values.join(", "));
        for (sort, value) in self.order.iter().zip(place).rev() {
            let name = quote(&sort.column.name);
            later = match value {
                Value::Null => format!("{name} IS NULL AND {later}"),
                value => {
                    let (value, beyond) =
                        (self.bind(value), if sort.is_descending { '<' } else { '>' });
                    format!(
                        "({name} {beyond} {value} OR {name} IS NULL OR {name} = {value} AND {later})"
                    )
                }
            };
        }
        self.conditions.push(later);
    }

    /// The greatest value of `column` among the rows.
    pub fn largest(self, column: &Column, site: &Site) -> Result<Option<Value>> {
        let name = quote(&column.name);
        let rows = self.run(site, &name, &format!("ORDER BY {name} DESC LIMIT 1"))?;
        Ok(rows.into_iter().flatten().next())
    }

    /// The first `limit` rows.
    pub fn rows(self, site: &Site, columns: Columns, limit: usize) -> Result<Vec<Row>> {
        let EntityType { key, fields, .. } = self.entity_type;
        let fetched = fields.iter().filter(|field| columns.include(&field.column));
        let mut list: Vec<_> = self.order.iter().map(|it| quote(&it.column.name)).collect();
        list.push(self.key_list());
        list.extend(fetched.map(|it| value::expression(quote(&it.column.name), it.column.kind)));
        let mut order: Vec<_> = self.order.iter().map(Sort::term).collect();
        order.push(self.key_list());
        let ending = format!("ORDER BY {} LIMIT {limit}", order.join(", "));

        let split = |values: Vec<Value>| {
            let mut values = values.into_iter();
            Row {
                place: values.by_ref().take(self.order.len()).collect(),
                key: values.by_ref().take(key.len()).collect(),
                fields: fields
                    .iter()
                    .map(|field| columns.include(&field.column).then(|| values.next())?)
                    .collect(),
            }
        };
        let rows = self.run(site, &list.join(", "), &ending)?;
        Ok(rows.into_iter().map(split).collect())
    }

    fn bind(&mut self, value: Value) -> String {
        self.parameters.push(value);
        format!("${}", self.parameters.len())
    }

    fn key_list(&self) -> String {
        let names = self
            .entity_type
            .key
            .iter()
            .map(|column| quote(&column.name));
        names.collect::<Vec<_>>().join(", ")
    }

    fn run(&self, site: &Site, list: &str, ending: &str) -> Result<Vec<Vec<Value>>> {
        let served = &self.entity_type.served;
        let mut conditions = self.conditions.join(" AND ");
        if let Rows::Where(rule) = rules::rows_of_type(site, served)? {
            conditions += &format!(" AND {rule}");
        }
        let table = served.relation.sql_name(served.dialect);
        let statement = format!("SELECT {list} FROM {table} WHERE {conditions} {ending}");
        site.database.search(&statement, &self.parameters)
    }
}

impl Sort<'_> {
    /// An index in the usual order serves either direction, unless the NULLs must be moved.
    fn term(&self) -> String {
        let direction = if self.is_descending { " DESC" } else { "" };
        let nulls = if self.column.nullable {
            " NULLS LAST"
        } else {
            ""
        };
        format!("{}{direction}{nulls}", quote(&self.column.name))
    }
}

impl Columns {
    fn include(self, column: &Column) -> bool {
        match self {
            Self::All => true,
            Self::AllButBinary => column.kind != Kind::Binary,
            Self::None => false,
        }
    }
}

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
