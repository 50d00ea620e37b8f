//! Write a Purvey resource provider in Rust.
//!
//! Mark a module with [`provider`], and its functions with `#[resource]`:
//!
//! ```no_run
//! #[purvey_sdk::provider]
//! mod users {
//!     use purvey_sdk::{Result, account, files};
//!
//!     /// One user's profile.
//!     #[resource("users://{user_id}", access = || account::has_role("staff"))]
//!     fn user(user_id: u64) -> Result<Option<String>> {
//!         files::read_text(format!("/profiles/{user_id}.md"))
//!     }
//! }
//! ```
//!
//! Where the URIs depend on the configuration, implement [`Provider`] and call [`export!`] instead.
//!
//! A component imports only what it calls, so one that never uses [`sql`] or [`http`] needs no grant
//! for them. What it prints, a panic's message included, goes to the host's log.

#![warn(missing_docs)]

pub mod account;
pub mod files;
pub mod http;
pub mod sql;

mod bindings;
mod cache;
mod catalog;
mod configuration;
mod content;
mod error;
mod provider;
mod range;
mod request;
mod tool;

pub use cache::Cache;
pub use catalog::{Audience, Catalog, Icon, Resource, Section, Template};
pub use configuration::configuration;
pub use content::{Content, Contents, IntoContents, Json};
pub use error::{Context, Error, Result};
pub use provider::{Complete, Provider, Ranges, Sections};
pub use purvey_sdk_macros::{provider, serializable};
pub use range::Range;
pub use request::{Completion, Request, encode_path, encode_segment};
pub use serde_json::{Value, json};
pub use tool::{Parameter, Tool, ValueType};
pub use {serde, serde_json};

/// What the macros expand to. None of it is stable.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{
        completion::export_completion, ranges::export_ranges, resources::export_resources,
        sections::export_sections,
    };
    pub use crate::error::IntoResult;
    pub use crate::provider::{Exported, Instance, suggest};

    pub mod completion {
        pub use crate::bindings::completion::exports;
    }

    pub mod ranges {
        pub use crate::bindings::ranges::exports;
    }

    pub mod sections {
        pub use crate::bindings::sections::exports;
    }

    pub mod resources {
        pub use crate::bindings::resources::exports;
    }
}
