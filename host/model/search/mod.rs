//! What a query means: which words a text has, how well they match, and which lines to show.

mod lines;
mod passages;
mod pattern;
mod query;
mod rank;
mod signature;
mod words;

pub use lines::Line;
pub use passages::Passages;
pub use pattern::{BadPattern, Pattern};
pub use query::{BadQuery, Query, TermSet};
pub use rank::{Counts, Ranking, Statistics};
pub use signature::{Requirement, signature_of};
pub use words::{Analyzer, Terms};
