//! `purvey read`.

use anyhow::Context;

use super::{Common, output, startup, text};
use crate::base::text::Printable;
use crate::frontends::mcp::{self, wire};
use crate::service::Explanation;

#[derive(clap::Args)]
pub struct Args {
    /// The resource, as `purvey list` shows it
    uri: String,
    /// Show the route, the verdict, and how it is cached and indexed, not the contents
    #[arg(long, conflicts_with = "window")]
    explain: bool,
    #[command(flatten)]
    text: text::Args,
    #[command(flatten)]
    caller: startup::Caller,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<()> {
    let (service, account) = args.caller.connect(common).await?;
    let attempt = || format!("cannot read {} as {}", args.uri, account.label());
    if let Some(query) = args.text.query() {
        let excerpt = service.read_text(&account, &args.uri, query).await;
        return text::print(excerpt.with_context(attempt)?, common).with_context(attempt);
    }
    let read = service
        .read(&account, &args.uri)
        .await
        .with_context(attempt)?;
    if args.explain {
        let explanation = service.explain(&read).await;
        return output::report(
            common.json,
            &explanation,
            &in_words(&explanation, account.label()),
        );
    }
    let contents = read.contents.clone();
    let result = mcp::read_result(read, service.state().config.server.max_reply)?;
    if common.json {
        return output::print_json(&result);
    }
    for content in contents.iter().map(|encoded| wire::decode(encoded)) {
        if contents.len() > 1 {
            output::note(&format!("==> {} <==", Printable(&content.uri)));
        }
        output::print_body(&content.body, content.mime_type.as_deref())?;
    }
    Ok(())
}

fn in_words(explanation: &Explanation, caller: &str) -> String {
    let Explanation {
        plugin,
        template,
        variables,
        depends_on,
        ttl_ms,
        cache_scope,
        ..
    } = explanation;
    let mut rows = vec![("uri", explanation.uri.clone()), ("plugin", plugin.clone())];
    rows.push((
        "route",
        template
            .as_ref()
            .map_or("a listed URI".into(), |name| format!("template {name:?}")),
    ));
    rows.extend(
        variables
            .iter()
            .map(|(name, value)| ("", format!("{name} = {value:?}"))),
    );
    rows.push(("access", format!("allowed for {caller}")));
    rows.push((
        "depends on",
        depends_on
            .first()
            .map_or("nothing but its configuration", |first| first)
            .into(),
    ));
    rows.extend(depends_on.iter().skip(1).map(|input| ("", input.clone())));
    rows.push(("tags", explanation.tags.join(" ")));
    rows.push((
        "stored",
        explanation
            .not_stored_because
            .as_ref()
            .map_or("yes".into(), |why| format!("no: {why}")),
    ));
    rows.push(("lives", explanation.lives.clone()));
    rows.push(("shared with", explanation.shared_with.clone()));
    let why_private = explanation
        .private_because
        .map(|why| format!(": {why}"))
        .unwrap_or_default();
    rows.push((
        "hints",
        format!("ttlMs {ttl_ms}, {cache_scope}{why_private}"),
    ));
    rows.push(("indexed", explanation.indexed.clone()));
    rows.iter()
        .map(|(label, value)| format!("{label:<13}{}\n", Printable(value)))
        .collect()
}
