//! The rules: what is configured, who owns a URI, and how long a result holds.

pub mod cache;
pub mod config;
pub mod inputs;
pub mod routing;
pub mod search;
pub mod text;
