use crate::bindings::types::{CacheMetadata, CacheScope};

/// How a result may be cached. Most providers need none of it: the host sees which files,
/// upstream replies and account facts a result came from.
#[derive(Clone, Debug)]
#[must_use]
pub struct Cache(pub(crate) CacheMetadata);

impl Cache {
    /// Declares nothing.
    pub fn new() -> Self {
        Self(CacheMetadata {
            max_age: None,
            tags: Vec::new(),
            ttl_ms: None,
            scope: None,
        })
    }

    /// The host keeps the result for at most this many seconds; 0 means never.
    pub fn max_age(mut self, seconds: u32) -> Self {
        self.0.max_age = Some(seconds);
        self
    }

    /// Adds a name, such as `node:42`, by which an operator can invalidate the result.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.0.tags.push(tag.into());
        self
    }

    /// A client may treat the result as fresh for this many milliseconds.
    pub fn ttl_ms(mut self, milliseconds: u32) -> Self {
        self.0.ttl_ms = Some(milliseconds);
        self
    }

    /// A cache outside the host may hand the result to other callers, unless the account played a part.
    pub fn public(mut self) -> Self {
        self.0.scope = Some(CacheScope::Public);
        self
    }

    /// A cache outside the host must keep the result to this caller.
    pub fn private(mut self) -> Self {
        self.0.scope = Some(CacheScope::Private);
        self
    }
}

impl Default for Cache {
    fn default() -> Self {
        Self::new()
    }
}
