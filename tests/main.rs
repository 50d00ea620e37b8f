//! The one test binary: linking wasmtime is slow, so it is done once.

mod accounts;
mod admin;
mod authoring;
mod cache;
mod cache_files;
mod cache_model;
mod cli;
mod config;
mod entities;
mod external;
mod files;
mod http_provider;
mod jwt;
mod lists;
mod observability;
mod prebuilt;
mod reload;
mod routing;
mod rust_sdk;
mod sandbox;
mod sqlite;
mod subscriptions;
pub mod support;
mod upstream;
