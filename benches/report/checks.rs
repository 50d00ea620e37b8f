//! Figures that have a limit.

use std::time::Duration;

use super::{count, megabytes, print_table, time};

pub struct Check {
    what: String,
    measured: String,
    limit: String,
    is_met: bool,
}

impl Check {
    pub fn time(what: impl Into<String>, measured: Duration, limit: Duration) -> Self {
        Self::new(what.into(), measured, limit, time)
    }

    pub fn memory(what: impl Into<String>, measured: f64, limit: f64) -> Self {
        Self::new(what.into(), measured, limit, megabytes)
    }

    pub fn count(what: impl Into<String>, measured: usize, limit: usize) -> Self {
        Self::new(what.into(), measured, limit, count)
    }

    /// Adds the figure that would be better than good enough.
    pub fn aiming_at(mut self, aim: &str) -> Self {
        self.limit += &format!("; aim {aim}");
        self
    }

    fn new<T: PartialOrd>(what: String, measured: T, limit: T, show: fn(T) -> String) -> Self {
        Self {
            what,
            is_met: measured <= limit,
            measured: show(measured),
            limit: show(limit),
        }
    }
}

pub fn print_checks(title: &str, checks: impl IntoIterator<Item = Check>) {
    let row = |check: Check| {
        let verdict = if check.is_met { "yes" } else { "**no**" };
        [check.what, check.measured, check.limit, verdict.into()]
    };
    let rows: Vec<_> = checks.into_iter().map(row).collect();
    print_table(title, ["Case", "Measured", "At most", "Met"], &rows);
}
