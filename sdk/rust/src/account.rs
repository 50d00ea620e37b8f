//! The caller.
//!
//! The host shares a cached result only among callers who would give the same answers, so ask as
//! little as you need: a result that asked [`has_role`] serves many, and one that asked [`id`] serves one.

use crate::bindings::account;

/// The caller's identifier, or `None` for an anonymous caller.
pub fn id() -> Option<String> {
    account::id()
}

/// Whether the caller has this role.
pub fn has_role(role: &str) -> bool {
    account::has_role(role)
}

/// Whether the caller has this scope.
pub fn has_scope(scope: &str) -> bool {
    account::has_scope(scope)
}

/// One of the caller's claims: a string as it is, any other value as JSON.
pub fn claim(name: &str) -> Option<String> {
    account::claim(name)
}
