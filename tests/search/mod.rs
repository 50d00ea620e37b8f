//! The `search` tool and `purvey search`.

mod access;
mod disk;
mod exact;
mod model;
mod properties;
mod ranked;
mod sources;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Project, Rpc};

const BASE: &str = "file:///d/";

/// Serves `data/`, and keeps its index in `kept/`. `extra` is more keys of the plugin's entry.
fn config(extra: &str) -> String {
    format!(
        "cache.dir = 'kept'\n[plugins.d]\nenabled = true\ncomponent = 'builtin:files'\n\
         allow.dirs = {{ '/d' = 'data' }}\n{extra}\n"
    )
}

fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::new(&config(""));
    for (name, text) in files {
        project.write(format!("data/{name}"), text);
    }
    project
}

/// The paths of a reply's hits, in order.
fn paths(reply: &str) -> Vec<&str> {
    reply
        .lines()
        .filter_map(|line| line.strip_prefix(BASE))
        .collect()
}

async fn found(client: &impl Rpc, query: &str) -> Vec<String> {
    let reply = client.search(json!({ "query": query })).await;
    assert!(!reply.contains("incomplete"), "{reply}");
    paths(&reply).into_iter().map(String::from).collect()
}

/// The replies of every page.
async fn pages(client: &impl Rpc, mut arguments: Value) -> Vec<String> {
    let mut replies = Vec::new();
    loop {
        let reply = client.search(arguments.clone()).await;
        let cursor = reply.split_once("with cursor \"");
        arguments["cursor"] = json!(cursor.and_then(|(_, rest)| rest.split('"').next()));
        replies.push(reply);
        if arguments["cursor"].is_null() {
            return replies;
        }
    }
}

/// The engine's files in all the project's indexes.
fn index_files(project: &Project) -> Vec<PathBuf> {
    let entries = |folder| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
    };
    let indexes = entries(project.path("kept/indexes"));
    indexes
        .flat_map(|index| entries(index.join("segments")))
        .collect()
}

/// How many documents the one index has on disk, and how many of them are deleted.
fn on_disk(project: &Project) -> (u64, u64) {
    let list = index_files(project)
        .into_iter()
        .find(|it| it.ends_with("meta.json"));
    let list = list
        .and_then(|path| fs::read(path).ok())
        .unwrap_or_default();
    let list: Value = serde_json::from_slice(&list).unwrap_or_default();
    let sum = |pointer| {
        let segments = list["segments"].as_array().into_iter().flatten();
        segments
            .filter_map(|it| it.pointer(pointer)?.as_u64())
            .sum()
    };
    (sum("/max_doc"), sum("/deletes/num_deleted_docs"))
}
