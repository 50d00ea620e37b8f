//! The Model Context Protocol. This is the only module that knows its wire format.
//!
//! Both transports parse with [`message`], answer with `methods`, and write [`Reply`]s.

mod error;
mod exchange;
pub mod http;
mod instructions;
mod json;
mod listen;
pub mod message;
mod methods;
mod observe;
mod reply;
mod revision;
mod session;
pub mod stdio;
mod tools;
pub mod wire;

pub use methods::read_result;
pub use reply::Reply;
pub use tools::definition as tool_definition;
