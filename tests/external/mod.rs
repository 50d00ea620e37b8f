//! Tests that need other toolchains or servers. Run them with `-- --ignored`.

mod languages;
mod postgres;
mod rust_sdk;
