//! Rows as JSON:API 1.1 documents.

use purvey_sdk::sql::Value;
use purvey_sdk::{Cache, Content, Contents, Result, json};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::entity_type::{EntityType, Relationship};
use super::id::{self, Part};
use super::select::Row;
use crate::database::Kind;
use crate::rules::Site;
use crate::value;

pub const JSON_API: &str = "application/vnd.api+json";

#[derive(Serialize)]
pub struct Document<T> {
    jsonapi: serde_json::Value,
    links: Links,
    #[serde(skip_serializing_if = "Option::is_none")]
    meta: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<T>,
}

#[derive(Serialize)]
pub struct Resource<'a> {
    r#type: &'a str,
    id: String,
    #[serde(serialize_with = "in_order")]
    attributes: Vec<(&'a str, Box<RawValue>)>,
    #[serde(serialize_with = "in_order", skip_serializing_if = "Vec::is_empty")]
    relationships: Vec<(&'a str, serde_json::Value)>,
    links: Links,
    #[serde(skip_serializing_if = "Meta::is_empty")]
    meta: Meta<'a>,
}

#[derive(Serialize)]
struct Meta<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    canonical_url: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    left_out_for_size: Vec<&'a str>,
}

/// Renders rows of one type for the caller.
pub struct Renderer<'a> {
    site: &'a Site,
    entity_type: &'a EntityType<'a>,
    relationships: Vec<Relationship<'a>>,
}

#[derive(Serialize)]
struct Links {
    #[serde(rename = "self")]
    own: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

impl<T: Serialize> Document<T> {
    pub fn new(uri: String, data: Option<T>) -> Self {
        Self {
            jsonapi: json!({ "version": "1.1" }),
            links: Links {
                own: uri,
                next: None,
            },
            meta: None,
            data,
        }
    }

    pub fn with_meta(mut self, meta: serde_json::Value) -> Self {
        self.meta = Some(meta);
        self
    }

    pub fn followed_by(mut self, next: Option<String>) -> Self {
        self.links.next = next;
        self
    }

    pub fn reply(&self, cache: Cache) -> Result<Contents> {
        Ok(Content::json(self)?.mime_type(JSON_API).cache(cache))
    }
}

impl Meta<'_> {
    fn is_empty(&self) -> bool {
        self.canonical_url.is_none() && self.left_out_for_size.is_empty()
    }
}

impl Resource<'_> {
    pub fn uri(&self) -> &str {
        &self.links.own
    }

    /// Keeps only these attributes and relationships.
    pub fn keep(&mut self, fields: &[&str]) {
        self.attributes.retain(|(name, _)| fields.contains(name));
        self.relationships.retain(|(name, _)| fields.contains(name));
        (self.meta.left_out_for_size).retain(|name| fields.contains(name));
    }
}

impl<'a> Renderer<'a> {
    pub fn new(site: &'a Site, entity_type: &'a EntityType) -> Result<Self> {
        Ok(Self {
            relationships: entity_type.relationships(site)?,
            site,
            entity_type,
        })
    }

    pub fn resource(&self, row: &Row) -> Result<Resource<'_>> {
        let entity_type = self.entity_type;
        let mut attributes = Vec::new();
        for (field, value) in entity_type.fields.iter().zip(&row.fields) {
            if let Some(value) = value
                && self
                    .relationships
                    .iter()
                    .all(|other| other.name != field.name)
            {
                attributes.push((&*field.name, value::to_json(value, field.column.kind)?));
            }
        }
        let relationships = self
            .relationships
            .iter()
            .filter_map(|relationship| Some((&*relationship.name, self.link(relationship, row)?)));
        let key = entity_type.key_in(&row.place);
        let id = entity_type.id(key);
        let url =
            entity_type.canonical_url(&id::unescaped(key), |field| row.fields[field].as_ref())?;
        let fields = entity_type.fields.iter().zip(&row.fields);
        let large: Vec<_> = fields
            .filter_map(|(it, value)| value.is_none().then_some(&*it.name))
            .collect();
        Ok(Resource {
            r#type: entity_type.name(),
            attributes,
            relationships: relationships.collect(),
            links: Links {
                own: self.site.entity_uri(entity_type.name(), &id),
                next: None,
            },
            meta: Meta {
                canonical_url: url,
                left_out_for_size: large,
            },
            id,
        })
    }

    /// The attributes and relationships that a page can show.
    pub fn field_names(&self) -> impl Iterator<Item = &str> + Clone {
        let fields = self.entity_type.fields.iter();
        let composite = self.relationships.iter().filter(|it| it.fields.len() > 1);
        (fields.map(|field| &*field.name)).chain(composite.map(|relationship| &*relationship.name))
    }

    /// None if a field of the relationship was not fetched.
    fn link(&self, relationship: &Relationship, row: &Row) -> Option<serde_json::Value> {
        let mut key = Vec::new();
        for &field in &relationship.fields {
            key.push(
                match (
                    row.fields[field].as_ref()?,
                    self.entity_type.fields[field].column.kind,
                ) {
                    (Value::Null, _) => return Some(json!({ "data": null })),
                    // Times are fetched as JSON strings.
                    (Value::Text(time), Kind::Time) => time.trim_matches('"').into(),
                    (value, _) => value.clone(),
                },
            );
        }
        let key: Vec<_> = key.into_iter().map(Part::Value).collect();
        let id = id::encode(key.iter().map(|part| (part, Kind::Plain)));
        Some(json!({
            "links": { "related": self.site.entity_uri(relationship.target, &id) },
            "data": { "type": relationship.target, "id": id },
        }))
    }
}

fn in_order<S: Serializer>(
    members: &[(&str, impl Serialize)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(members.iter().map(|(name, value)| (name, value)))
}
