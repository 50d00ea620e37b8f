//! Tests that need other toolchains or servers. Run them with `-- --ignored`.

mod rust_sdk;
