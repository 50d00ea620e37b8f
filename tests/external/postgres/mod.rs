//! The `sql` capability and `builtin:entities` on a real PostgreSQL server.

mod capability;
pub mod cluster;
mod deployments;
mod entities;
mod sql;
