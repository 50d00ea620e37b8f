//! Reads the server's plan for a statement.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::backends::database::{QueryError, Table, Value};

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

pub fn request(statement: &str) -> String {
    format!("EXPLAIN (FORMAT JSON, COSTS FALSE) {statement}")
}

/// The tables and table functions in the reply to a [`request`].
pub fn sources(reply: &Table) -> Result<BTreeSet<String>, QueryError> {
    let plan = reply.rows.iter().flatten().find_map(|value| match value {
        Value::Text(plan) => Some(&**plan),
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
