//! The one test binary: linking wasmtime is slow, so it is done once.

mod prebuilt;
pub mod support;
