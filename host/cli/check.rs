//! `purvey check`.

use anyhow::ensure;
use serde_json::json;

use super::{Common, output, plugins, startup};

pub async fn run(common: &Common) -> anyhow::Result<()> {
    let service = startup::start(startup::load_config(common)?, false)?;
    let state = startup::loaded(&service).await;
    let reports = state.reports();
    let mut keys_problem = None;
    if let Some(jwt) = state.auth.jwt() {
        keys_problem = jwt
            .check_keys()
            .await
            .err()
            .map(|error| format!("[auth.jwt]: {error:#}"));
    }
    let count = reports
        .iter()
        .flat_map(|report| &report.problems)
        .chain(&keys_problem)
        .count();
    let verdict = keys_problem
        .as_deref()
        .or((count == 0).then_some("No problems found."));
    let text = format!(
        "{}\n{}",
        plugins::in_words(&reports).trim_end(),
        verdict.unwrap_or_default()
    );
    output::report(
        common.json,
        &json!({ "ok": count == 0, "plugins": reports, "auth": keys_problem }),
        &text,
    )?;
    ensure!(
        count == 0,
        "found {count} {}",
        if count == 1 { "problem" } else { "problems" }
    );
    Ok(())
}
