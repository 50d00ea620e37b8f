//! The log. It goes to stderr, because on stdio, stdout is the protocol's alone.

use std::io::{IsTerminal, stderr};

use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::sandbox::PluginLog;

const FILTER_VARIABLE: &str = "PURVEY_LOG";
/// Past this, lines are dropped: a client that never reads our stderr must not stall us.
const BUFFERED_LINES: usize = 4096;

pub fn start(is_serving: bool, as_json: bool) -> WorkerGuard {
    let default = match is_serving {
        true => "warn,purvey=info".to_owned(),
        // These commands print the outcome themselves.
        false => format!("warn,{}=off", PluginLog::OUTCOME_TARGET),
    };
    let chosen = std::env::var(FILTER_VARIABLE)
        .ok()
        .and_then(|filter| filter.parse().ok());
    let filter: Targets =
        chosen.unwrap_or_else(|| default.parse().expect("the default filter is valid"));
    let (writer, flush_on_drop) = NonBlockingBuilder::default()
        .buffered_lines_limit(BUFFERED_LINES)
        .finish(stderr());
    let lines = tracing_subscriber::fmt::layer().with_writer(writer);
    let lines = match as_json {
        true => lines.json().flatten_event(true).boxed(),
        false => lines
            .with_target(false)
            .with_ansi(stderr().is_terminal())
            .boxed(),
    };
    tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .init();
    flush_on_drop
}
