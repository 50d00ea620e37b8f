//! Rows as JSON:API entities and pages of them.

mod collection;
mod completion;
mod document;
mod entity_type;
mod filter;
mod id;
mod select;

use purvey_sdk::{Contents, Error, Result};

pub use self::collection::{USAGE, page};
pub use self::completion::ids;
use self::document::Renderer;
pub use self::document::{Document, JSON_API};
pub use self::entity_type::EntityType;
use self::select::{Columns, Row, Select};
use crate::database::{Kind, is_invalid_value, is_too_large};
use crate::rules::Site;

pub fn entity(site: &Site, entity_type: &EntityType, id: &str) -> Result<Option<Contents>> {
    let mut rows = find(
        site,
        entity_type,
        id,
        entity_type.key.iter().map(|it| it.kind),
    )?;
    // A link cannot tell the number 1 from the text '1', which SQLite may keep apart.
    if rows.is_empty() && entity_type.key.iter().any(|it| it.kind == Kind::Untyped) {
        rows = find(
            site,
            entity_type,
            id,
            entity_type.key.iter().map(|_| Kind::Plain),
        )?;
    }
    let row = match rows.as_slice() {
        [] => return Ok(None),
        [row] => row,
        _ => return Err(entity_type.repeated_key()),
    };
    let renderer = Renderer::new(site, entity_type)?;
    let resource = renderer.resource(row)?;
    let cache = site.cache(!entity_type.served.has_row_rule());
    let document = Document::new(resource.uri().to_owned(), Some(resource));
    document
        .reply(cache.tag(entity_type.tag(&row.place)))
        .map(Some)
}

fn find(
    site: &Site,
    entity_type: &EntityType,
    id: &str,
    kinds: impl Iterator<Item = Kind>,
) -> Result<Vec<Row>> {
    let Some(key) = id::decode(id, kinds).filter(|key| entity_type.can_have(key)) else {
        return Ok(Vec::new());
    };
    let select = Select::by_key(entity_type, &key);
    let rows = match select.rows(site, Columns::All, 2) {
        Err(error) if is_too_large(&error) => select.rows(site, Columns::WithoutLargeBlobs, 2),
        rows => rows,
    };
    match rows {
        Err(error) if is_invalid_value(&error) => Ok(Vec::new()),
        Err(error) if is_too_large(&error) => Err(Error::invalid_request(error.to_string())),
        rows => rows,
    }
}
