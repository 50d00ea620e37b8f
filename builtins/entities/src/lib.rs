//! `builtin:entities` serves a database's rows as JSON:API documents and answers SQL, from
//! configuration alone.

mod catalog;
mod database;
mod entities;
mod names;
mod query;
mod rules;
mod schema;
mod settings;
mod validation;
mod value;

use purvey_sdk::{Catalog, Complete, Completion, Contents, Provider, Request, Result};

use crate::catalog::{COLLECTION, ENTITY, QUERY, SCHEMA};
use crate::entities::EntityType;
use crate::query::NamedQuery;
use crate::rules::Site;

purvey_sdk::export!(Site, Complete);

impl Provider for Site {
    fn new() -> Result<Self> {
        Self::open(purvey_sdk::configuration()?)
    }

    fn catalog(&self) -> Result<Catalog> {
        validation::check(self)?;
        catalog::catalog(self)
    }

    /// A denial would tell the caller that a type or a row exists, so what they may not see is
    /// not found instead. The host shares a result only among callers whom the rules treat alike.
    fn allows(&self, request: &Request) -> Result<bool> {
        Ok(request.template().is_some() || request.uri() == self.uri("schema"))
    }

    fn read(&self, request: &Request) -> Result<Option<Contents>> {
        match request.template() {
            None | Some(SCHEMA) => schema::read(self, request.variable("entity_type")).map(Some),
            Some(ENTITY | COLLECTION) => {
                let Some(entity_type) = EntityType::find(self, request.text("entity_type")?)?
                else {
                    return Ok(None);
                };
                match request.variable("entity_id") {
                    Some(id) => entities::entity(self, &entity_type, id),
                    None => entities::page(self, &entity_type, request).map(Some),
                }
            }
            Some(QUERY) if self.settings.sql => query::answer(self, request.text("sql")?).map(Some),
            Some(name) => match self.settings.queries.get(name) {
                Some(settings) => NamedQuery { name, settings }.answer(self, request),
                None => Ok(None),
            },
        }
    }
}

impl Complete for Site {
    fn complete(&self, completion: &Completion) -> Result<Vec<String>> {
        match (completion.variable(), completion.known("entity_type")) {
            ("entity_type", _) => Ok(completion.among(self.type_names()?)),
            ("entity_id", Some(name)) => match EntityType::find(self, name)? {
                Some(entity_type) => {
                    Ok(completion.among(entities::ids(&entity_type, self, completion.prefix())?))
                }
                None => Ok(Vec::new()),
            },
            _ => Ok(Vec::new()),
        }
    }
}
