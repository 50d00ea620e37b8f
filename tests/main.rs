//! The one test binary: linking wasmtime is slow, so it is done once.

mod authoring;
mod external;
mod files;
mod prebuilt;
mod rust_sdk;
pub mod support;
