//! The `purvey` command.

mod add;
mod build;
mod check;
mod completions;
mod enable;
mod init;
mod inspect;
mod invalidate;
mod list;
mod logging;
mod new;
mod output;
mod plugins;
mod push;
mod read;
mod schema;
mod search;
mod serve;
mod signals;
mod startup;
mod test;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Parser, Subcommand};

use crate::base::paths;
use crate::base::unix::staging;
use crate::service::ReadError;

const AFTER_HELP: &str = "\
To get going:
  purvey init ./docs     write a plugins.toml that serves that folder
  purvey list            see what an agent would be offered
  purvey search WORDS    find what is in it
  purvey serve           serve it on stdio; or --http 127.0.0.1:8080

Exit codes: 0 success, 1 failure, 2 wrong usage, 3 bad configuration, 4 not found, 5 denied.";

/// Serves read-only data from sandboxed WebAssembly providers to agents, over MCP.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Cli {
    #[command(flatten)]
    common: Common,
    #[command(subcommand)]
    command: Command,
}

/// The options of every command.
#[derive(clap::Args)]
struct Common {
    /// The configuration file
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        default_value = "plugins.toml",
        value_parser = path_argument()
    )]
    config: PathBuf,
    /// Print JSON (for `serve`, log in JSON)
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Write a plugins.toml that serves a folder's files
    Init(init::Args),
    /// Serve MCP on stdio, or over HTTP
    Serve(serve::Args),
    /// List the resources and templates that a client would get
    List(list::Args),
    /// Read a resource as a client would
    Read(read::Args),
    /// Find resources by what they say
    Search(search::Args),
    /// Load everything, and fail on any problem
    Check,
    /// Show every plugin, also those that are not enabled
    Plugins,
    /// Copy a component into the plugins folder, and write its entry
    Add(add::Args),
    /// Show a component's digest, its exports, and the grants that it may want
    Inspect(inspect::Args),
    /// Turn a plugin on, keeping the file's comments
    Enable(enable::Args),
    /// Turn a plugin off, keeping the file's comments
    Disable(enable::Args),
    /// Drop the results with these tags from every running server of this configuration
    Invalidate(invalidate::Args),
    /// Start a provider of your own, in a new folder
    New(new::Args),
    /// Build a provider's source into a component
    Build(build::Args),
    /// Check providers against the contract
    Test(test::Args),
    /// Publish a component to an OCI registry
    Push(push::Args),
    /// Print the JSON Schema of plugins.toml, for editors
    Schema,
    /// Print a shell's completions for this command
    Completions(completions::Args),
}

/// Marks an error as the configuration's, for the exit code.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct BadConfig(anyhow::Error);

pub fn main() -> ExitCode {
    let Cli { common, command } = Cli::parse();
    let is_serving = matches!(command, Command::Serve(_));
    let _flush_on_exit = logging::start(is_serving, is_serving && common.json);
    let outcome = runtime().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(command.run(&common));
        // A compile under way is not worth waiting for.
        runtime.shutdown_background();
        staging::prepare_for_exit();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(&format!(
                "error: {}",
                format!("{error:#}").trim_start_matches("error: ")
            ));
            ExitCode::from(exit_code(&error))
        }
    }
}

impl Command {
    async fn run(self, common: &Common) -> anyhow::Result<()> {
        if matches!(self, Self::Add(_) | Self::Enable(_) | Self::Disable(_)) {
            signals::exit_cleanly()?;
        }
        match self {
            Self::Init(args) => init::run(&args, common),
            Self::Serve(args) => serve::run(args, common).await,
            Self::List(args) => list::run(args, common).await,
            Self::Read(args) => read::run(args, common).await,
            Self::Search(args) => search::run(args, common).await,
            Self::Check => check::run(common).await,
            Self::Plugins => plugins::run(common).await,
            Self::Add(args) => add::run(&args, common).await,
            Self::Inspect(args) => inspect::run(&args, common),
            Self::Enable(args) => enable::run(&args, true, common),
            Self::Disable(args) => enable::run(&args, false, common),
            Self::Invalidate(args) => invalidate::run(args, common).await,
            Self::New(args) => new::run(&args, common),
            Self::Build(args) => build::run(&args, common),
            Self::Test(args) => test::run(args, common).await,
            Self::Push(args) => push::run(&args, common).await,
            Self::Schema => schema::run(),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

fn path_argument() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(paths::expand_home)
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        // A request is three polls. Taking in new ones less often keeps their stages together.
        .event_interval(256)
        .enable_all()
        .build()
}

fn exit_code(error: &anyhow::Error) -> u8 {
    match error.downcast_ref() {
        Some(ReadError::NotFound) => 4,
        Some(ReadError::Denied { .. }) => 5,
        _ if error.is::<search::NothingFound>() => 4,
        _ if error.is::<BadConfig>() => 3,
        _ => 1,
    }
}
