//! After any sequence of changes, an exact search agrees with reading everything.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::{BASE, config, on_disk, pages};
use crate::support::{Project, Rpc, Stdio, eventually, property_config, settle};

const STEPS: usize = 70;

#[derive(Clone, Debug)]
enum Step {
    Write(String, String),
    Replace(String, String),
    Rename(String, String),
    Remove(String),
    Link(String, String),
    /// Through a hard link from outside the tree.
    WriteOutside(String),
    Ignore(String),
    Reload(String),
    Restart,
    Settle,
}

fn step() -> impl Strategy<Value = Step> {
    let (path, text) = ("(p/|q/|p/r/)?[ab]", "((apple|berry|cherry) ?\n?){1,3}");
    let any = "(p|q|p/r|(p/|q/)?[ab])";
    prop_oneof![
        5 => (path, text).prop_map(|(path, text)| Step::Write(path, text)),
        2 => (path, text).prop_map(|(path, text)| Step::Replace(path, text)),
        3 => (any, any).prop_map(|(from, to)| Step::Rename(from, to)),
        2 => any.prop_map(Step::Remove),
        1 => (path, "(\\.\\./|p/)?[ab]").prop_map(|(link, target)| Step::Link(link, target)),
        1 => text.prop_map(Step::WriteOutside),
        1 => "|a|r/".prop_map(Step::Ignore),
        1 => "b|q/|none".prop_map(Step::Reload),
        1 => Just(Step::Restart),
        2 => Just(Step::Settle),
    ]
}

/// A step that the file system refuses changes nothing.
async fn take(step: &Step, project: &Project, client: &mut Stdio) {
    let path = |name: &str| project.path(format!("data/few/{name}"));
    let prepared = |name: &str| {
        fs::create_dir_all(path(name).parent().unwrap()).ok();
        path(name)
    };
    match step {
        Step::Write(name, text) => drop(fs::write(prepared(name), text)),
        Step::Replace(name, text) => {
            project.write("draft", text);
            fs::rename(project.path("draft"), prepared(name)).ok();
        }
        Step::Rename(from, to) => drop(fs::rename(path(from), path(to))),
        Step::Remove(name) => drop(fs::remove_file(path(name)).or(fs::remove_dir_all(path(name)))),
        Step::Link(name, target) => drop(symlink(target, prepared(name))),
        Step::WriteOutside(text) => project.write("outside", text),
        Step::Ignore(pattern) => project.write("data/few/.gitignore", pattern),
        Step::Reload(glob) => {
            let loads = client
                .server
                .logged("loaded plugin")
                .await
                .matches("loaded plugin")
                .count();
            // The second glob makes each version differ from the last.
            let length = project.read("plugins.toml").len();
            let exclude = format!(
                "configuration.exclude = ['{glob}', '{}']",
                "x".repeat(length)
            );
            project.replace("plugins.toml", config(&exclude));
            client.server.logged_times("loaded plugin", loads + 1).await;
        }
        Step::Restart => *client = project.stdio(&[]),
        Step::Settle => settle().await,
    }
}

async fn by_reading(client: &Stdio, word: &str) -> BTreeSet<String> {
    let mut matches = BTreeSet::new();
    let listed = client
        .tool("list_resources", json!({ "search": "few/" }))
        .await
        .unwrap()
        .concat();
    for uri in listed.split_whitespace().filter(|it| it.starts_with(BASE)) {
        let text = client.text(uri).await;
        let lines = text
            .lines()
            .zip(1..)
            .filter(|(line, _)| line.contains(word));
        matches.extend(lines.map(|(line, number)| format!("{uri} {number}: {}", line.trim())));
    }
    matches
}

/// None while the reply says that it may be incomplete.
async fn by_searching(client: &Stdio, word: &str) -> Option<BTreeSet<String>> {
    let replies = pages(client, json!({ "query": word, "exact": true, "limit": 3 }))
        .await
        .join("\n");
    let (mut matches, mut uri) = (BTreeSet::new(), "");
    for line in replies.lines() {
        if line.starts_with(BASE) {
            uri = line;
        } else if line.starts_with(char::is_numeric) {
            matches.insert(format!("{uri} {line}"));
        }
    }
    (!replies.contains("still being indexed")).then_some(matches)
}

async fn agrees_with_reading(is_large: bool) {
    let project = Project::new(&config(""));
    project.write("data/few/.gitignore", "");
    project.write("outside", "apple");
    fs::hard_link(project.path("outside"), project.path("data/few/linked")).unwrap();
    if is_large {
        project.write_many("data/many");
    }
    let mut runner = TestRunner::new(property_config(1));
    let steps = prop::collection::vec(step(), 2 * STEPS)
        .new_tree(&mut runner)
        .unwrap()
        .current();
    let steps = &steps[usize::from(is_large) * STEPS..][..STEPS];
    let (mut client, mut matches) = (project.stdio(&[]), 0);
    eventually("there is an index", async || on_disk(&project).0 > 0).await;
    for (number, step) in steps.iter().enumerate() {
        take(step, &project, &mut client).await;
        for word in ["apple", "berry", "cherry"] {
            let found = loop {
                if let Some(found) = by_searching(&client, word).await {
                    break found;
                }
                assert!(is_large, "a small tree is always searched whole");
            };
            assert_eq!(
                found,
                by_reading(&client, word).await,
                "after {:?}",
                &steps[..=number]
            );
            matches += found.len();
        }
    }
    assert!(matches > STEPS, "the steps leave little to find");
}

#[tokio::test]
async fn in_a_small_tree() {
    agrees_with_reading(false).await;
}

#[tokio::test]
async fn in_a_tree_that_is_followed_by_its_events() {
    agrees_with_reading(true).await;
}
