//! `builtin:entities` serves a database's rows as JSON:API documents, from configuration alone.

mod collection;
mod completion;
mod database;
mod document;
mod entity_type;
mod id;
mod names;
mod schema;
mod select;
mod settings;
mod site;

use purvey_sdk::{
    Cache, Catalog, Complete, Completion, Content, Contents, Provider, Request, Resource, Result,
    Template,
};

use crate::collection::Page;
use crate::document::{Document, Renderer};
use crate::entity_type::EntityType;
use crate::select::{Columns, Select};
use crate::site::Site;

const JSON_API: &str = "application/vnd.api+json";

const ENTITY_TEMPLATE: &str = "entity";
const COLLECTION_TEMPLATE: &str = "collection";

purvey_sdk::export!(Site, Complete);

impl Provider for Site {
    fn new() -> Result<Self> {
        Self::open(purvey_sdk::configuration()?)
    }

    fn catalog(&self) -> Result<Catalog> {
        self.validate()?;
        let scheme = &self.settings.scheme;
        let schema_uri = self.schema_uri();
        let schema = Resource::new(&schema_uri, "schema")
            .description("The entity types, with their fields and relationships. Start here.")
            .mime_type(JSON_API);
        let entity = format!("{scheme}://entity/{{entity_type}}/{{entity_id}}");
        let entity = Template::new(entity, ENTITY_TEMPLATE)
            .description(format!("One entity. {schema_uri} lists the types."))
            .mime_type(JSON_API);
        let collection = format!("{scheme}://entity/{{entity_type}}{{?filter*,limit,after}}");
        let collection = Template::new(collection, COLLECTION_TEMPLATE)
            .description(collection::USAGE)
            .mime_type(JSON_API);

        // Templates go to every caller, but the host filters these by access.
        let mut resources = vec![schema];
        for name in self.type_names()? {
            let listing = Resource::new(self.collection_uri(&name), &name)
                .description(format!("The entities of type {name}, a page at a time."))
                .instance_of(&collection);
            resources.push(listing);
        }
        Ok(Catalog {
            resources,
            templates: vec![entity, collection],
            cache: None,
        })
    }

    fn allows(&self, request: &Request) -> Result<bool> {
        let Some(name) = request.variable("entity_type") else {
            return Ok(true);
        };
        if !self.admits(name) {
            return Ok(false);
        }
        if let Some(id) = request.variable("entity_id")
            && self.settings.of(name).view.is_some()
            && let Some(entity_type) = self.entity_type(name)?
            && let Some(select) = Select::by_id(&entity_type, id)
        {
            return Ok(!select.finds_withheld(&self.database)?);
        }
        Ok(true)
    }

    fn read(&self, request: &Request) -> Result<Option<Contents>> {
        let Some(name) = request.variable("entity_type") else {
            return self.reply(&schema::document(self)?, []);
        };
        let Some(entity_type) = self.entity_type(name)? else {
            return Ok(None);
        };
        match request.variable("entity_id") {
            Some(id) => self.read_entity(&entity_type, id),
            None => self.read_collection(&entity_type, request),
        }
    }
}

impl Complete for Site {
    fn complete(&self, completion: &Completion) -> Result<Vec<String>> {
        match (completion.variable(), completion.known("entity_type")) {
            ("entity_type", _) => {
                let mut names = completion.among(self.type_names()?);
                names.retain(|name| self.admits(name));
                Ok(names)
            }
            ("entity_id", Some(name)) if self.admits(name) => match self.entity_type(name)? {
                Some(entity_type) => {
                    let ids = completion::ids(&entity_type, &self.database, completion.prefix())?;
                    Ok(completion.among(ids))
                }
                None => Ok(Vec::new()),
            },
            _ => Ok(Vec::new()),
        }
    }
}

impl Site {
    fn read_entity(&self, entity_type: &EntityType, id: &str) -> Result<Option<Contents>> {
        let Some(select) = Select::by_id(entity_type, id) else {
            return Ok(None);
        };
        // `view` applies here too: the row may have appeared since access was checked.
        let rows = select.rows(&self.database, Columns::All, 2)?;
        let row = match rows.as_slice() {
            [] => return Ok(None),
            [row] => row,
            _ => return Err(entity_type.misconfigured("key", "several rows share this key")),
        };
        let renderer = Renderer::new(self, entity_type)?;
        let resource = renderer.resource(row)?;
        let document = Document::new(resource.uri().to_owned(), resource);
        self.reply(&document, [entity_type.tag(&row.key)])
    }

    fn read_collection(
        &self,
        entity_type: &EntityType,
        request: &Request,
    ) -> Result<Option<Contents>> {
        let page = Page::read(self, entity_type, request)?;
        let renderer = Renderer::new(self, entity_type)?;
        let resources = page.rows.iter().map(|row| renderer.resource(row));
        let document = Document::new(page.uri, resources.collect::<Result<Vec<_>>>()?);
        let members = page.rows.iter().map(|row| entity_type.tag(&row.key));
        let tags = members.chain([format!("{}_list", entity_type.name)]);
        self.reply(&document.followed_by(page.next), tags)
    }

    fn reply(
        &self,
        document: &impl serde::Serialize,
        tags: impl IntoIterator<Item = String>,
    ) -> Result<Option<Contents>> {
        let mut cache = tags.into_iter().fold(Cache::new(), Cache::tag);
        if let Some(seconds) = self.settings.max_age {
            cache = cache.max_age(seconds);
        }
        Ok(Some(
            Content::json(document)?.mime_type(JSON_API).cache(cache),
        ))
    }
}
