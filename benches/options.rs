//! The command line.

use std::path::PathBuf;

use crate::rivals::Builtin;

/// Measures Purvey, and prints Markdown tables. Run it as `cargo bench -- [OPTIONS] [CASE]...`.
#[derive(clap::Parser)]
#[command(name = "bench")]
pub struct Options {
    /// Run the cases whose SUITE/NAME contains one of these; by default, all but the soak
    #[arg(value_name = "CASE")]
    pub filters: Vec<String>,
    /// Name the cases, and run none
    #[arg(long)]
    pub list: bool,
    /// The length of one run
    #[arg(long, default_value_t = 1.0)]
    pub seconds: f64,
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    pub rounds: u16,
    /// Divide the numbers of files, rows, URIs and the like by this, for a quick look
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub shrink: u32,
    /// Draw the 4 KB cases as an SVG file
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "docs/performance.svg")]
    pub chart: Option<PathBuf>,
    /// The folder of documents to convert
    #[arg(long, value_name = "DIR", default_value = "tests/documents")]
    pub documents: PathBuf,
    /// The tree to search; by default, the sources that Cargo has downloaded
    #[arg(long, value_name = "DIR")]
    pub tree: Option<PathBuf>,
    /// A folder with SciFact's corpus.jsonl.gz and queries.jsonl, to judge the ranking by
    #[arg(long, value_name = "DIR")]
    pub scifact: Option<PathBuf>,
    /// An empty PostgreSQL database, in which the SQL suite makes and drops two tables
    #[arg(long, value_name = "URL")]
    pub postgres: Option<String>,
    /// The binary to measure
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_purvey"), hide_default_value = true)]
    pub purvey: PathBuf,
    /// Pass this to `purvey serve` as well; may be repeated
    #[arg(
        long = "serve-arg",
        value_name = "ARGUMENT",
        allow_hyphen_values = true
    )]
    pub serve_arguments: Vec<String>,
    /// The processors that servers run on, as `taskset` spells them
    #[arg(long, default_value = "0", value_name = "LIST")]
    pub server_cpus: String,
    /// The processor that the load comes from
    #[arg(long, default_value_t = 1, value_name = "N")]
    pub load_cpu: u16,
    /// Cargo passes this to every benchmark
    #[arg(long = "bench", hide = true)]
    _bench: bool,
    #[command(subcommand)]
    pub rival: Option<Builtin>,
}
