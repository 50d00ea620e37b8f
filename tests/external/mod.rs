//! Tests that need other toolchains or servers. Run them with `-- --ignored`.

mod languages;
mod rust_sdk;
