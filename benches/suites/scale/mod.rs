//! Every operation at a usual size and at a large one, to find what grows faster than its job.

mod content;
mod entities;
mod files;
mod invalidation;
mod plugins;
mod timer;

use anyhow::Result;

use crate::bench::Bench;
use crate::report::{count, print_table, time, times};
use crate::workload::KB;
use timer::{Job, Timer, Timing};

/// Growth past this many times the job's own is marked. Caches and noise explain less.
const TOLERANCE: f64 = 2.0;

type Row = [String; 6];

pub async fn run(bench: &Bench) {
    let rows = [
        group(bench, "files", "files", [10_000, 100_000], files::measure).await,
        group(
            bench,
            "content",
            "bytes",
            [500 * KB, 5000 * KB],
            content::measure,
        )
        .await,
        group(
            bench,
            "entities",
            "rows",
            [1000, 1_000_000],
            entities::measure,
        )
        .await,
        group(
            bench,
            "invalidation",
            "entries",
            [10_000, 100_000],
            invalidation::measure,
        )
        .await,
        group(bench, "plugins", "plugins", [10, 100], plugins::measure).await,
    ];
    let heads = [
        "Sizes",
        "Operation",
        "Usual",
        "Large",
        "Growth",
        "The job's growth",
    ];
    print_table("Growth with size", heads, &rows.concat());
}

async fn group(
    bench: &Bench,
    name: &str,
    unit: &str,
    sizes: [usize; 2],
    measure: impl AsyncFn(&Bench, &mut Timer, usize) -> Result<()>,
) -> Vec<Row> {
    let [usual, large] = sizes.map(|size| bench.sized(size));
    let rows = async {
        let (mut small_timer, mut large_timer) = (Timer::new(bench), Timer::new(bench));
        measure(bench, &mut small_timer, usual).await?;
        measure(bench, &mut large_timer, large).await?;
        let sizes = format!("{} and {} {unit}", count(usual), count(large));
        let pairs = small_timer.timings.into_iter().zip(large_timer.timings);
        Ok(pairs
            .map(|pair| row(&sizes, large as f64 / usual as f64, pair))
            .collect())
    };
    let rows = bench.case(&format!("scale/{name}"), rows).await;
    rows.unwrap_or_default()
}

fn row(sizes: &str, size_ratio: f64, (usual, large): (Timing, Timing)) -> Row {
    let growth = large.time.div_duration_f64(usual.time);
    let job_growth = match usual.job {
        Job::Same => 1.0,
        Job::Grows => size_ratio,
    };
    let mark = if growth > job_growth * TOLERANCE {
        "**"
    } else {
        ""
    };
    [
        sizes.into(),
        usual.what,
        time(usual.time),
        time(large.time),
        format!("{mark}{}{mark}", times(growth)),
        format!("{job_growth:.0}×"),
    ]
}
