//! The resources, templates and tools that the plugin offers.

use purvey_sdk::{Catalog, Parameter, Resource, Result, Template, Tool, ValueType};

use crate::entities::{self, JSON_API};
use crate::query::NamedQuery;
use crate::rules::Site;
use crate::schema;
use crate::settings::misconfigured;

pub const ENTITY: &str = "entity";
pub const COLLECTION: &str = "collection";
pub const SCHEMA: &str = "schema";
pub const QUERY: &str = "query";

pub fn catalog(site: &Site) -> Result<Catalog> {
    let schema_uri = site.uri("schema");
    let schema = Resource::new(&schema_uri, "schema")
        .description("The entity types, with their fields and relationships. Start here.")
        .mime_type(JSON_API);
    let template = |path: &str, name: &str| Template::new(site.uri(path), name).mime_type(JSON_API);
    let entity = template("entity/{entity_type}/{entity_id}", ENTITY)
        .description(format!("One entity. {schema_uri} lists the types."));
    let collection = template(
        "entity/{entity_type}{?filter*,limit,after,sort,fields}",
        COLLECTION,
    )
    .description(entities::USAGE);
    let some_types = template("schema/{entity_type}", SCHEMA)
        .description("The fields of some types: names with commas between, where * is any text.");

    let mut resources = vec![schema];
    for name in site.type_names()? {
        let listing = Resource::new(site.collection_uri(name), name)
            .description(format!("The entities of type {name}, a page at a time."))
            .instance_of(&collection);
        resources.push(listing);
    }
    let mut templates = vec![entity, collection, some_types];
    templates.extend(site.settings.sql.then(|| query(site)));
    for (name, settings) in &site.settings.queries {
        check_query_name(name)?;
        templates.push(NamedQuery { name, settings }.template(site)?);
    }
    Ok(Catalog {
        resources,
        templates,
        cache: None,
    })
}

fn query(site: &Site) -> Template {
    let sql = Parameter::new("sql", ValueType::Text).description("The statement.");
    Template::new(site.uri("query{?sql}"), QUERY)
        .description(schema::query_usage(site))
        .mime_type("application/json")
        .tool(Tool::new().parameter(sql.required(true)))
}

fn check_query_name(name: &str) -> Result<()> {
    let is_plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_plain && !["", ENTITY, COLLECTION, SCHEMA, QUERY].contains(&name) {
        return Ok(());
    }
    let problem =
        "name it with letters, digits, - and _, and not entity, collection, schema or query";
    Err(misconfigured(format_args!("queries.{name}"), problem))
}
