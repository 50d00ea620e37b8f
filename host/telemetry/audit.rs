//! The audit line.

use std::time::Duration;

use super::{Outcome, traces};
use crate::account::Account;

/// The target of audit lines in the log.
pub const TARGET: &str = "purvey::audit";

/// A read that has ended.
pub struct ReadRecord<'a> {
    pub account: &'a Account,
    pub uri: &'a str,
    pub plugin: Option<&'a str>,
    pub outcome: Outcome,
    pub took: Duration,
}

/// Both of the log's formats quote and escape these fields, so no caller can forge a line.
pub fn write(read: &ReadRecord<'_>) {
    tracing::info!(
        target: TARGET,
        account = read.account.id.as_deref(),
        uri = read.uri,
        plugin = read.plugin,
        verdict = read.outcome.verdict(),
        cache = read.outcome.cache(),
        micros = read.took.as_micros() as u64,
        trace_id = traces::current_id().map(tracing::field::display),
        "read"
    );
}
