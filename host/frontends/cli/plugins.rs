//! `purvey plugins`.

use super::{Common, output, startup};
use crate::service::{PluginReport, Status};

pub async fn run(common: &Common) -> anyhow::Result<()> {
    let service = startup::start(startup::load_config(common)?, false)?;
    let reports = startup::loaded(&service).await.reports().await;
    output::report(common.json, &reports, &in_words(&reports))
}

pub fn in_words(reports: &[PluginReport]) -> String {
    if reports.is_empty() {
        return "There are no plugins. Drop a component into the plugins folder, or start one with `purvey new`.".into();
    }
    reports.iter().map(describe).collect()
}

fn describe(report: &PluginReport) -> String {
    let status = match report.status {
        Status::Serving if !report.converts.is_empty() => {
            format!(
                "converting {}",
                output::counted(report.converts.len(), "media type")
            )
        }
        Status::Serving => format!(
            "serving {} and {}",
            output::counted(report.resources, "resource"),
            output::counted(report.templates, "template")
        ),
        Status::Loading => "loading".into(),
        Status::Failed => "FAILED".into(),
        Status::NotEnabled => "not enabled".into(),
    };
    let mut details = vec![report.component.clone()];
    if !report.tools.is_empty() {
        details.push(format!("tools: {}", report.tools.join(", ")));
    }
    details.extend(
        report
            .grants
            .iter()
            .map(|grant| format!("allowed: {grant}")),
    );
    details.extend(
        report
            .problems
            .iter()
            .map(|problem| format!("problem: {problem}")),
    );
    details.extend(
        report
            .to_enable
            .iter()
            .map(|advice| format!("to enable it, {advice}")),
    );
    let details = details
        .iter()
        .flat_map(|detail| detail.lines())
        .map(|line| format!("    {line}\n"));
    format!("{}: {status}\n{}", report.id, details.collect::<String>())
}
