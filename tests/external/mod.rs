//! Tests that need other toolchains or servers. Run them with `-- --ignored`.

mod browser;
mod clients;
mod conformance;
mod daemon;
mod fleet;
mod languages;
mod postgres;
mod registry;
mod rust_sdk;
mod schema;
