//! Rows as JSON:API entities and pages of them.

mod collection;
mod completion;
mod document;
mod entity_type;
mod id;
mod select;

use purvey_sdk::{Contents, Result};

pub use self::collection::{USAGE, page};
pub use self::completion::ids;
use self::document::Renderer;
pub use self::document::{Document, JSON_API};
pub use self::entity_type::EntityType;
use self::select::{Columns, Select};
use crate::rules::Site;

pub fn entity(site: &Site, entity_type: &EntityType, id: &str) -> Result<Option<Contents>> {
    let Some(select) = Select::by_id(entity_type, id) else {
        return Ok(None);
    };
    let served = &entity_type.served;
    let rows = select.rows(site, Columns::All, 2)?;
    let row = match rows.as_slice() {
        [] => return Ok(None),
        [row] => row,
        _ => return Err(served.misconfigured("key", "several rows share this key")),
    };
    let renderer = Renderer::new(site, entity_type)?;
    let resource = renderer.resource(row)?;
    let cache = site
        .cache(!served.has_row_rule())
        .tag(entity_type.tag(&row.key));
    let document = Document::new(resource.uri().to_owned(), Some(resource));
    document.reply(cache).map(Some)
}
