//! The state of every plugin, for the operator.

use std::sync::Arc;

use futures::future::join_all;
use serde::Serialize;

use super::State;
use crate::base::scheduling::off_thread;
use crate::model::config::{PluginConfig, edit};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PluginReport {
    pub id: String,
    pub status: Status,
    pub component: String,
    /// Only of a running component: one that is not enabled is never read.
    pub digest: Option<String>,
    pub resources: usize,
    pub templates: usize,
    /// The names under which its templates are offered as tools, to any caller.
    pub tools: Vec<String>,
    /// The media types that it takes, if it is a converter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub converts: Vec<String>,
    pub grants: Vec<String>,
    pub problems: Vec<String>,
    pub to_enable: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Serving,
    Loading,
    Failed,
    #[default]
    NotEnabled,
}

impl State {
    /// Tries each serving plugin's folders and databases too.
    pub async fn reports(self: &Arc<Self>) -> Vec<PluginReport> {
        let state = self.clone();
        // A report reads the drop folder and goes through every catalog.
        let mut reports = off_thread(move || state.reports_at_rest()).await;
        let probes = reports.iter_mut().filter_map(|report| {
            let index = self
                .position(&report.id)
                .filter(|_| report.status == Status::Serving)?;
            let plugin = &self.serving(index)?.plugin;
            Some(async move {
                let outages = plugin.outages().await;
                if !outages.is_empty() {
                    report.status = Status::Failed;
                    report.problems.extend(outages);
                }
            })
        });
        join_all(probes.collect::<Vec<_>>()).await;
        reports
    }

    /// The name of each tool in the catalog of the plugin at `index`, or why it is not offered.
    pub fn tools_of(&self, index: usize) -> Vec<Result<String, String>> {
        let names = self.tool_names();
        let running = self.serving(index).filter(|_| self.config.server.tools);
        (running
            .iter()
            .flat_map(|running| running.catalog().templates.iter()))
        .filter(|entry| entry.tool.is_some() && self.router.may_offer(index, entry))
        .map(|entry| names.of(index, &entry.offered.about.name))
        .collect()
    }

    /// The entries of the file, then the components in the drop folder that have none.
    fn reports_at_rest(&self) -> Vec<PluginReport> {
        let entries = self
            .config
            .plugins
            .iter()
            .map(|(id, entry)| self.report(id, entry));
        let dropped = self.config.unlisted_components().into_iter().map(|path| {
            let (id, lines) = edit::lines_to_enable(&self.config, &path);
            PluginReport {
                id,
                component: path.display().to_string(),
                to_enable: Some(format!("add to {}:\n{lines}", self.config.path.display())),
                ..PluginReport::default()
            }
        });
        entries.chain(dropped).collect()
    }

    fn report(&self, id: &str, entry: &PluginConfig) -> PluginReport {
        let mut report = PluginReport {
            id: id.to_owned(),
            component: entry.source(id, &self.config).to_string(),
            grants: entry.allow.summary(),
            ..PluginReport::default()
        };
        let Some(index) = self.position(id) else {
            let misplaced = match entry.configuration.contains_key("enabled") {
                true => {
                    " (`enabled` inside `configuration` is the provider's own, and does not count)"
                }
                false => "",
            };
            report.to_enable = Some(format!(
                "run `purvey enable {id}`, or set{misplaced}:\n[plugins.{id}]\nenabled = true"
            ));
            return report;
        };
        report
            .problems
            .extend(self.problem(index).map(str::to_owned));
        report.status = if self.slots[index].is_loading() {
            Status::Loading
        } else {
            Status::Failed
        };
        if let Some(running) = self.serving(index) {
            let catalog = running.catalog();
            let served = catalog
                .resources()
                .filter(|listed| self.router.may_serve(index, &listed.uri));
            report.status = Status::Serving;
            report.digest = Some(running.plugin.digest.clone());
            report.resources = served.count();
            report.converts = (running.plugin.converter())
                .map_or(Vec::new(), |converter| converter.media_types().to_vec());
            report.templates = catalog
                .templates
                .iter()
                .filter(|entry| self.router.may_offer(index, entry))
                .count();
            report
                .problems
                .extend(running.refresh_failure.iter().map(ToString::to_string));
            report.problems.extend(catalog.problems.iter().cloned());
            for tool in self.tools_of(index) {
                match tool {
                    Ok(name) => report.tools.push(name),
                    Err(problem) => report.problems.push(problem),
                }
            }
            if report.resources + report.templates == 0 && !catalog.prefixes().is_empty() {
                let prefix = catalog.prefixes()[0];
                report.problems.push(format!(
                    "`uris` leaves it nothing to serve; its URIs start like {prefix:?}"
                ));
            }
        }
        report
    }
}
