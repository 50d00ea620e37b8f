//! Indexing beside bare tantivy, and searching beside ripgrep. All run on both processors.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{OWN_CACHE, search};
use crate::bench::Bench;
use crate::load::{Call, Connection, StdioServer};
use crate::project::{Project, files_plugin};
use crate::report::{count, median, megabytes, percent, time, times};
use crate::rivals::tantivy::files_in;
use crate::system::{self, HttpServer};

const QUERIES: usize = 21;
/// Long enough for idle threads to end, and for freed memory to go back.
const IDLE_TIME: Duration = Duration::from_secs(15);
const PENDING: &str = "still being indexed";

type Row = [String; 5];

pub async fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let tree = bench.options.tree.clone();
    let tree = tree.or_else(|| Some(dirs::home_dir()?.join(".cargo/registry/src")));
    let tree = tree
        .context("there is no home folder; give --tree")?
        .canonicalize()?;
    let files = files_in(&tree)?;
    let bytes: u64 = files.iter().flat_map(fs::metadata).map(|it| it.len()).sum();
    println!(
        "The tree has {} files, and {}.\n",
        count(files.len()),
        megabytes(bytes as f64)
    );

    // Edits go to a second folder of the same plugin, so that the tree is left as it is.
    let plugin = files_plugin(&tree).replace("{ '/files'", "{ '/own' = 'own', '/files'");
    let project = Project::new(bench, &format!("{OWN_CACHE}{plugin}"))?;
    project.write("own/app.log", "")?;
    project.compile()?;
    let grep = |arguments: &[&str]| {
        let mut ripgrep = bench.unpinned("rg");
        timed(ripgrep.arg("-n").args(arguments).arg(&tree)).context("this needs ripgrep, as `rg`")
    };
    grep(&["warms the page cache"])?;

    let mut tantivy = bench.unpinned(std::env::current_exe()?);
    let bare = timed(
        tantivy
            .arg("index-tree")
            .arg(&tree)
            .arg(project.path("bare")),
    )?;
    let server = HttpServer::start(&mut project.unpinned(&["serve", "--http"])).await?;
    let (started, mut connection) = (Instant::now(), server.connect().await?);
    while search(&mut connection, &json!({ "query": "any" }))
        .await?
        .contains(PENDING)
    {}
    let first = started.elapsed();
    let mut rows = vec![row("The first index", first, "bare tantivy", bare)];

    sleep(IDLE_TIME).await;
    let memory = server.process.usage().memory()?;

    let (mut ranked, mut exact) = (Vec::new(), Vec::new());
    let samples = samples(&files, 2 * QUERIES)?;
    let (for_http, for_stdio) = samples.split_at(QUERIES);
    for (words, name) in for_http {
        let ours = all_pages(&mut connection, json!({ "query": words }), false).await?;
        ranked.push((
            ours,
            grep(&["-i", &words.replace(' ', "|")])?.min(grep(&[name])?),
        ));
        let pattern = format!(r"\b{name}\b");
        let arguments = json!({ "query": pattern, "exact": true, "limit": 50 });
        exact.push((
            all_pages(&mut connection, arguments, true).await?,
            grep(&[&pattern])?,
        ));
    }
    let scan = median(ranked.iter().map(|(_, theirs)| *theirs));
    rows.extend(spread("Ranked, ten hits, over HTTP", ranked));
    rows.extend(spread("`exact`, every page", exact));
    rows.push(row(
        "A new file, until it is found",
        edit(&project, &mut connection).await?,
        "ripgrep",
        scan,
    ));
    rows.push(note(
        "A log that gets five lines a second",
        percent(busy_log(&project, &server).await?) + " of a core",
    ));
    rows.push(note(
        "Memory after all that, with the cache of reads",
        megabytes(server.process.usage().memory()?),
    ));
    rows.push(note(
        "Peak memory",
        megabytes(server.process.usage().peak_memory()?),
    ));
    drop(server);

    let call = |words: &str| Call::tool("search", json!({ "query": words }));
    let (started, mut server) = (
        Instant::now(),
        StdioServer::start(&mut project.unpinned(&["serve"]))?,
    );
    server.call(&call("any")).await?;
    rows.push(row(
        "A restart, to its first answer",
        started.elapsed(),
        "the first index",
        first,
    ));
    let mut on_stdio = Vec::new();
    for (words, _) in for_stdio {
        on_stdio.push(server.time(&call(words), 1).await?);
    }
    rows.push(row(
        "Ranked, on stdio: median",
        median(on_stdio),
        "ripgrep",
        scan,
    ));
    drop(server);
    let command = timed(&mut project.unpinned(&["search", &samples[0].0]))?;
    rows.push(row("`purvey search`", command, "ripgrep", scan));
    rows.push(note(
        "The index on disk",
        megabytes(size_of_tree(&project.path("cache"))?),
    ));

    project.configure(&format!("{OWN_CACHE}{plugin}search = false\n"))?;
    let server = HttpServer::start(&mut project.unpinned(&["serve", "--http"])).await?;
    sleep(IDLE_TIME).await;
    let without = server.process.usage().memory()?;
    let more = format!("{} more", megabytes(memory - without));
    rows.push([
        "Memory once indexed and idle".into(),
        megabytes(memory),
        "no search".into(),
        megabytes(without),
        more,
    ]);
    Ok(rows)
}

/// From the middles of evenly spaced files: three words of a line, and a long name in it.
fn samples(files: &[PathBuf], wanted: usize) -> Result<Vec<(String, String)>> {
    let (word, name) = (
        Regex::new("[A-Za-z]{4,}")?,
        Regex::new(r"(?-u)\b[A-Za-z]\w{11,}")?,
    );
    let sample = |path: &PathBuf| {
        let text = fs::read_to_string(path).ok()?;
        text.lines()
            .skip(text.lines().count() / 2)
            .find_map(|line| {
                let words: Vec<_> = word.find_iter(line).take(3).map(|it| it.as_str()).collect();
                let name = name.find(line).filter(|_| words.len() == 3)?;
                Some((words.join(" "), name.as_str().to_owned()))
            })
    };
    let chunks = files.chunks((files.len() / wanted).max(1));
    let samples: Vec<_> = chunks
        .filter_map(|chunk| chunk.iter().find_map(sample))
        .collect();
    ensure!(samples.len() > wanted / 2, "the tree has too little text");
    Ok(samples)
}

async fn all_pages(
    connection: &mut Connection,
    mut arguments: Value,
    goes_on: bool,
) -> Result<Duration> {
    let started = Instant::now();
    loop {
        let reply = search(connection, &arguments).await?;
        match reply.rsplit_once("with cursor \"").filter(|_| goes_on) {
            Some((_, rest)) => arguments["cursor"] = rest.trim_end_matches(['"', '.', ']']).into(),
            None => return Ok(started.elapsed()),
        }
    }
}

async fn edit(project: &Project<'_>, connection: &mut Connection) -> Result<Duration> {
    let mut taken = Vec::new();
    for word in ["quokka", "numbat", "bilby", "dunnart", "potoroo"] {
        let started = Instant::now();
        project.write(&format!("own/{}", taken.len()), word)?;
        let reply = search(connection, &json!({ "query": word })).await?;
        ensure!(
            reply.contains("file:///own/"),
            "a new file was not found: {reply}"
        );
        taken.push(started.elapsed());
    }
    Ok(median(taken))
}

/// The share of a core that the server takes meanwhile.
async fn busy_log(project: &Project<'_>, server: &HttpServer) -> Result<f64> {
    sleep(IDLE_TIME / 3).await;
    let mut log = fs::File::options()
        .append(true)
        .open(project.path("own/app.log"))?;
    let (started, before) = (Instant::now(), server.process.usage().cpu()?);
    for _ in 0..50 {
        log.write_all(b"a line\n")?;
        sleep(Duration::from_millis(200)).await;
    }
    Ok((server.process.usage().cpu()? - before).div_duration_f64(started.elapsed()))
}

/// Finding nothing is no failure.
fn timed(command: &mut Command) -> Result<Duration> {
    let started = Instant::now();
    let output = command.output()?;
    let has_failed = !output.status.success() && !output.stderr.is_empty();
    ensure!(!has_failed, "{}", String::from_utf8_lossy(&output.stderr));
    Ok(started.elapsed())
}

fn size_of_tree(tree: &Path) -> Result<f64> {
    let printed = system::run(Command::new("du").arg("-sb").arg(tree))?;
    Ok(printed
        .split_whitespace()
        .next()
        .unwrap_or_default()
        .parse()?)
}

/// The queries with the median ratio, and with the lowest.
fn spread(what: &str, mut pairs: Vec<(Duration, Duration)>) -> [Row; 2] {
    let ratio = |(ours, theirs): &(Duration, Duration)| theirs.div_duration_f64(*ours);
    pairs.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    [("median", pairs[pairs.len() / 2]), ("worst", pairs[0])]
        .map(|(which, (ours, theirs))| row(&format!("{what}: {which}"), ours, "ripgrep", theirs))
}

fn row(what: &str, ours: Duration, rival: &str, theirs: Duration) -> Row {
    let ratio = times(theirs.div_duration_f64(ours));
    [what.into(), time(ours), rival.into(), time(theirs), ratio]
}

fn note(what: &str, figure: String) -> Row {
    [
        what.into(),
        figure,
        String::new(),
        String::new(),
        String::new(),
    ]
}
