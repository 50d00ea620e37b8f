//! From a URI to the one plugin that serves it.

mod catalog;
mod router;
mod spelling;
mod template;
mod template_set;
mod tool;
mod uri;

pub use catalog::{Catalog, CatalogTemplate, Difference, Listed};
pub use router::{Mount, Route, Router};
pub use template::Template;
pub use tool::{HostTool, ToolNames};
pub use uri::{MAX_PATH_BYTES, MAX_URI_BYTES, Uri, UriError};
