//! Purvey beside other servers, on the same requests, in interleaved runs.

mod cases;
mod contender;
mod tables;

use anyhow::{Context, Result};

use crate::bench::Bench;
use crate::load::{Call, Load, StdioServer};
use crate::project::{Project, files_plugin, plugin};
use crate::rivals;
use crate::system::HttpServer;
use crate::workload::{self, Crowd, KB};
use cases::{CASES, Case, Reads};
use contender::{Contender, Figures, Server};

const FLOOR: &str = "bare hyper";

struct Outcome {
    case: &'static Case,
    purvey: Figures,
    rival: Figures,
    floor: Option<Figures>,
}

pub async fn run(bench: &Bench) -> Result<()> {
    let mut outcomes = Vec::new();
    for case in CASES {
        let name = format!("compare/{}", case.name);
        outcomes.extend(bench.case(&name, compare(bench, case)).await);
    }
    tables::print(&outcomes);
    if let Some(path) = &bench.options.chart {
        let written = std::fs::write(path, tables::chart(&outcomes)?);
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

async fn compare(bench: &Bench, case: &'static Case) -> Result<Outcome> {
    let (project, calls) = prepare(bench, case)?;
    project.compile()?;
    let mut contenders = start(bench, case, &project, &calls).await?;
    for contender in &mut contenders {
        let time = bench.run_time() * case.rival.warm_up_runs();
        contender.warm_up(&calls, time).await?;
    }
    for _ in 0..bench.options.rounds {
        for contender in &mut contenders {
            contender.run(&calls, bench.run_time()).await?;
        }
    }
    Ok(Outcome {
        case,
        purvey: contenders[0].medians(),
        rival: contenders[1].medians(),
        floor: contenders.get(2).map(Contender::medians),
    })
}

fn prepare<'a>(bench: &'a Bench, case: &Case) -> Result<(Project<'a>, Vec<Call>)> {
    let provider = plugin("bench", case.provider.component(bench)?);
    let project = Project::new(bench, &provider)?;
    let calls = match case.reads {
        Reads::Hit(size) => vec![workload::text_call("text", size)],
        Reads::Miss => vec![workload::text_call("fresh-text", 4 * KB)],
        Reads::Crowd => {
            let crowd = Crowd {
                accounts: bench.sized(1000),
                templates: bench.sized(1000),
                uris: bench.sized(100_000),
            };
            project.configure(&(provider + &crowd.config()))?;
            crowd.calls(&project, 4 * KB)?
        }
        Reads::SourceTree => {
            let tree = workload::source_tree();
            project.configure(&files_plugin(&tree))?;
            workload::source_calls(&tree, "file:///files")?
        }
    };
    Ok((project, calls))
}

/// Purvey, its rival, and the floor if the case has one.
async fn start(
    bench: &Bench,
    case: &Case,
    project: &Project<'_>,
    calls: &[Call],
) -> Result<Vec<Contender>> {
    let mut rival = case.rival.command(bench)?;
    let mut servers = Vec::new();
    if let Some(window) = case.stdio_window {
        for mut server in [project.serve_stdio()?, StdioServer::start(&mut rival)?] {
            server.call(&calls[0]).await?;
            servers.push(Server::Stdio { server, window });
        }
    } else {
        let purvey = project.serve_http().await?;
        let reply = purvey.connect().await?.reply(&calls[0]).await?.to_vec();
        let fill_cache = Load::USUAL.run(&purvey, |number| calls.get(number));
        (fill_cache.await?.flawless()).with_context(|| purvey.process.last_words())?;
        servers.push(Server::Http(purvey));
        servers.push(Server::Http(HttpServer::start(&mut rival).await?));
        if case.floor_aim.is_some() {
            let mut floor = rivals::floor(bench, project.write("reply.json", reply)?)?;
            servers.push(Server::Http(HttpServer::start(&mut floor).await?));
        }
    }
    let named = ["Purvey", case.rival.name(), FLOOR]
        .into_iter()
        .zip(servers);
    Ok(named
        .map(|(name, server)| Contender::new(name, server))
        .collect())
}
