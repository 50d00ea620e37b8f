//! A suite is a group of cases that make one table.

pub mod compare;
pub mod documents;
pub mod logs;
pub mod resilience;
pub mod scale;
pub mod search;
pub mod soak;
pub mod sql;
pub mod start;
