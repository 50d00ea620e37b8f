//! The official conformance suite, against the fixture component.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde::Deserialize;

use super::clients::installed;
use crate::support::{HANDSHAKE, MODERN, Outcome, Project, fixture};

/// What the suite asks for by name. The fixture's own template is kept away from `test://`.
const CATALOG: &str = r#"
configuration.templates = ["test://template/{id}/data"]
configuration.resources = [
  { uri = "test://static-text", description = "A text", mime_type = "text/plain", text = "Some text" },
  { uri = "test://static-binary", description = "A blob", mime_type = "image/png", bytes = [137] },
  { uri = "test://watched-resource", description = "To subscribe to", text = "Watched" },
]
"#;
const IN_BOTH: &[&str] = &[
    "dns-rebinding-protection",
    "resources-list",
    "resources-read-binary",
    "resources-read-text",
    "resources-templates-read",
    "tools-list",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Check {
    id: String,
    status: String,
    error_message: Option<String>,
}

#[derive(Deserialize)]
struct Exemptions {
    not_applicable: Vec<Exemption>,
}

#[derive(Deserialize)]
struct Exemption {
    reason: String,
    #[serde(flatten)]
    checks_by_revision: BTreeMap<String, Vec<String>>,
}

#[tokio::test]
#[ignore = "needs .ci/install-clients"]
async fn revision_2025_11_25() {
    let own = [
        "server-initialize",
        "server-session-lifecycle",
        "resources-subscribe",
    ];
    conforms(HANDSHAKE, &own).await;
}

#[tokio::test]
#[ignore = "needs .ci/install-clients"]
async fn revision_2026_07_28() {
    conforms(
        MODERN,
        &["server-stateless", "caching", "http-header-validation"],
    )
    .await;
}

/// `scenarios` must have been among those that ran.
async fn conforms(revision: &str, scenarios: &[&str]) {
    let results = run_suite(revision).await;
    let is_pass = |check: &Check| check.status == "SUCCESS";
    for scenario in IN_BOTH.iter().chain(scenarios) {
        let mut checks = results.iter().filter(|(name, _)| name.contains(scenario));
        let has_passes = checks.any(|(_, checks)| checks.iter().any(is_pass));
        assert!(has_passes, "nothing passed in {scenario}");
    }

    let (passed, others): (Vec<_>, Vec<_>) = (results.values().flatten())
        .filter(|check| check.status != "INFO")
        .partition(|check| is_pass(check));
    let exempt = exempt_checks(revision);
    let failures: Vec<_> = (others.iter())
        .filter(|check| !exempt.contains(&check.id))
        .map(|check| (&check.id, &check.status, &check.error_message))
        .collect();
    assert!(failures.is_empty(), "{failures:#?}");
    let unmet: BTreeSet<_> = others.iter().map(|check| check.id.clone()).collect();
    let stale: Vec<_> = exempt.difference(&unmet).collect();
    assert!(stale.is_empty(), "take {stale:?} out of conformance.toml");
    println!(
        "{revision}: {} passed, {} do not apply",
        passed.len(),
        others.len()
    );
}

/// The checks, by the name of their scenario's folder.
async fn run_suite(revision: &str) -> BTreeMap<String, Vec<Check>> {
    let project = Project::new(&fixture("fixture", CATALOG));
    let server = project.serve().await;
    let mut suite = project.command_for("node", &[]);
    suite.arg(installed("node_modules/.bin/conformance"));
    suite.args(["server", "--url", &server.url, "--suite", "all"]);
    suite.args(["--spec-version", revision, "--output-dir", "results"]);
    // Its exit code counts the checks that do not apply.
    let outcome = Outcome::of(&mut suite);
    let folders = fs::read_dir(project.path("results"));
    let folders = folders.unwrap_or_else(|_| panic!("the suite ran nothing: {outcome:?}"));
    let read = |folder: fs::DirEntry| {
        let json = fs::read(folder.path().join("checks.json")).unwrap();
        let name = folder.file_name().into_string().unwrap();
        (name, serde_json::from_slice(&json).unwrap())
    };
    folders.map(Result::unwrap).map(read).collect()
}

fn exempt_checks(revision: &str) -> BTreeSet<String> {
    let listed: Exemptions = toml::from_str(include_str!("conformance.toml")).unwrap();
    let checks = |mut exemption: Exemption| {
        assert!(!exemption.reason.is_empty());
        exemption.checks_by_revision.remove(revision)
    };
    let exemptions = listed.not_applicable.into_iter();
    exemptions.filter_map(checks).flatten().collect()
}
