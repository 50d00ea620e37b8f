//! What `tools/list` has, and what the operator is told.

use serde_json::json;

use super::{offered, received, refusal, shop};
use crate::support::{Project, Rpc, assert_contains, fixture};

/// A plugin with a tool for each of `names`.
fn offering(id: &str, scheme: &str, names: &[&str]) -> String {
    let tool = |(index, name)| format!("{{ name = {name:?}, uri = '{scheme}-t://{index}/{{x}}' }}");
    let tools: Vec<_> = names.iter().enumerate().map(tool).collect();
    let entry = fixture(
        scheme,
        &format!("configuration.tools = [{}]", tools.join(",")),
    );
    entry.replacen(&format!("plugins.{scheme}"), &format!("plugins.{id:?}"), 1)
}

#[tokio::test]
async fn a_definition_has_only_what_every_model_api_takes() {
    let project = Project::new(&shop(""));
    let tools = project.stdio(&[]).tools().await;
    assert_eq!(
        tools["shop_query"],
        json!({
            "name": "shop_query",
            "title": "Run SQL",
            "description": "Runs one statement.",
            "inputSchema": {
                "type": "object",
                "properties": { "sql": { "type": "string", "description": "A SELECT." } },
                "required": ["sql"],
            },
            "annotations": tools["search"]["annotations"],
        })
    );
    assert_eq!(
        tools["shop_orders"]["inputSchema"],
        json!({
            "type": "object",
            "properties": {
                "customer": { "type": "string" },
                "limit": { "type": "integer" },
                "above": { "type": "number" },
                "paid": { "type": "boolean" },
                "size": { "type": "string", "enum": ["small", "large"] },
                "floor": { "type": "integer", "description": "Where. One of 1, 2." },
                "tag": { "type": "array", "items": { "type": "integer" }, "description": "Any of these." },
                "note": { "type": "string" },
            },
            "required": ["customer"],
        })
    );
    let description = tools["shop_orders"]["description"].as_str().unwrap();
    assert_contains(description, "db://orders/{customer}");
}

#[tokio::test]
async fn names_suit_model_apis_and_none_is_taken_from_another() {
    let long = "x".repeat(60);
    let project = Project::new(
        &[
            offering("2.café", "a", &["by id"]),
            offering("read", "b", &["resource", "me"]),
            offering("shop", "c", &["old_orders", "orders", &long]),
            offering("shop_old", "d", &["orders"]),
        ]
        .concat(),
    );
    let stdio = project.stdio(&[]);
    assert_eq!(
        offered(&stdio).await,
        ["_2_caf__by_id", "read_me", "shop_orders", "shop_old_orders"]
    );
    let contested = stdio.tool("shop_old_orders", json!({ "x": 1 })).await;
    assert_contains(&contested.unwrap()[0], "d-t://0/1");
    let sanitised = received(&stdio, "_2_caf__by_id", json!({ "x": 1 })).await;
    assert_eq!(sanitised, json!([["x", "1"]]));
    let own = stdio.read_tool(json!({ "uri": "b://say/mine" })).await;
    assert_eq!(own.unwrap(), ["mine"]);

    let report = project.run(&["check"]).failure(1);
    for problem in [
        "`read_resource` is not offered: the host has a tool of that name; rename the plugin",
        "`shop_old_orders` is not offered: names that start with `shop_old_` belong to the plugin `shop_old`",
        "no name of more than 64 characters",
    ] {
        assert_contains(&report, problem);
    }
}

#[test]
fn a_mistaken_offer_fails_its_plugin_with_the_remedy() {
    let long = format!("{{ name = 't', uri = 'u://{{{}}}' }}", "v".repeat(65));
    for (tools, cause) in [
        (
            "{ name = 'typo' }",
            r#"a tool for "typo", and no template has that name"#,
        ),
        (
            "{ name = 'action', times = 2 }",
            r#""action" as a tool twice"#,
        ),
        (
            "{ name = 'action', times = 100000 }",
            "its tools take more than 4 MiB",
        ),
        (
            "{ name = 'a b', uri = 'u://a' }, { name = 'a.b', uri = 'u://b' }",
            "would have the same name; rename",
        ),
        (
            "{ name = 't', uri = 'u://{id}', parameters = [{ name = 'di' }] }",
            r#""di" is not among the template's variables, ["id"]; rename or remove it"#,
        ),
        (
            "{ name = 't', uri = 'u://{id}', parameters = [{ name = 'id' }, { name = 'id' }] }",
            "described twice",
        ),
        (
            "{ name = 't', uri = 'u://{id}', parameters = [{ name = 'id', type = 'integer', choices = ['x'] }] }",
            r#"the choice "x" of "id" is not an integer"#,
        ),
        (&long, "more than 64 characters"),
    ] {
        let project = Project::new(&fixture(
            "shop",
            &format!("configuration.tools = [{tools}]"),
        ));
        let report = project.run(&["check"]).failure(1);
        assert_contains(&report, "shop: FAILED");
        assert_contains(&report, cause);
    }
}

#[test]
fn the_commands_that_show_templates_show_tools() {
    let project = Project::new(&shop(""));
    let listed = project.run(&["list"]).success();
    assert_contains(&listed, "shop_query(sql)\ttext/plain\tRuns one statement.");
    assert_contains(&listed, "shop_orders(customer, limit?, ");
    assert!(!listed.contains("payroll"), "{listed}");
    let found = project.run(&["list", "shop_query", "--json"]).json();
    assert_eq!(found["tools"].as_array().unwrap().len(), 1);
    assert_eq!(found["tools"][0]["inputSchema"]["required"], json!(["sql"]));
    for command in ["plugins", "check", "test"] {
        let all = "tools: shop_action, shop_query, shop_orders, shop_payroll";
        assert_contains(&project.run(&[command]).stdout, all);
    }
}

#[tokio::test]
async fn they_go_with_the_hosts_own_when_tools_are_off() {
    let project = Project::new(&format!("server.tools = false\n{}", shop("")));
    let stdio = project.stdio(&[]);
    assert!(stdio.tools().await.is_empty());
    assert_eq!(refusal(&stdio, "shop_query").await["code"], -32601);
    assert!(!project.run(&["list"]).success().contains("shop_query"));
}

#[tokio::test]
async fn the_instructions_name_the_sql_tools_that_every_caller_has() {
    let database = |id: &str, more: &str| {
        format!("[plugins.{id}]\nenabled = true\ncomponent = 'builtin:entities'\n{more}\n")
    };
    let project = Project::new(
        &[
            database("shop", "configuration.sql = true"),
            database("plain", ""),
            database("closed", "configuration.sql = true\nroles = ['staff']"),
        ]
        .concat(),
    );
    let discovered = project
        .stdio(&[])
        .result("server/discover", json!({}))
        .await;
    let instructions = discovered["instructions"].as_str().unwrap();
    assert_contains(instructions, "give `shop_query` one SQL statement");
}
