//! What must hold under strain.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde_json::json;
use tokio::try_join;

use crate::bench::Bench;
use crate::load::{Call, Connection, Expected, Load};
use crate::project::{Project, files_plugin, plugin, prebuilt};
use crate::report::{Check, count, median, print_checks};
use crate::system::HttpServer;
use crate::workload::{self, Editions, KB, MB, fixture_call_id, text_call};

pub async fn run(bench: &Bench) {
    let checks = [
        bench
            .case("resilience/shared-miss", shared_miss(bench))
            .await,
        bench.case("resilience/memory", memory(bench)).await,
        bench
            .case("resilience/subscribers", subscribers(bench))
            .await,
        bench.case("resilience/neighbour", neighbour(bench)).await,
        bench.case("resilience/reloads", reloads(bench)).await,
    ];
    print_checks("Under strain", checks.into_iter().flatten().flatten());
}

async fn shared_miss(bench: &Bench) -> Result<Vec<Check>> {
    let clients = bench.sized(1000);
    let project = Project::new(bench, &plugin("fixture", prebuilt("fixture")))?;
    project.compile()?;
    let server = project.serve_http().await?;
    let mut connections = connect(&server, clients).await?;
    // The call lasts until all the requests have arrived.
    let call = Call::read(
        "test://say/once?then_sleep=2000",
        Expected::Text("once".into()),
    );
    let results = try_join_all(connections.iter_mut().map(|one| one.result(&call))).await?;
    let calls = results
        .iter()
        .map(fixture_call_id)
        .collect::<Result<HashSet<_>>>()?;
    let what = format!("Provider calls for {} concurrent misses", count(clients));
    Ok(vec![Check::count(what, calls.len(), 1)])
}

async fn memory(bench: &Bench) -> Result<Vec<Check>> {
    let (uris, mebibytes) = (bench.sized(1_000_000), 64);
    let cache = format!("[cache]\nmemory = '{mebibytes} MiB'\n");
    let project = Project::new(
        bench,
        &(plugin("bench", prebuilt("bench-provider")) + &cache),
    )?;
    project.compile()?;
    let server = project.serve_http().await?;
    server
        .connect()
        .await?
        .result(&text_call("text", 64))
        .await?;
    let usage = server.process.usage();
    let idle = usage.memory()?;

    // Small results, so that keys and indexes weigh the most.
    let expected = Expected::Text(workload::text(64).into());
    let read = |number| Call::read(&format!("bench://text/64/{number}"), expected.clone());
    let load = Load::USUAL.run(&server, |number| (number < uris).then(|| read(number)));
    load.await?.flawless()?;
    let what = format!(
        "Peak memory above idle under {} distinct URIs, with `cache.memory` {mebibytes} MiB",
        count(uris)
    );
    let limit = 1.5 * (mebibytes * MB) as f64;
    Ok(vec![Check::memory(
        what,
        usage.peak_memory()? - idle,
        limit,
    )])
}

async fn subscribers(bench: &Bench) -> Result<Vec<Check>> {
    let (files, clients) = (bench.sized(100_000), bench.sized(1000));
    let project = Project::new(bench, &files_plugin("files"))?;
    // A file for each round, so that no late notification counts for the next.
    let names: Vec<_> = (0..bench.options.rounds)
        .map(|round| format!("files/{round}.md"))
        .collect();
    for name in &names {
        project.write(name, "A draft")?;
    }
    project.compile()?;
    workload::write_notes(&project, files)?;
    project.settle().await;
    let server = project.serve_http().await?;

    let (list, mut lister) = (
        Call::new("resources/list", json!({})),
        server.connect().await?,
    );
    lister.result(&list).await?;
    let (mut pages, mut edits) = (Vec::new(), Vec::new());
    for _ in &names {
        pages.push(lister.timed(&list).await?.0);
    }
    for name in &names {
        edits.push(announce_edit(&project, name, connect(&server, clients).await?).await?);
        project.settle().await;
    }
    let (files, clients) = (count(files), count(clients));
    Ok(vec![
        Check::time(
            format!("First page of {files} files"),
            median(pages),
            Duration::from_millis(20),
        ),
        Check::time(
            format!("From an edit of one of them to the last of {clients} subscribers"),
            median(edits),
            Duration::from_millis(250),
        ),
    ])
}

async fn announce_edit(
    project: &Project<'_>,
    name: &str,
    mut streams: Vec<Connection>,
) -> Result<Duration> {
    let filter = json!({ "resourceSubscriptions": [format!("file:///{name}")] });
    let listen = Call::new("subscriptions/listen", json!({ "notifications": filter }));
    for stream in &mut streams {
        stream.send(&listen).await?;
        stream
            .skip_to("notifications/subscriptions/acknowledged")
            .await?;
    }
    let edited = Instant::now();
    project.write(name, "The final text")?;
    for stream in &mut streams {
        stream.skip_to("notifications/resources/updated").await?;
    }
    Ok(edited.elapsed())
}

async fn neighbour(bench: &Bench) -> Result<Vec<Check>> {
    let spinner = plugin("fixture", prebuilt("fixture")) + "limits.timeout = '2s'\n";
    let project = Project::new(
        bench,
        &(spinner + &plugin("bench", prebuilt("bench-provider"))),
    )?;
    project.compile()?;
    let server = project.serve_http().await?;
    let (hit, miss) = (
        [text_call("text", 4 * KB)],
        [text_call("fresh-text", 4 * KB)],
    );
    server.connect().await?.result(&hit[0]).await?;

    // Each has its own URI, or they would share a call.
    let spin = |number| Call::read(&format!("test://spin/{number}"), Expected::Error);
    let spins: Vec<_> = (0..1000).map(spin).collect();
    let time = bench.run_time() * bench.options.rounds.into();
    let gentle = Load {
        connections: 4,
        pace: Some(Duration::from_millis(10)),
    };
    let (spun, hits, misses) = try_join!(
        Load::USUAL.repeat(&server, &spins, time),
        gentle.repeat(&server, &hit, time),
        gentle.repeat(&server, &miss, time),
    )?;
    spun.flawless()?;
    ensure!(
        server.process.usage().cpu()? > time / 10,
        "the provider did not spin"
    );
    let check = |kind, p99| {
        let what = format!("p99 of {kind} while 32 clients call another provider that spins");
        Check::time(what, p99, Duration::from_millis(50))
    };
    Ok(vec![
        check("hits", hits.flawless()?.p99()),
        check("misses", misses.flawless()?.p99()),
    ])
}

async fn reloads(bench: &Bench) -> Result<Vec<Check>> {
    let (reloads, editions) = (bench.sized(100), Editions::new(String::new()));
    let project = Project::new(bench, &editions.config(0))?;
    project.compile()?;
    let server = project.serve_http().await?;
    let calls = ["test://say/here", "test://say/here?max_age=0"]
        .map(|uri| Call::read(uri, Expected::Text("here".into())));
    let mut connection = server.connect().await?;
    connection.result(&calls[0]).await?;

    let is_editing = Cell::new(true);
    let edit = async {
        let mut slowest = Duration::ZERO;
        for number in 1..=reloads {
            slowest = slowest.max(editions.publish(number, &project, &mut connection).await?);
        }
        is_editing.set(false);
        Ok(slowest)
    };
    let load = Load::USUAL.run(&server, |number| {
        is_editing.get().then(|| &calls[number % 2])
    });
    let (slowest, tally) = try_join!(edit, load)?;
    let what = format!(
        "Failures among {} reads of a plugin while it is reloaded {reloads} times",
        count(tally.replies())
    );
    Ok(vec![
        Check::count(what, tally.failures(), 0),
        Check::time(
            "The slowest of those reloads, from edit to effect",
            slowest,
            Duration::from_secs(1),
        ),
    ])
}

async fn connect(server: &HttpServer, clients: usize) -> Result<Vec<Connection>> {
    try_join_all((0..clients).map(|_| server.connect())).await
}
