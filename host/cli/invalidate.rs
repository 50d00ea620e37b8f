//! `purvey invalidate`.

use serde_json::json;

use super::{Common, output};
use crate::control;

#[derive(clap::Args)]
pub struct Args {
    /// Such as node:42; every result also has plugin:ID
    #[arg(required = true, value_name = "TAG")]
    tags: Vec<String>,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<()> {
    let servers = control::invalidate(&common.config, args.tags).await?;
    let text = match servers {
        0 => "No server of this configuration is running as this user, so nothing was invalidated."
            .into(),
        1 => "Invalidated in 1 server.".into(),
        _ => format!("Invalidated in {servers} servers."),
    };
    output::report(common.json, &json!({ "servers": servers }), &text)
}
