//! Search: its speed on a real tree, and how well it ranks.

mod quality;
mod speed;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::load::{Call, Connection};
use crate::report::print_table;

/// Keeps the index in the project, so that none outlasts the run.
const OWN_CACHE: &str = "cache.dir = 'cache'\n";

pub async fn run(bench: &Bench) {
    let rows = bench.case("search/speed", speed::measure(bench)).await;
    let heads = ["Case", "Purvey", "Beside", "Takes", "Ratio"];
    print_table("Searching a tree", heads, &rows.unwrap_or_default());
    if let Some(folder) = &bench.options.scifact {
        let row = bench.case("search/quality", quality::measure(bench, folder));
        let rows: Vec<_> = row.await.into_iter().collect();
        print_table(
            "Ranking SciFact",
            ["Abstracts", "Queries", "nDCG@10"],
            &rows,
        );
    }
}

async fn search(connection: &mut Connection, arguments: &Value) -> Result<String> {
    let result = connection
        .result(&Call::tool("search", json!(arguments)))
        .await?;
    let reply = result["content"][0]["text"].as_str();
    Ok(reply.context("the reply has no text")?.to_owned())
}
