//! Which tables, columns and rows a caller may see. Entities, pages, completion, the schema and
//! SQL all ask here.

mod caller;
mod inheritance;
mod inventory;
mod link;
mod rows;
mod served;
mod site;
mod views;

pub use self::caller::Caller;
pub use self::inheritance::check_rules_are_restated;
pub use self::inventory::{Entry, is_selected};
pub use self::rows::{Rows, rows_of_table, rows_of_type};
pub use self::served::Served;
pub use self::site::Site;
pub use self::views::{Passage, may_withhold_rows, names_exactly, passage};
