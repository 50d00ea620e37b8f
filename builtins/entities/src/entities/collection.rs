//! One page of a type's entities.

use purvey_sdk::sql::Value;
use purvey_sdk::{Cache, Contents, Error, Request, Result, encode_segment};
use rewriter::Family;

use super::document::{Document, Renderer};
use super::entity_type::EntityType;
use super::id;
use super::select::{Columns, Row, Select, Sort};
use crate::database::{Column, Kind};
use crate::rules::Site;

pub const USAGE: &str = "A page of one type's entities, in the order of their ids or of \
    `sort=FIELD,-FIELD`. Each `filter=FIELD:VALUE` keeps those whose field equals the value, and \
    `fields=FIELD,FIELD` shows only those. `limit` is from 1 to 200 (25 by default), and \
    `links.next` gives the next page. Binary fields are left out.";

const DEFAULT_LIMIT: usize = 25;
const MAX_LIMIT: usize = 200;
const MAX_TERMS: usize = 16;

/// Stands for NULL in `after`. No part of an id is written so.
const NULL: &str = "~null";

pub fn page(site: &Site, entity_type: &EntityType, request: &Request) -> Result<Contents> {
    let limit = request.parse_optional("limit")?.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        let problem = format!("`limit` must be from 1 to {MAX_LIMIT}");
        return Err(Error::invalid_request(problem));
    }
    let renderer = Renderer::new(site, entity_type)?;
    let fields = fields(entity_type, &renderer, request)?;
    let order = order(entity_type, request)?;

    let mut rows =
        select(entity_type, &order, request)?.rows(site, Columns::AllButBinary, limit + 1)?;
    let has_more = rows.len() > limit;
    rows.truncate(limit);
    let mut resources = Vec::new();
    for row in &rows {
        let mut resource = renderer.resource(row)?;
        if let Some(fields) = &fields {
            resource.keep(fields);
        }
        resources.push(resource);
    }

    let uri = |after: Option<&str>| uri(site, entity_type, request, after);
    let last = rows.last().filter(|_| has_more);
    let next = last.map(|row| uri(Some(&position(entity_type, &order, row))));
    let served = &entity_type.served;
    let tags = rows.iter().map(|row| entity_type.tag(&row.key));
    let cache = tags.fold(site.cache(!served.has_row_rule()), Cache::tag);
    let document = Document::new(uri(request.variable("after")), Some(resources));
    document
        .followed_by(next)
        .reply(cache.tag(served.list_tag()))
}

fn select<'a>(
    entity_type: &'a EntityType,
    order: &'a [Sort<'a>],
    request: &Request,
) -> Result<Select<'a>> {
    let filters: Vec<String> = request.parse_list("filter")?;
    if filters.len().max(order.len()) > MAX_TERMS {
        let problem = format!("give at most {MAX_TERMS} filters, and as many fields to sort by");
        return Err(Error::invalid_request(problem));
    }
    let mut select = Select::all(entity_type);
    for filter in &filters {
        let (name, value) = filter.split_once(':').ok_or_else(|| {
            Error::invalid_request(format!("write the filter {filter:?} as FIELD:VALUE"))
        })?;
        let column = comparable(entity_type, name, "filtered")?;
        select.equal(column, column.kind.parse(value));
    }
    select.sort(order);
    if let Some(after) = request.variable("after") {
        let (place, key) = parse_position(entity_type, order, after).ok_or_else(|| {
            Error::invalid_request(match order {
                [] => format!("`after` must be an id of {}", entity_type.name()),
                _ => "with `sort`, take `after` from `links.next`".into(),
            })
        })?;
        select.after(place, key);
    }
    Ok(select)
}

fn order<'a>(entity_type: &'a EntityType, request: &Request) -> Result<Vec<Sort<'a>>> {
    let sort = |term: &str| {
        let name = term.strip_prefix('-');
        Ok(Sort {
            is_descending: name.is_some(),
            column: comparable(entity_type, name.unwrap_or(term), "sorted")?,
        })
    };
    names(request.variable("sort").unwrap_or_default())
        .map(sort)
        .collect()
}

fn fields<'a>(
    entity_type: &EntityType,
    renderer: &Renderer,
    request: &'a Request,
) -> Result<Option<Vec<&'a str>>> {
    let Some(wanted) = request.variable("fields") else {
        return Ok(None);
    };
    let known = ["id"].into_iter().chain(renderer.field_names());
    match names(wanted).find(|name| !known.clone().any(|known| known == *name)) {
        None => Ok(Some(names(wanted).collect())),
        Some(name) => Err(Error::invalid_request(format!(
            "a page of {} has no field {name:?}, only {}",
            entity_type.name(),
            Vec::from_iter(known).join(", ")
        ))),
    }
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty())
}

/// A hidden column is no field, so it gets the same answer as one that does not exist.
fn comparable<'a>(entity_type: &'a EntityType, name: &str, verb: &str) -> Result<&'a Column> {
    let id = match &entity_type.key[..] {
        [column] => Some(("id", column)),
        _ => None,
    };
    let fields = (entity_type.fields.iter()).map(|field| (&*field.name, &field.column));
    let comparable = id.into_iter().chain(fields).filter(|(_, column)| {
        !matches!(column.kind, Kind::Binary | Kind::Structured)
            && column.family != Family::Incomparable
    });
    match comparable.clone().find(|(candidate, _)| *candidate == name) {
        Some((_, column)) => Ok(column),
        None => Err(Error::invalid_request(format!(
            "{} cannot be {verb} by {name:?}, only by {}",
            entity_type.name(),
            Vec::from_iter(comparable.map(|(name, _)| name)).join(", ")
        ))),
    }
}

/// A row's sorted values and then its id, so that paging goes on from there even if it changes.
fn position(entity_type: &EntityType, order: &[Sort], row: &Row) -> String {
    let part = |(sort, value): (&Sort, &Value)| match value {
        Value::Null => NULL.into(),
        value => id::encode_part(value, sort.column.kind),
    };
    let parts = order.iter().zip(&row.place).map(part);
    Vec::from_iter(parts.chain([entity_type.id(&row.key)])).join(",")
}

fn parse_position(
    entity_type: &EntityType,
    order: &[Sort],
    position: &str,
) -> Option<(Vec<Value>, Vec<Value>)> {
    let mut parts = position.splitn(order.len() + 1, ',');
    let place = order.iter().map(|sort| match parts.next()? {
        NULL => Some(Value::Null),
        part => id::decode_part(part, sort.column.kind),
    });
    let place = place.collect::<Option<_>>()?;
    Some((place, entity_type.parse_id(parts.next()?)?))
}

fn uri(site: &Site, entity_type: &EntityType, request: &Request, after: Option<&str>) -> String {
    let kept = (request.variables()).filter(|(name, _)| !matches!(*name, "entity_type" | "after"));
    let mut uri = site.collection_uri(entity_type.name());
    for (at, (name, value)) in kept.chain(after.map(|it| ("after", it))).enumerate() {
        let separator = if at == 0 { '?' } else { '&' };
        let value = encode_segment(value).to_string().replace("%3A", ":");
        uri += &format!("{separator}{name}={value}");
    }
    uri
}
