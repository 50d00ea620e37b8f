//! Purvey serves read-only data from WebAssembly providers to agents over MCP.
//!
//! The product is the `purvey` command. This library exists for it, its tests and its
//! benchmarks, and promises no stable interface. `ARCHITECTURE.md` has the code map.

mod backends;
mod base;
mod frontends;
mod model;
mod service;

pub use frontends::cli::main;

/// All that the tests and benchmarks reach. The rest is private, so that dead code is found.
#[doc(hidden)]
pub mod internals {
    pub use crate::backends::database::{
        Databases, Dialect, Limits, POSTGRES, QueryError, Table, Value,
    };
    pub use crate::backends::fleet::announce;
    pub use crate::backends::telemetry::{Outcome, ReadMeter};
    pub use crate::backends::upstream::{PublicOnly, is_public};
    pub use crate::base::account::Account;
    pub use crate::base::clock::Clock;
    pub use crate::base::content::{Description, Request, Resource, ResourceTemplate, Variable};
    pub use crate::base::unix::SETTLING_TIME;
    pub use crate::base::unix::staging::Replacement;
    pub use crate::frontends::mcp::{message, wire};
    pub use crate::model::config::{Config, HttpRule, Location, is_plugin_id};
    pub use crate::model::inputs::{
        Check, Dependency, Files, Freshness, Inputs, Invalidations, Recorder, SharedCheck,
        Unobservable,
    };
    pub use crate::model::routing::{Catalog, Mount, Router, Template, Uri};
    pub use crate::model::search::{Analyzer, Passages, Pattern, Query, signature_of};
    pub use crate::model::text::{Cutter, Window};
    pub use crate::service::{ListQuery, NameFilter, Options, Origin, Service};

    pub mod web {
        pub use crate::frontends::web::{ReusedTimer, bind, serve};
    }
}
