//! Templates that providers offer as tools.

mod access;
mod arguments;
mod changes;
mod offers;
mod replies;

use serde_json::{Value, json};

use crate::support::{Rpc, fixture};

const SHOP: &str = r#"
[[plugins.shop.configuration.tools]]
name = "query"
uri = "db://query{?sql}"
title = "Run SQL"
description = "Runs one statement."
parameters = [{ name = "sql", required = true, description = "A SELECT." }]

[[plugins.shop.configuration.tools]]
name = "orders"
uri = "db://orders/{customer}{?limit,above,paid,size,floor,tag*,note}"
parameters = [
  { name = "limit", type = "integer" },
  { name = "above", type = "number" },
  { name = "paid", type = "boolean" },
  { name = "size", choices = ["small", "", "large", "small"] },
  { name = "floor", type = "integer", description = "Where.", choices = ["1", "02"] },
  { name = "tag", type = "integer", description = "Any of these." },
]

[[plugins.shop.configuration.tools]]
name = "payroll"
uri = "db://payroll"
roles = ["staff"]

[[plugins.shop.configuration.tools]]
name = "action"
"#;

fn shop(extra: &str) -> String {
    fixture("shop", extra) + SHOP
}

/// The variables that the fixture was given, as pairs.
async fn received(client: &impl Rpc, tool: &str, arguments: Value) -> Value {
    let blocks = client.tool(tool, arguments).await.unwrap();
    serde_json::from_str::<Value>(blocks.last().unwrap()).unwrap()["variables"].take()
}

/// Those in `tools/list` after the host's own.
async fn offered(client: &impl Rpc) -> Vec<String> {
    let names: Vec<_> = client.tools().await.keys().cloned().collect();
    assert_eq!(names[..3], ["list_resources", "read_resource", "search"]);
    names[3..].to_vec()
}

async fn refusal(client: &impl Rpc, tool: &str) -> Value {
    client.error("tools/call", json!({ "name": tool })).await
}
