//! The one test binary: linking wasmtime is slow, so it is done once.

mod authoring;
mod entities;
mod external;
mod files;
mod http_provider;
mod prebuilt;
mod rust_sdk;
mod sqlite;
pub mod support;
