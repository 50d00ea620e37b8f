//! Tests that need other toolchains or servers. Run them with `-- --ignored`.

mod browser;
mod clients;
mod conformance;
mod languages;
mod postgres;
mod rust_sdk;
