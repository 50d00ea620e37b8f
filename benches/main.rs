//! The benchmark: `cargo bench -- --help`. It drives the `purvey` binary from outside, on Linux.

mod bench;
mod load;
mod options;
mod project;
mod report;
mod rivals;
mod suites;
mod system;
mod workload;
mod workshop;

use anyhow::Result;
use clap::Parser;

use bench::Bench;
use options::Options;

fn main() -> Result<()> {
    let mut options = Options::parse();
    match options.rival.take() {
        Some(rival) => rival.serve(),
        None => measure(options),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn measure(options: Options) -> Result<()> {
    let bench = Bench::new(options)?;
    suites::compare::run(&bench).await?;
    suites::start::run(&bench).await;
    suites::documents::run(&bench).await;
    suites::logs::run(&bench).await;
    suites::search::run(&bench).await;
    suites::sql::run(&bench).await;
    suites::scale::run(&bench).await;
    suites::resilience::run(&bench).await;
    suites::soak::run(&bench).await;
    bench.finish()
}
