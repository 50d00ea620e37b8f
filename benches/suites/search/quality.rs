//! nDCG@10 on SciFact, with each abstract as a file that is named by its id.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{OWN_CACHE, search};
use crate::bench::Bench;
use crate::project::{Project, files_plugin};
use crate::report::count;
use crate::system;

#[derive(Deserialize)]
struct Abstract {
    id: String,
    title: String,
    text: String,
}

#[derive(Deserialize)]
struct Claim {
    query: String,
    relevant: Vec<String>,
}

pub async fn measure(bench: &Bench, folder: &Path) -> Result<[String; 3]> {
    let project = Project::new(bench, &(OWN_CACHE.to_owned() + &files_plugin("files")))?;
    let corpus = system::run(
        Command::new("gzip")
            .arg("-dc")
            .arg(folder.join("corpus.jsonl.gz")),
    )?;
    for line in corpus.lines() {
        let Abstract { id, title, text } = serde_json::from_str(line)?;
        project.write(&format!("files/{id}"), format!("{title}\n\n{text}\n"))?;
    }
    project.settle().await;
    system::run(&mut project.unpinned(&["search", "cell"]))?;
    let server = project.serve_http().await?;
    let (mut connection, mut scores) = (server.connect().await?, Vec::new());
    let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    for line in fs::read_to_string(folder.join("queries.jsonl"))?.lines() {
        let Claim { query, relevant } = serde_json::from_str(line)?;
        let reply = search(&mut connection, &json!({ "query": query })).await?;
        let ids = reply
            .lines()
            .filter_map(|it| it.strip_prefix("file:///files/"));
        let found = ids
            .enumerate()
            .filter(|(_, id)| relevant.iter().any(|it| it == id));
        let ideal: f64 = (0..relevant.len().min(10)).map(gain).sum();
        scores.push(found.map(|(rank, _)| gain(rank)).sum::<f64>() / ideal);
    }
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    Ok([
        count(corpus.lines().count()),
        count(scores.len()),
        format!("{mean:.3}"),
    ])
}
