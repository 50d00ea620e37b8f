//! Plain types and helpers that know nothing of the rest.

pub mod account;
pub mod clock;
pub mod content;
pub mod hosts;
pub mod memory;
pub mod paths;
pub mod scheduling;
pub mod text;
pub mod tool;
pub mod unix;
pub mod watch;
