//! Purvey serves read-only data from WebAssembly providers to agents over MCP.
//!
//! The product is the `purvey` command. This library exists for it, its tests and its
//! benchmarks, and promises no stable interface. `ARCHITECTURE.md` has the code map.

pub mod account;
pub mod clock;
pub mod inputs;
