//! Times operations one at a time.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::bench::Bench;
use crate::load::{Call, Connection};
use crate::project::Project;
use crate::report::median;
use crate::system;

/// Fewer than the completions that an account may ask for at once.
pub const MOST_SAMPLES: usize = 50;

/// Whether an operation has more to do at the larger size.
#[derive(Clone, Copy)]
pub enum Job {
    Same,
    Grows,
}

pub struct Timing {
    pub what: String,
    pub job: Job,
    pub time: Duration,
}

pub struct Timer {
    pub timings: Vec<Timing>,
    budget: Duration,
}

impl Timer {
    pub fn new(bench: &Bench) -> Self {
        Self {
            timings: Vec::new(),
            budget: bench.run_time(),
        }
    }

    /// Takes samples for the length of a run, and at least one. `sample` is given its number.
    pub async fn median(
        &mut self,
        what: &str,
        job: Job,
        mut sample: impl AsyncFnMut(usize) -> Result<Duration>,
    ) -> Result<()> {
        let (started, mut samples) = (Instant::now(), vec![sample(0).await?]);
        while samples.len() < MOST_SAMPLES && started.elapsed() < self.budget {
            samples.push(sample(samples.len()).await?);
        }
        self.record(what, job, median(samples));
        Ok(())
    }

    pub async fn call(
        &mut self,
        what: &str,
        job: Job,
        connection: &mut Connection,
        call: &Call,
    ) -> Result<()> {
        // The first may fill the cache.
        connection.result(call).await?;
        let sample = async |_| Ok(connection.timed(call).await?.0);
        self.median(what, job, sample).await
    }

    pub async fn command(
        &mut self,
        job: Job,
        project: &Project<'_>,
        arguments: &[&str],
    ) -> Result<()> {
        let sample = async |_| time_command(project, arguments);
        self.median(&format!("`purvey {}`", arguments[0]), job, sample)
            .await
    }

    pub fn record(&mut self, what: &str, job: Job, time: Duration) {
        let what = what.to_owned();
        self.timings.push(Timing { what, job, time });
    }
}

pub fn time_command(project: &Project, arguments: &[&str]) -> Result<Duration> {
    let started = Instant::now();
    system::run(&mut project.purvey(arguments))?;
    Ok(started.elapsed())
}
