//! The API's view of the server and its plugins, and turning them on and off.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::reply::{self, Answer, Refusal};
use crate::backends::telemetry::{self, Durations, ReadMeter};
use crate::base::scheduling::off_thread;
use crate::model::config::{Config, edit};
use crate::service::{IndexStatus, PluginReport, Service, State};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    plugin: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    plugin: String,
    /// The grants that the operator saw. If the file now has others, nothing changes.
    grants: Option<Vec<String>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Plugin<'a> {
    #[serde(flatten)]
    report: PluginReport,
    roles: &'a [String],
    uris: &'a [String],
    /// False for a dropped file whose entry must be written by hand.
    can_switch: bool,
    activity: Option<Value>,
    /// None if `search` leaves it out.
    index: Option<IndexStatus>,
}

pub async fn status(service: &Service) -> Answer {
    let (state, cache_bytes) = (service.state().clone(), service.cache_bytes());
    let config = &state.config;
    let reports = state.reports().await.into_iter().enumerate();
    let mut indexes = HashMap::<_, _>::from_iter(service.indexes());
    let plugins = reports.map(|(index, report)| Plugin {
        index: indexes.remove(&report.id),
        ..describe(&state, index, report)
    });
    let accounts = (config.accounts.iter())
        .map(|(name, account)| json!({ "name": name, "roles": account.roles }));
    reply::json(&json!({
        "version": env!("CARGO_PKG_VERSION"),
        "config": config.path.to_string_lossy(),
        "configProblem": state.config_problem,
        "cache": { "bytes": cache_bytes, "capacity": config.cache.memory.get() },
        "accounts": accounts.collect::<Vec<_>>(),
        "plugins": plugins.collect::<Vec<_>>(),
    }))
}

pub fn log(Named { plugin }: &Named) -> Answer {
    reply::json(&json!({ "lines": telemetry::log::recent(plugin) }))
}

/// Edits the file. The server then follows it, as it does anyone's edit.
pub async fn switch(
    config: Arc<Config>,
    Switch { plugin, grants }: Switch,
    enabled: bool,
) -> Answer {
    let id = plugin.clone();
    let edited = off_thread(move || {
        edit::edit(&config.path, |document| {
            if let Some(seen) = &grants {
                let on_disk = Config::parse(&document.to_string(), &config.path)?;
                let entry = on_disk.plugins.get(&id);
                ensure!(
                    *seen == entry.map(|entry| entry.allow.summary()).unwrap_or_default(),
                    "the grants of `{id}` have changed since you saw them; look at them again"
                );
            }
            edit::switch(document, &config.path, &id, enabled)
        })
    });
    let refuse = |error: anyhow::Error| Refusal::new(StatusCode::CONFLICT, format!("{error:#}"));
    edited.await.map_err(refuse)?;
    let change = if enabled { "enabled" } else { "disabled" };
    tracing::info!(target: super::LOG_TARGET, plugin, "{change} by the operator");
    reply::json(&json!({ "plugin": plugin, "enabled": enabled }))
}

/// The reports are in the order of the file's entries, and those of dropped files follow.
fn describe(state: &State, index: usize, report: PluginReport) -> Plugin<'_> {
    let config = &state.config;
    let entry = config.plugins.get_index(index).map(|(_, entry)| entry);
    let is_named_after_file = !config.plugins.contains_key(&report.id)
        && config.drop_path(&report.id) == Path::new(&report.component);
    let slot = entry.and(state.position(&report.id));
    Plugin {
        roles: entry.map_or(&[], |entry| &entry.roles),
        uris: entry.map_or(&[], |entry| &entry.uris),
        can_switch: entry.is_some() || is_named_after_file,
        activity: slot.map(|slot| activity(&state.slots[slot].meter)),
        index: None,
        report,
    }
}

fn activity(meter: &ReadMeter) -> Value {
    let reads = meter
        .counts()
        .map(|(outcome, count)| (outcome.name(), count));
    let seconds = |times: &Durations| {
        Some(json!({ "p50": times.quantile(0.5)?, "p99": times.quantile(0.99)? }))
    };
    json!({
        "reads": Value::from_iter(reads),
        "hitSeconds": seconds(&meter.hits),
        "missSeconds": seconds(&meter.misses),
    })
}
