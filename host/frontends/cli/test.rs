//! `purvey test`.

use std::time::Duration;

use anyhow::bail;
use serde_json::json;

use super::{Common, output, startup};
use crate::backends::auth::Credential;
use crate::base::paths;
use crate::frontends::authoring::contract::{self, Report};
use crate::model::config::{Config, PluginConfig, edit};
use crate::model::routing::Uri;
use crate::service::State;

/// One mistake can fail every listed URI. `--json` has them all.
const MAX_PROBLEMS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A plugin's ID, or a .wasm file to run with no grants [default: every enabled plugin]
    #[arg(value_name = "ID|FILE")]
    subject: Option<String>,
    /// A URI that must be readable besides those listed, such as an instance of a template
    #[arg(long = "uri", value_name = "URI")]
    uris: Vec<String>,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<()> {
    let service = startup::start(config_for(args.subject.as_deref(), common)?, false)?;
    let state = startup::loaded(&service).await;
    let mut accounts = Vec::new();
    for name in [None]
        .into_iter()
        .chain(state.config.accounts.keys().cloned().map(Some))
    {
        accounts.push(
            service
                .authenticate(&Credential::Local(name))
                .await?
                .account,
        );
    }

    let mut reports = Vec::new();
    for (index, slot) in state.slots.iter().enumerate() {
        let uris = args.uris.iter().map(String::as_str);
        let uris: Vec<_> = uris.filter(|uri| owner(&state, uri) == index).collect();
        reports.push(match state.serving(index) {
            Some(running) => contract::check(&service, running, &accounts, &uris).await,
            None => Report {
                plugin: slot.id.clone(),
                problems: Vec::from_iter(
                    state
                        .problem(index)
                        .map(|problem| format!("it does not load: {problem}")),
                ),
                ..Report::default()
            },
        });
    }

    let count: usize = reports.iter().map(|report| report.problems.len()).sum();
    let text: String = reports.iter().map(in_words).collect();
    output::report(
        common.json,
        &json!({ "ok": count == 0, "plugins": reports }),
        &text,
    )?;
    output::fail_on_problems(count)
}

/// The configuration, with only the plugins to test enabled.
fn config_for(subject: Option<&str>, common: &Common) -> anyhow::Result<Config> {
    if let Some(file) = subject
        .map(paths::expand_home)
        .filter(|file| file.extension().is_some_and(|e| e == "wasm"))
    {
        let mut config = match common.config.exists() {
            true => startup::load_config(common)?,
            false => Config::parse("", &common.config)?,
        };
        let entry = PluginConfig {
            enabled: true,
            component: Some(std::path::absolute(&file)?.to_string_lossy().into_owned()),
            ..PluginConfig::default()
        };
        config.plugins = [(edit::lines_to_enable(&config, &file).0, entry)].into();
        return Ok(config);
    }
    let mut config = startup::load_config(common)?;
    config
        .plugins
        .retain(|id, entry| entry.enabled && subject.is_none_or(|chosen| chosen == id));
    match subject {
        _ if !config.plugins.is_empty() => Ok(config),
        Some(id) => bail!("there is no enabled plugin `{id}`; `purvey plugins` lists them"),
        None => bail!(
            "{} enables no plugin; name a .wasm file to test that",
            config.path.display()
        ),
    }
}

/// A URI with no route goes to the first plugin, to be reported as not found.
fn owner(state: &State, uri: &str) -> usize {
    let route = Uri::parse(uri)
        .ok()
        .and_then(|uri| state.router.route(&uri));
    route.map_or(0, |route| route.plugin)
}

fn in_words(report: &Report) -> String {
    let mut lines = Vec::new();
    if !report.accounts.is_empty() {
        lines.push(format!(
            "resources: {}; templates: {}",
            report.resources, report.templates
        ));
    }
    if !report.tools.is_empty() {
        lines.push(format!("tools: {}", report.tools.join(", ")));
    }
    lines.extend(report.accounts.iter().map(|tally| {
        format!(
            "as {}: {} read, {} denied, {} failed",
            tally.account, tally.read, tally.denied, tally.failed
        )
    }));
    for (kind, micros) in [("miss", report.miss_micros), ("hit", report.hit_micros)] {
        lines.extend(
            micros.map(|micros| format!("median {kind}: {:?}", Duration::from_micros(micros))),
        );
    }
    lines.extend(report.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(
        report
            .problems
            .iter()
            .take(MAX_PROBLEMS_SHOWN)
            .map(|problem| format!("problem: {problem}")),
    );
    if report.problems.len() > MAX_PROBLEMS_SHOWN {
        lines.push(format!(
            "and {} more",
            report.problems.len() - MAX_PROBLEMS_SHOWN
        ));
    }
    let details = lines
        .iter()
        .flat_map(|line| line.lines())
        .map(|line| format!("    {line}\n"));
    let verdict = if report.problems.is_empty() {
        "ok"
    } else {
        "FAILED"
    };
    format!(
        "{}: {verdict}\n{}",
        report.plugin,
        details.collect::<String>()
    )
}
