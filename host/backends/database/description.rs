//! What a statement would return and read.

use std::collections::BTreeSet;

#[derive(Debug)]
pub struct Description {
    /// Each with the name of its type, which may be empty.
    pub columns: Vec<(String, String)>,
    /// The tables and table functions in its plan.
    pub sources: BTreeSet<String>,
}
