//! The types that one caller may see.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use purvey_sdk::{Cache, Result, encode_segment};

use super::inventory::{Entry, Inventory};
use super::{Caller, Served};
use crate::database::{Database, Relation, RelationId};
use crate::settings::Settings;

#[derive(Clone)]
pub struct Site {
    pub settings: Rc<Settings>,
    pub database: Rc<Database>,
    pub caller: Caller,
    inventory: Rc<OnceCell<Inventory>>,
}

impl Site {
    pub fn open(settings: Settings) -> Result<Self> {
        Ok(Self {
            database: Rc::new(Database::open(&settings.database)?),
            settings: Rc::new(settings),
            caller: Caller::Current,
            inventory: Rc::default(),
        })
    }

    pub fn for_trial(&self) -> Self {
        Self {
            caller: Caller::Trial,
            ..self.clone()
        }
    }

    /// Whether the caller may see a type of this name, if there is one. Runs no query.
    pub fn admits(&self, name: &str) -> bool {
        !self.settings.denies_type(name) && self.caller.has_one_of(self.settings.of(name).roles())
    }

    /// Every type that is served to anyone, by name.
    pub fn entries(&self) -> Result<impl Iterator<Item = (&str, &Entry)>> {
        Ok((self.inventory()?.types.iter()).map(|(name, entry)| (&**name, entry)))
    }

    /// The types that have entities for the caller.
    pub fn type_names(&self) -> Result<Vec<&str>> {
        let entries = self.entries()?;
        let admitted = entries.filter(|(name, entry)| !entry.is_plain_view && self.admits(name));
        Ok(admitted.map(|(name, _)| name).collect())
    }

    /// None unless it is among [`type_names`](Self::type_names).
    pub fn served(&self, name: &str) -> Result<Option<Served<'_>>> {
        match self.inventory()?.types.get_key_value(name) {
            Some((name, entry)) if !entry.is_plain_view && self.admits(name) => {
                self.describe(name, entry).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn describe<'a>(&'a self, name: &'a str, entry: &'a Entry) -> Result<Served<'a>> {
        Served::new(name, &entry.relation, &self.settings, &self.database)
    }

    /// The types of a relation that have entities for the caller. One of its own name is first.
    pub fn types_of(&self, id: &str) -> Result<Vec<&str>> {
        let mut types: Vec<_> = (self.entries()?)
            .filter(|(name, it)| it.relation.id == id && !it.is_plain_view && self.admits(name))
            .collect();
        types.sort_by_key(|(name, entry)| *name != entry.relation.name);
        Ok(types.into_iter().map(|(name, _)| name).collect())
    }

    /// All that the database has, served or not.
    pub fn relations(&self) -> Result<&[Relation]> {
        Ok(&self.inventory()?.relations)
    }

    pub fn relation(&self, id: &str) -> Result<Option<&Relation>> {
        Ok(self.relations()?.iter().find(|relation| relation.id == id))
    }

    pub fn denied(&self) -> Result<&BTreeSet<RelationId>> {
        Ok(&self.inventory()?.denied)
    }

    /// Without `max_age`, the host keeps a result only if it can see every change itself.
    pub fn cache(&self, tags_tell_of_changes: bool) -> Cache {
        match self.settings.max_age {
            Some(seconds) if tags_tell_of_changes => Cache::new().max_age(seconds),
            _ => Cache::new(),
        }
    }

    pub fn uri(&self, path: &str) -> String {
        format!("{}://{path}", self.settings.scheme)
    }

    pub fn collection_uri(&self, type_name: &str) -> String {
        self.uri(&format!("entity/{}", encode_segment(type_name)))
    }

    pub fn entity_uri(&self, type_name: &str, id: &str) -> String {
        let id = encode_segment(id).to_string().replace("%2C", ",");
        format!("{}/{id}", self.collection_uri(type_name))
    }

    fn inventory(&self) -> Result<&Inventory> {
        match self.inventory.get() {
            Some(inventory) => Ok(inventory),
            None => {
                let inventory = Inventory::take(&self.settings, &self.database)?;
                Ok(self.inventory.get_or_init(|| inventory))
            }
        }
    }
}
