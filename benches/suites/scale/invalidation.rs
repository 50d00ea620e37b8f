//! Invalidating many stored results by their tag.

use anyhow::{Result, ensure};

use super::timer::{Job, Timer, time_command};
use crate::bench::Bench;
use crate::load::{Call, Expected, Load};
use crate::project::{Project, plugin, prebuilt};
use crate::workload::fixture_call_id;

pub async fn measure(bench: &Bench, timer: &mut Timer, entries: usize) -> Result<()> {
    let config = plugin("fixture", prebuilt("fixture")) + "[cache]\nmemory = '1 GiB'\n";
    let project = Project::new(bench, &config)?;
    project.compile()?;
    let server = project.serve_http().await?;
    let connection = &mut server.connect().await?;
    let read = |number| Call::read(&format!("test://say/{number}?tag=all"), Expected::AnyResult);

    let stored = fixture_call_id(&connection.result(&read(0)).await?)?;
    let fill = Load::USUAL.run(&server, |number| (number < entries).then(|| read(number)));
    timer.record(
        "Storing them all",
        Job::Grows,
        fill.await?.flawless()?.elapsed,
    );
    let kept = fixture_call_id(&connection.result(&read(0)).await?)?;
    ensure!(kept == stored, "the first result was not kept");

    let command = time_command(&project, &["invalidate", "all"])?;
    let (next_read, result) = connection.timed(&read(0)).await?;
    ensure!(
        fixture_call_id(&result)? != stored,
        "an invalidated result was served"
    );
    timer.record(
        "`purvey invalidate`, and the next read",
        Job::Grows,
        command + next_read,
    );
    Ok(())
}
