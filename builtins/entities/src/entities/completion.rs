//! The ids that start with what has been typed.

use std::iter::successors;
use std::ops::RangeInclusive;

use purvey_sdk::Result;
use purvey_sdk::sql::Value;

use super::entity_type::EntityType;
use super::id::{self, Part};
use super::select::{Columns, Select};
use crate::database::is_invalid_value;
use crate::rules::Site;

/// One more than the host sends, so that it can say that there are more.
const SUGGESTIONS: usize = 101;

const LEAST_UUID: &str = "00000000-0000-0000-0000-000000000000";

/// At least the first ids that start with `prefix`, in the order of their keys.
pub fn ids(entity_type: &EntityType, site: &Site, prefix: &str) -> Result<Vec<String>> {
    let find = || {
        let mut ids = Vec::new();
        for select in selections(entity_type, site, prefix)? {
            let rows = select.rows(site, Columns::None, SUGGESTIONS - ids.len())?;
            ids.extend(rows.iter().map(|row| entity_type.id(&row.place)));
            if ids.len() == SUGGESTIONS {
                break;
            }
        }
        Ok(ids)
    };
    find().or_else(|error| {
        if is_invalid_value(&error) {
            Ok(Vec::new())
        } else {
            Err(error)
        }
    })
}

fn selections<'a>(
    entity_type: &'a EntityType,
    site: &Site,
    prefix: &str,
) -> Result<Vec<Select<'a>>> {
    let mut parts: Vec<_> = prefix.split(',').collect();
    let typed = parts.pop().unwrap_or_default();
    let key = entity_type.key.iter();
    let whole = (key.zip(&parts)).map(|(column, part)| id::decode_part(part, column.kind));
    let whole = whole
        .collect::<Option<Vec<_>>>()
        .filter(|it| entity_type.can_have(it));
    let (Some(whole), Some(column)) = (whole, entity_type.key.get(parts.len())) else {
        return Ok(Vec::new());
    };
    let (mut select, _) = Select::by_key(entity_type, &whole).by_nulls();

    if let ("uuid", Some(rest)) = (&*column.sql_type, LEAST_UUID.get(typed.len()..))
        && site.database.dialect == rewriter::Dialect::Postgres
    {
        select.compare(column, ">=", format!("{typed}{rest}").into());
        select.compare(
            column,
            "<=",
            format!("{typed}{}", rest.replace('0', "f")).into(),
        );
        return Ok(vec![select]);
    }
    let everything = select.clone();
    match id::decode_part(typed, column.kind) {
        Some(Part::Value(Value::Blob(_)) | Part::Bytes(_)) | None => {}
        Some(Part::Value(value)) => select.starting_with(column, id::plain(&value)),
    }
    // No index finds integers by their first digits, so each length is a range of its own.
    if let Ok(digits @ 1..) = typed.parse::<i64>()
        && let Some(Value::Integer(largest)) = everything.largest(column, site)?
    {
        let within = |range: RangeInclusive<i64>| {
            let mut select = select.clone();
            select.compare(column, ">=", Value::Integer(*range.start()));
            // Up to the next integer, since SQLite lets any column hold fractions.
            if let Some(next) = range.end().checked_add(1) {
                select.compare(column, "<", Value::Integer(next));
            }
            select
        };
        return Ok(starting_with(digits, largest).map(within).collect());
    }
    Ok(vec![select])
}

/// 42, then 420 to 429, and so on up to `largest`.
fn starting_with(digits: i64, largest: i64) -> impl Iterator<Item = RangeInclusive<i64>> {
    let longer = |range: &RangeInclusive<i64>| {
        Some(range.start().checked_mul(10)?..=range.end().saturating_mul(10).saturating_add(9))
    };
    successors(Some(digits..=digits), longer).take_while(move |range| *range.start() <= largest)
}
