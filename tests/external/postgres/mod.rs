//! The `sql` capability and `builtin:entities` on a real PostgreSQL server.

mod capability;
mod cluster;
mod entities;
