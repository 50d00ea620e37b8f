//! One large text or blob.

use anyhow::Result;
use serde_json::json;

use super::timer::{Job, Timer};
use crate::bench::Bench;
use crate::load::{Call, Expected};
use crate::project::{Project, plugin, prebuilt};
use crate::workload::text_call;

pub async fn measure(bench: &Bench, timer: &mut Timer, size: usize) -> Result<()> {
    let project = Project::new(bench, &plugin("bench", prebuilt("bench-provider")))?;
    project.compile()?;
    let server = project.serve_http().await?;
    let connection = &mut server.connect().await?;
    let uri = |kind| format!("bench://{kind}/{size}/0");
    let blob_call = |kind| Call::read(&uri(kind), Expected::AnyResult);
    let window = Call::tool("read_resource", json!({ "uri": uri("text") }));
    for (what, job, call) in [
        ("Text, hit", Job::Grows, text_call("text", size)),
        ("Text, miss", Job::Grows, text_call("fresh-text", size)),
        ("Blob, hit", Job::Grows, blob_call("blob")),
        ("Blob, miss", Job::Grows, blob_call("fresh-blob")),
        ("`read_resource`, first window", Job::Same, window),
    ] {
        timer.call(what, job, connection, &call).await?;
    }
    Ok(())
}
