//! Inverted indexes, on disk and in memory. This is the only module that knows their format.
//!
//! An index holds terms, and no text. Everything here blocks.

mod document;
mod folders;
mod reader;
mod segment;
mod writer;

pub use document::Document;
pub use folders::{Folder, IndexName, sweep};
pub use reader::Reader;
pub use segment::{DocId, Segment};
pub use writer::{WriteLock, Writer};
