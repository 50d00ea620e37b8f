//! Reads the server's plan for a statement.

use std::collections::BTreeSet;

use serde::Deserialize;
use tokio_postgres::{Client, SimpleQueryMessage};

use crate::backends::database::QueryError;

#[derive(Deserialize)]
struct Explained {
    #[serde(rename = "Plan")]
    plan: Node,
}

#[derive(Deserialize)]
struct Node {
    #[serde(rename = "Relation Name", alias = "Function Name")]
    source: Option<String>,
    #[serde(rename = "Plans", default)]
    children: Vec<Node>,
}

/// The tables and table functions that a cursor would read. Only a `declaration` that the server
/// has accepted as one statement may be passed.
pub async fn sources(client: &Client, declaration: &str) -> Result<BTreeSet<String>, QueryError> {
    let explain = format!("EXPLAIN (FORMAT JSON, COSTS FALSE) {declaration}");
    let messages = client.simple_query(&explain).await?;
    let plan = messages.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.get(0),
        _ => None,
    });
    let [explained]: [Explained; 1] = serde_json::from_str(plan.unwrap_or_default())
        .map_err(|_| QueryError::Refused("the statement's plan is too deep; simplify it".into()))?;
    let (mut sources, mut nodes) = (BTreeSet::new(), vec![explained.plan]);
    while let Some(node) = nodes.pop() {
        sources.extend(node.source);
        nodes.extend(node.children);
    }
    Ok(sources)
}
