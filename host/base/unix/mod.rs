//! All that is particular to Unix. No other module names its interfaces.

pub mod links;
mod mounts;
pub mod names;
pub mod process;
pub mod signals;
pub mod staging;
mod stamp;

pub use std::os::unix::fs::symlink;

pub use rustix::fs::FileType;
pub use tokio::net::{UnixListener as LocalListener, UnixStream as LocalStream};

pub use mounts::reports_every_change;
pub use stamp::{FileId, SETTLING_TIME, Stamp};
