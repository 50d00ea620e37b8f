//! The ids that start with what has been typed.

use std::iter::successors;
use std::ops::RangeInclusive;

use purvey_sdk::Result;
use purvey_sdk::sql::Value;

use super::entity_type::EntityType;
use super::select::{Columns, Select};
use crate::rules::Site;

/// One more than the host sends, so that it can say that there are more.
const SUGGESTIONS: usize = 101;

/// At least the first ids that start with `prefix`, in the order of their keys.
pub fn ids(entity_type: &EntityType, site: &Site, prefix: &str) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for select in selections(entity_type, site, prefix)? {
        let rows = select.rows(site, Columns::None, SUGGESTIONS - ids.len())?;
        ids.extend(rows.iter().map(|row| entity_type.id(&row.key)));
        if ids.len() == SUGGESTIONS {
            break;
        }
    }
    Ok(ids)
}

/// No index finds integers by their first digits, so each length is a range of its own.
fn selections<'a>(
    entity_type: &'a EntityType,
    site: &Site,
    prefix: &str,
) -> Result<Vec<Select<'a>>> {
    let matching = || Select::by_id_prefix(entity_type, prefix);
    let (whole_parts, typed) = prefix.split_at(prefix.rfind(',').map_or(0, |comma| comma + 1));
    if let Some(column) = entity_type.key.get(whole_parts.matches(',').count())
        && let Ok(digits @ 1..) = typed.parse::<i64>()
        && let Some(Value::Integer(largest)) =
            Select::by_id_prefix(entity_type, whole_parts).largest(column, site)?
    {
        let within = |range| matching().within(column, range);
        return Ok(starting_with(digits, largest).map(within).collect());
    }
    Ok(vec![matching()])
}

/// 42, then 420 to 429, and so on up to `largest`.
fn starting_with(digits: i64, largest: i64) -> impl Iterator<Item = RangeInclusive<i64>> {
    let longer = |range: &RangeInclusive<i64>| {
        Some(range.start().checked_mul(10)?..=range.end().saturating_mul(10).saturating_add(9))
    };
    successors(Some(digits..=digits), longer).take_while(move |range| *range.start() <= largest)
}
