//! Ten minutes of steady load with traps and reloads, to show leaks. It runs only when named.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::sleep_until;
use tokio::try_join;

use crate::bench::Bench;
use crate::load::{Call, Expected, Load};
use crate::project::{Project, files_plugin};
use crate::report::{Check, count, megabytes, print_checks, print_table};
use crate::workload::{self, Editions};

const RELOADS: usize = 120;
const BETWEEN_RELOADS: Duration = Duration::from_secs(5);
/// A thousand requests a second.
const STEADY: Load = Load {
    connections: 8,
    pace: Some(Duration::from_millis(8)),
};
/// An allocator's use wanders by less than this.
const MEMORY_SLACK: f64 = 1.1;
const ROWS: usize = 10;

struct Sample {
    at: Duration,
    memory: f64,
    descriptors: usize,
}

pub async fn run(bench: &Bench) {
    if bench.options.filters.is_empty() && !bench.options.list {
        return;
    }
    let checks = bench.case("soak", soak(bench)).await;
    print_checks("The end of the soak", checks.into_iter().flatten());
}

async fn soak(bench: &Bench) -> Result<Vec<Check>> {
    let editions = Editions::new(files_plugin("files") + "[cache]\nmemory = '8 MiB'\n");
    let project = Project::new(bench, &editions.config(0))?;
    let (file, _) = workload::write_notes(&project, 100)?;
    project.compile()?;
    let server = project.serve_http().await?;
    let (mut connection, usage) = (server.connect().await?, server.process.usage());

    let is_running = Cell::new(true);
    let reload_and_sample = async {
        let (started, mut samples) = (Instant::now(), Vec::new());
        for number in 1..=bench.sized(RELOADS).max(3) {
            sleep_until((started + BETWEEN_RELOADS * number as u32).into()).await;
            samples.push(Sample {
                at: started.elapsed(),
                memory: usage.memory()?,
                descriptors: usage.descriptors()?,
            });
            editions.publish(number, &project, &mut connection).await?;
        }
        is_running.set(false);
        Ok(samples)
    };
    let load = STEADY.run(&server, |number| {
        is_running.get().then(|| mixed_call(number, &file))
    });
    let (samples, tally) = try_join!(reload_and_sample, load)?;

    print_samples(&samples);
    let what = format!(
        "Wrong replies among {}, with {} reloads",
        count(tally.replies()),
        samples.len()
    );
    let mut checks = vec![Check::count(what, tally.failures(), 0)];
    checks.extend(flatness(&samples));
    Ok(checks)
}

fn mixed_call(number: usize, file: &str) -> Call {
    let (uri, expected) = match number % 50 {
        0 => ("test://trap/on-purpose".into(), Expected::Error),
        1..10 => (file.into(), Expected::AnyResult),
        10..20 => ("test://say/miss?max_age=0".into(), Expected::AnyResult),
        20..30 => (
            format!("test://say/{number}?tag={number}"),
            Expected::AnyResult,
        ),
        _ => ("test://say/hit".into(), Expected::AnyResult),
    };
    Call::read(&uri, expected)
}

fn print_samples(samples: &[Sample]) {
    let row = |sample: &Sample| {
        let at = format!("{} s", sample.at.as_secs());
        [at, megabytes(sample.memory), count(sample.descriptors)]
    };
    let stretches = samples.chunks(samples.len().div_ceil(ROWS));
    let rows: Vec<_> = stretches.filter_map(<[_]>::last).map(row).collect();
    print_table("The soak", ["After", "Memory", "Descriptors"], &rows);
}

/// Compares the peaks of the first and last thirds.
fn flatness(samples: &[Sample]) -> [Check; 2] {
    let third = samples.len() / 3;
    let (first, last) = (&samples[..third], &samples[samples.len() - third..]);
    let memory = |part: &[Sample]| part.iter().map(|one| one.memory).fold(0.0, f64::max);
    let descriptors = |part: &[Sample]| part.iter().map(|one| one.descriptors).fold(0, usize::max);
    [
        Check::memory(
            "Memory in the last third, against the first plus a tenth",
            memory(last),
            memory(first) * MEMORY_SLACK,
        ),
        Check::count(
            "Descriptors in the last third, against the first plus one a connection",
            descriptors(last),
            descriptors(first) + STEADY.connections,
        ),
    ]
}
