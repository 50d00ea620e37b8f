//! The resource that tells an agent what there is, in as much detail as its budget allows.

use purvey_sdk::{Contents, Error, Result, Value, encode_segment, json};
use rewriter::Dialect;
use serde::Serialize;
use serde_json::Map;

use crate::database::Column;
use crate::entities::{self, Document, EntityType};
use crate::query::Visible;
use crate::rules::{Entry, Site};
use crate::settings;

/// Past either, types are only named.
const MAX_DESCRIBED: usize = 100;
const MAX_BYTES: usize = 40_000;

#[derive(Serialize)]
struct Described<'a> {
    r#type: &'static str,
    id: &'a str,
    attributes: Value,
}

/// The types that the caller may see, as resources of type `entity_type`. `wanted` is a list of
/// names and patterns; without it, all are wanted.
pub fn read(site: &Site, wanted: Option<&str>) -> Result<Contents> {
    let visible = Visible::new(site);
    let types = select(&visible, wanted)?;
    let uri = match wanted {
        Some(wanted) => site.uri(&format!("schema/{}", encode_segment(wanted))),
        None => site.uri("schema"),
    };
    let mut meta = Map::new();
    if wanted.is_none() {
        meta.insert("collection".into(), entities::USAGE.into());
        meta.extend(
            site.settings
                .sql
                .then(|| ("query".into(), query_usage(site).into())),
        );
    }
    let described = describe_all(&visible, &types)?;
    if described.is_none() {
        meta.extend(name_all(site, &types));
    }
    let document = Document::new(uri, described);
    match meta.is_empty() {
        true => document.reply(site.cache(true)),
        false => document.with_meta(meta.into()).reply(site.cache(true)),
    }
}

pub fn query_usage(site: &Site) -> String {
    let engine = match site.database.dialect {
        Dialect::Sqlite => "SQLite",
        Dialect::Postgres => "PostgreSQL",
    };
    format!(
        "Runs one SELECT in {engine}'s SQL, with joins, aggregates, windows and WITH, and gives \
         at most {} rows. Tables hold the rows that your account may see. Read {} first for the \
         tables and columns, whose `sql_table` and `sql_columns` give any other spellings.",
        site.settings.max_rows,
        site.uri("schema")
    )
}

fn select<'a>(visible: &Visible<'a>, wanted: Option<&str>) -> Result<Vec<(&'a str, &'a Entry)>> {
    let site = visible.site;
    let patterns: Vec<_> = wanted.unwrap_or("*").split(',').map(str::trim).collect();
    let is_wanted = |pattern: &str, name: &str, entry: &Entry| {
        settings::matches(pattern, name)
            || site.settings.sql && settings::matches(pattern, &entry.relation.short_name())
    };
    let mut types = Vec::new();
    for (name, entry) in site.entries()? {
        if patterns
            .iter()
            .any(|pattern| is_wanted(pattern, name, entry))
            && site.admits(name)
            && (!entry.is_plain_view || site.settings.sql && visible.table(name, entry)?.is_some())
        {
            types.push((name, entry));
        }
    }
    let is_found = |pattern: &str| types.iter().any(|(name, it)| is_wanted(pattern, name, it));
    match patterns.iter().find(|pattern| !is_found(pattern)) {
        Some(pattern) if wanted.is_some() => {
            let nearest = rewriter::nearest(pattern, site.type_names()?);
            Err(Error::invalid_request(format!(
                "there is no type {pattern}.{nearest}"
            )))
        }
        _ => Ok(types),
    }
}

/// None if they do not fit. One type always does.
fn describe_all<'a>(
    visible: &Visible<'a>,
    types: &[(&'a str, &'a Entry)],
) -> Result<Option<Vec<Described<'a>>>> {
    if types.len() > MAX_DESCRIBED {
        return Ok(None);
    }
    (visible.site.database).prefetch(types.iter().map(|(_, entry)| &entry.relation))?;
    let (mut described, mut bytes) = (Vec::new(), 0);
    for (name, entry) in types {
        let resource = Described {
            r#type: "entity_type",
            id: name,
            attributes: describe(visible, name, entry)?,
        };
        bytes += serde_json::to_string(&resource)?.len();
        if bytes > MAX_BYTES && types.len() > 1 {
            return Ok(None);
        }
        described.push(resource);
    }
    Ok(Some(described))
}

fn name_all(site: &Site, types: &[(&str, &Entry)]) -> [(String, Value); 2] {
    let mut bytes = 0;
    let names = types.iter().map(|(name, _)| *name).take_while(|name| {
        bytes += name.len() + r#""","#.len();
        bytes <= MAX_BYTES
    });
    let names: Vec<_> = names.collect();
    let base = site.uri("schema");
    let mut usage = format!(
        "These {} types are too many to describe at once. Read {base}/TYPE,TYPE for the fields \
         of some, or {base}/*WORD* for those with a word in their names.",
        types.len()
    );
    if names.len() < types.len() {
        usage += &format!(" Only the first {} are named here.", names.len());
    }
    [
        ("types".into(), names.into()),
        ("usage".into(), usage.into()),
    ]
}

fn describe<'a>(visible: &Visible<'a>, name: &'a str, entry: &'a Entry) -> Result<Value> {
    let site = visible.site;
    let mut served = site.describe(name, entry)?;
    if entry.is_plain_view
        && let Some(view) = visible.table(name, entry)?
    {
        (served.columns).retain(|column| view.columns.iter().any(|it| it.name == column.name));
    }
    let mut entity_type = EntityType::new(served)?;
    let has_entities = !entity_type.key.is_empty();
    if !has_entities {
        // Only queries read it, so JSON:API has no say in its names.
        for field in &mut entity_type.fields {
            field.name.clone_from(&field.column.name);
        }
    }
    let served = &entity_type.served;
    if !has_entities && !site.settings.sql {
        return Ok(json!({ "unavailable": entity_type.lack_of_key() }));
    }

    let by_field = |value_of: &dyn Fn(&str, &Column) -> Option<Value>| -> Value {
        let fields = entity_type.fields.iter();
        let values =
            fields.filter_map(|it| Some((it.name.clone(), value_of(&it.name, &it.column)?)));
        values.collect::<Map<_, _>>().into()
    };
    let references = entity_type.relationships(site)?.into_iter();
    let mut attributes = json!({
        "fields": by_field(&|_, column| Some(declaration(column).into())),
        "references": references.map(|it| (it.name, it.target.into())).collect::<Map<_, _>>(),
    });
    if has_entities {
        let collection = site.collection_uri(name);
        attributes["entity"] = format!("{collection}/{{id}}").into();
        attributes["collection"] = collection.into();
        attributes["key"] = entity_type.key.iter().map(|it| &*it.name).collect();
    }

    let descriptions = [&served.settings.description, &served.table.comment];
    let descriptions: Vec<_> = descriptions
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();
    // The real name, if the type or field has another. For SQL, also if it needs quotes.
    let real = |shown: &str, real: &str, spelling: String| {
        (shown != real || site.settings.sql && shown != spelling).then_some(Value::from(spelling))
    };
    let table = served.relation.spelling(served.dialect);
    let table = real(name, &served.relation.short_name(), table).filter(|_| site.settings.sql);
    let optional = [
        ("description", descriptions.join(" ").into()),
        (
            "comments",
            by_field(&|_, column| column.comment.clone().map(Value::from)),
        ),
        (
            "values",
            by_field(&|_, it| (!it.values.is_empty()).then(|| it.values.clone().into())),
        ),
        ("sql_table", table.into()),
        (
            "sql_columns",
            by_field(&|field, it| real(field, &it.name, served.dialect.spell(&it.name))),
        ),
    ];
    for (member, value) in optional {
        if ![Value::Null, json!(""), json!({})].contains(&value) {
            attributes[member] = value;
        }
    }
    Ok(attributes)
}

fn declaration(column: &Column) -> String {
    let required = if column.nullable { "" } else { " NOT NULL" };
    format!("{}{required}", column.sql_type).trim().to_owned()
}
