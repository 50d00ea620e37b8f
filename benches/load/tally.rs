//! What came of a run.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Expected;

/// One reply in this many is parsed and compared in full. A prime, so that every call has its turn.
const VERIFY_EVERY: usize = 251;

#[derive(Default)]
pub struct Tally {
    pub elapsed: Duration,
    failures: usize,
    latencies: Vec<Duration>,
    first_failure: Option<anyhow::Error>,
}

impl Tally {
    pub fn replies(&self) -> usize {
        self.latencies.len()
    }

    pub fn rate(&self) -> f64 {
        self.replies() as f64 / self.elapsed.as_secs_f64()
    }

    pub fn p99(&mut self) -> Duration {
        let rank = self.replies() * 99 / 100;
        *self.latencies.select_nth_unstable(rank).1
    }

    /// How many replies were wrong. The first is shown on stderr.
    pub fn failures(&self) -> usize {
        if let Some(first) = &self.first_failure {
            eprintln!("the first failure: {first:#}");
        }
        self.failures
    }

    /// An error unless there were replies, and all were right.
    pub fn flawless(self) -> Result<Self> {
        let (failures, replies) = (self.failures, self.replies());
        ensure!(replies > 0, "there was no reply");
        match self.first_failure {
            Some(first) => {
                Err(first).context(format!("{failures} of {replies} replies were wrong"))
            }
            None => Ok(self),
        }
    }

    /// Whether the reply to the request with this number must be kept whole.
    pub(super) fn verifies(number: usize) -> bool {
        number.is_multiple_of(VERIFY_EVERY)
    }

    pub(super) fn record(
        &mut self,
        number: usize,
        sent: Instant,
        expected: &Expected,
        (start, length): (&[u8], usize),
    ) {
        self.latencies.push(sent.elapsed());
        let verdict = match Self::verifies(number) {
            true => expected.verify(start).map(drop),
            false => expected.glance(start, length),
        };
        if let Err(failure) = verdict {
            self.failures += 1;
            self.first_failure.get_or_insert(failure);
        }
    }
}
