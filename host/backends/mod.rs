//! What Purvey runs and reaches on a caller's behalf.

pub mod auth;
pub mod builtin;
pub mod database;
pub mod disk;
pub mod fleet;
pub mod index;
pub mod registry;
pub mod sandbox;
pub mod telemetry;
pub mod upstream;
