//! Giving memory back to the system.

/// For the end of a large job. The allocator does this by itself only while it is in use, and so
/// never in a server that has gone idle. It blocks.
pub fn release_unused() {
    mimalloc::collect(true);
}
