//! `builtin:files` on a tree of many files.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::timer::{Job, Timer, time_command};
use crate::bench::Bench;
use crate::load::{Call, Connection};
use crate::project::{Project, files_plugin};
use crate::workload;

pub async fn measure(bench: &Bench, timer: &mut Timer, files: usize) -> Result<()> {
    let project = Project::new(bench, &files_plugin("files"))?;
    project.write("files/README.md", "Notes")?;
    project.compile()?;
    let (uri, read) = workload::write_notes(&project, files)?;
    project.settle().await;

    let started = Instant::now();
    let server = project.serve_http().await?;
    let connection = &mut server.connect().await?;
    let first_page = Call::new("resources/list", json!({}));
    connection.result(&first_page).await?;
    timer.record("Start to first page", Job::Grows, started.elapsed());

    timer
        .call("First page", Job::Same, connection, &first_page)
        .await?;
    timer
        .median("Whole list", Job::Grows, async |_| {
            whole_list(connection, files).await
        })
        .await?;
    timer.call("Read", Job::Same, connection, &read).await?;
    let complete = Call::completion("file:///files/{+path}", "path", "part-0000/note", json!({}));
    timer
        .call("Completion in one folder", Job::Same, connection, &complete)
        .await?;
    let list_tool = Call::tool("list_resources", json!({}));
    timer
        .call("`list_resources`", Job::Same, connection, &list_tool)
        .await?;
    timer
        .median("Search for the last file", Job::Grows, async |_| {
            search(connection, &uri).await
        })
        .await?;
    let read_tool = Call::tool("read_resource", json!({ "uri": uri }));
    timer
        .call("`read_resource`", Job::Same, connection, &read_tool)
        .await?;
    drop(server);

    timer.command(Job::Same, &project, &["read", &uri]).await?;
    for command in ["list", "check", "plugins", "test"] {
        timer.command(Job::Grows, &project, &[command]).await?;
    }
    let init = async |number| {
        time_command(
            &project,
            &["init", "files", "--config", &format!("{number}.toml")],
        )
    };
    timer.median("`purvey init`", Job::Same, init).await
}

async fn whole_list(connection: &mut Connection, files: usize) -> Result<Duration> {
    let (mut total, mut listed, mut params) = (Duration::ZERO, 0, json!({}));
    loop {
        let (time, page) = connection
            .timed(&Call::new("resources/list", params))
            .await?;
        total += time;
        listed += page["resources"].as_array().map_or(0, Vec::len);
        let Some(cursor) = page.get("nextCursor") else {
            ensure!(listed >= files, "the list has {listed} of {files} files");
            return Ok(total);
        };
        params = json!({ "cursor": cursor });
    }
}

/// Follows the cursors in the tool's text, as a model would.
async fn search(connection: &mut Connection, uri: &str) -> Result<Duration> {
    let mut total = Duration::ZERO;
    let mut arguments = json!({ "search": uri.rsplit('/').next() });
    loop {
        let call = Call::tool("list_resources", arguments.clone());
        let (time, result) = connection.timed(&call).await?;
        total += time;
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        if text.contains(uri) {
            return Ok(total);
        }
        let cursor = text.split('"').nth(1);
        arguments["cursor"] = cursor
            .with_context(|| format!("the search gave: {text}"))?
            .into();
    }
}
