//! Many enabled plugins, and the commands that manage them.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::timer::{Job, Timer, time_command};
use crate::bench::Bench;
use crate::load::{Call, Expected};
use crate::project::{Project, plugin, prebuilt};
use crate::workload::Editions;

pub async fn measure(bench: &Bench, timer: &mut Timer, plugins: usize) -> Result<()> {
    let entry = |number| {
        let settings = format!("configuration = {{ scheme = 'p{number}', count = 10 }}\n");
        plugin(&format!("p{number}"), prebuilt("fixture")) + &settings
    };
    let editions = Editions::new((1..plugins).map(entry).collect());
    let project = Project::new(bench, &editions.config(0))?;
    project.compile()?;

    let started = Instant::now();
    let server = project.serve_http().await?;
    let connection = &mut server.connect().await?;
    let list = Call::new("resources/list", json!({}));
    connection.result(&list).await?;
    timer.record("Start to first list", Job::Grows, started.elapsed());

    let uri = "test://say/hello";
    let read = Call::read(uri, Expected::Text("hello".into()));
    timer.call("Read", Job::Same, connection, &read).await?;
    timer.call("List", Job::Grows, connection, &list).await?;
    let reload = async |number| editions.publish(number + 1, &project, connection).await;
    timer
        .median(
            "From an edit of one plugin to its effect",
            Job::Same,
            reload,
        )
        .await?;
    drop(server);

    timer.command(Job::Grows, &project, &["read", uri]).await?;
    for command in ["list", "check", "plugins"] {
        timer.command(Job::Grows, &project, &[command]).await?;
    }
    managing(timer, &project).await
}

async fn managing(timer: &mut Timer, project: &Project<'_>) -> Result<()> {
    let switch = async |_| {
        Ok(time_command(project, &["disable", "fixture"])?
            + time_command(project, &["enable", "fixture"])?)
    };
    timer
        .median("`purvey disable`, then `enable`", Job::Grows, switch)
        .await?;
    let component = prebuilt("hello").display().to_string();
    timer
        .command(Job::Same, project, &["inspect", &component])
        .await?;
    timer
        .command(Job::Grows, project, &["add", &component, "--replace"])
        .await?;
    let new = async |number| {
        time_command(
            project,
            &["new", &format!("new-{number}"), "--lang", "rust"],
        )
    };
    timer.median("`purvey new`", Job::Same, new).await
}
