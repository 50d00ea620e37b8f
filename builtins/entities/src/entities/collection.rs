//! One page of a type's entities.

use purvey_sdk::sql::Value;
use purvey_sdk::{Cache, Contents, Error, Request, Result, encode_segment, json};
use rewriter::Family;

use super::document::{Document, Renderer};
use super::entity_type::EntityType;
use super::filter;
use super::id::{self, Part};
use super::select::{Columns, Row, Select, Sort};
use crate::database::{Column, Kind, is_invalid_value, is_too_large};
use crate::rules::Site;

pub const USAGE: &str = "A page of one type's entities, in the order of their ids or of \
    `sort=FIELD,-FIELD`. Each `filter=FIELD:VALUE` keeps those whose field equals the value, and \
    `fields=FIELD,FIELD` shows only those. `limit` is from 1 to 200 (25 by default), and \
    `links.next` gives the next page. Large binary values are left out.";

const DEFAULT_LIMIT: usize = 25;
const MAX_LIMIT: usize = 200;
const MAX_TERMS: usize = 16;

const ONLY_EQUALITY: &str = "A filter compares the whole value, as a page shows it, for equality.";

pub fn page(site: &Site, entity_type: &EntityType, request: &Request) -> Result<Contents> {
    let limit = request.parse_optional("limit")?.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        let problem = format!("`limit` must be from 1 to {MAX_LIMIT}");
        return Err(Error::invalid_request(problem));
    }
    let renderer = Renderer::new(site, entity_type)?;
    let fields = fields(entity_type, &renderer, request)?;
    let order = order(entity_type, request)?;

    let select = select(entity_type, &order, request)?;
    let after = request.variable("after").map(|after| {
        let place = id::decode(after, select.kinds());
        let place = place.filter(|place| entity_type.can_have(entity_type.key_in(place)));
        place.ok_or_else(|| misfit(entity_type, request))
    });
    let fetched = fetch(
        site,
        &select,
        order.is_empty(),
        after.transpose()?.as_deref(),
        limit,
    );
    let (mut rows, limit) = fetched.map_err(|error| match is_invalid_value(&error) {
        true if request
            .variables()
            .any(|(name, _)| matches!(name, "filter" | "after")) =>
        {
            misfit(entity_type, request)
        }
        _ => error,
    })?;
    let position = |row: &Row| id::encode(row.place.iter().zip(select.kinds()));
    let is_repeated = rows
        .array_windows()
        .any(|[a, b]| position(a) == position(b));
    let has_more = rows.len() > limit;
    rows.truncate(limit);
    let last = rows.last().filter(|_| has_more);
    // The next page would start after every row that the database takes for equal to the last.
    if is_repeated
        || last
            .map(|row| has_twin(site, entity_type, row))
            .transpose()?
            == Some(true)
    {
        return Err(entity_type.repeated_key());
    }
    let mut resources = Vec::new();
    for row in &rows {
        let mut resource = renderer.resource(row)?;
        if let Some(fields) = &fields {
            resource.keep(fields);
        }
        resources.push(resource);
    }

    let uri = |after: Option<&str>| uri(site, entity_type, request, after);
    let next = last.map(|row| uri(Some(&position(row))));
    let served = &entity_type.served;
    let tags = rows
        .iter()
        .map(|row| entity_type.tag(entity_type.key_in(&row.place)));
    let cache = tags.fold(site.cache(!served.has_row_rule()), Cache::tag);
    let mut document = Document::new(uri(request.variable("after")), Some(resources));
    if rows.is_empty() && request.variable("filter").is_some() {
        document =
            document.with_meta(json!({ "note": format!("Nothing matches. {ONLY_EQUALITY}") }));
    }
    document
        .followed_by(next)
        .reply(cache.tag(served.list_tag()))
}

/// One row more than the limit, and that limit, which is lowered until the rows fit.
fn fetch(
    site: &Site,
    select: &Select,
    is_in_key_order: bool,
    after: Option<&[Part]>,
    limit: usize,
) -> Result<(Vec<Row>, usize)> {
    let (first, second) = match is_in_key_order {
        true => select.clone().by_nulls(),
        false => (select.clone(), None),
    };
    let mut runs = Vec::from_iter([first].into_iter().chain(second));
    if let Some(after) = after {
        if is_in_key_order
            && after
                .iter()
                .any(|it| matches!(it, Part::Value(Value::Null)))
        {
            runs.remove(0);
        }
        runs.iter_mut().take(1).for_each(|run| run.after(after));
    }
    let mut rows = Vec::new();
    for run in runs {
        match run.rows(site, Columns::WithoutLargeBlobs, limit + 1 - rows.len()) {
            Ok(more) => rows.extend(more),
            Err(error) if is_too_large(&error) && limit > 1 => {
                return fetch(site, select, is_in_key_order, after, limit.div_ceil(4));
            }
            Err(error) if is_too_large(&error) => {
                return Err(Error::invalid_request(error.to_string()));
            }
            Err(error) => return Err(error),
        }
        if rows.len() > limit {
            break;
        }
    }
    Ok((rows, limit))
}

fn has_twin(site: &Site, entity_type: &EntityType, row: &Row) -> Result<bool> {
    let served = &entity_type.served;
    if served.settings.key.is_empty() && served.table.has_unique_key {
        return Ok(false);
    }
    let twins = Select::by_key(entity_type, entity_type.key_in(&row.place));
    Ok(twins.rows(site, Columns::None, 2)?.len() > 1)
}

fn misfit(entity_type: &EntityType, request: &Request) -> Error {
    let filters = request.variables().filter(|(name, _)| *name == "filter");
    let fields = filters.filter_map(|(_, filter)| {
        let name = filter.split(':').next()?;
        Some(format!(
            "{name} is {}",
            comparable(entity_type, name, "").ok()?.sql_type
        ))
    });
    let mut problems = Vec::new();
    if let fields @ [_, ..] = &Vec::from_iter(fields)[..] {
        problems.push(format!(
            "A filter's value must fit its field: {}. {ONLY_EQUALITY}",
            fields.join(", ")
        ));
    }
    if request.variable("after").is_some() {
        problems.push(match request.variable("sort") {
            None => format!("`after` must be an id of {}.", entity_type.name()),
            Some(_) => "With `sort`, take `after` from `links.next`.".into(),
        });
    }
    Error::invalid_request(problems.join(" "))
}

fn select<'a>(
    entity_type: &'a EntityType,
    order: &[Sort<'a>],
    request: &Request,
) -> Result<Select<'a>> {
    let filters: Vec<String> = request.parse_list("filter")?;
    if filters.len().max(order.len()) > MAX_TERMS {
        let problem = format!("give at most {MAX_TERMS} filters, and as many fields to sort by");
        return Err(Error::invalid_request(problem));
    }
    let mut select = Select::new(entity_type, order);
    for filter in &filters {
        let (name, value) = filter.split_once(':').ok_or_else(|| {
            Error::invalid_request(format!("write the filter {filter:?} as FIELD:VALUE"))
        })?;
        let column = comparable(entity_type, name, "filtered")?;
        select.one_of(
            column,
            filter::meanings(value, column, entity_type.served.dialect),
        );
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
        column.kind != Kind::Structured && column.family != Family::Incomparable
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
