//! `purvey search`.

use std::fmt::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::timeout;

use super::{Common, output, startup};
use crate::base::text::Printable;
use crate::service::{Found, Hit, SearchRequest, Service};

const DEFAULT_HITS: usize = 10;
/// A wait that is shorter shows no progress.
const FRAME: Duration = Duration::from_millis(400);

#[derive(clap::Args)]
pub struct Args {
    /// Words, of which any may occur; a phrase in double quotes must
    #[arg(required = true)]
    query: Vec<String>,
    /// Keep to URIs that start with this
    #[arg(long, value_name = "PREFIX")]
    within: Option<String>,
    /// Take the query as a regular expression, and show every matching line
    #[arg(long)]
    exact: bool,
    /// Show at most this many resources [default: 10, or all with --exact]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[command(flatten)]
    caller: startup::Caller,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<()> {
    let (service, account) = args.caller.connect(common).await?;
    let default_limit = if args.exact { usize::MAX } else { DEFAULT_HITS };
    let mut request = SearchRequest {
        query: args.query.join(" "),
        within: args.within,
        is_exact: args.exact,
        limit: args.limit.map_or(default_limit, |limit| limit as usize),
        cursor: None,
        is_thorough: true,
    };
    request.check()?;
    wait_for_indexes(&service).await;

    let mut all = Found::default();
    loop {
        let page = service.search(&account, request.clone()).await?;
        request.limit -= page.hits.len();
        if !common.json {
            output::print(&page.hits.iter().map(in_words).collect::<String>())?;
        }
        all.hits.extend(page.hits);
        let notes = page
            .notes
            .into_iter()
            .filter(|note| !all.notes.contains(note));
        all.notes.extend(notes.collect::<Vec<_>>());
        request.cursor = page.next_cursor;
        if request.cursor.is_none() || request.limit == 0 {
            break;
        }
    }
    all.notes
        .extend(request.cursor.map(|_| "For more, raise --limit.".into()));
    match common.json {
        true => output::print_json(&all)?,
        false => all.notes.iter().for_each(|note| output::note(note)),
    }
    match all.hits.is_empty() {
        true => Err(NothingFound.into()),
        false => Ok(()),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("nothing was found")]
pub struct NothingFound;

/// With a progress bar, if that is slow and stderr is a terminal.
async fn wait_for_indexes(service: &Service) {
    let style = ProgressStyle::with_template("indexing {wide_bar} {pos}/{len} ({elapsed})");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is sound"));
    while timeout(FRAME, service.until_indexed()).await.is_err() {
        let indexes = service.indexes();
        let total: usize = indexes.iter().map(|(_, index)| index.resources).sum();
        let backlog: usize = indexes.iter().map(|(_, index)| index.backlog).sum();
        bar.set_length(total as u64);
        bar.set_position(total.saturating_sub(backlog) as u64);
    }
    bar.finish_and_clear();
}

/// As grep prints it, for the tools that read that.
fn in_words(hit: &Hit) -> String {
    let (uri, mut text) = (Printable(&hit.uri), String::new());
    for line in &hit.lines {
        writeln!(text, "{uri}:{}: {}", line.number, Printable(&line.text)).ok();
    }
    if hit.lines.is_empty() {
        writeln!(text, "{uri}").ok();
    }
    text
}
