//! What a call gives, and what it says when it fails.

use serde_json::{Value, json};

use super::shop;
use crate::support::{Project, Rpc, Stdio, assert_contains};

async fn act(stdio: &Stdio, action: &str, argument: &str) -> Result<Vec<String>, String> {
    let arguments = json!({ "action": action, "argument": [argument] });
    stdio.tool("shop_action", arguments).await
}

#[tokio::test]
async fn a_call_is_a_read_and_shares_its_cache() {
    let project = Project::new(&shop(""));
    let stdio = project.stdio(&[]);
    let arguments = json!({ "action": "clock", "max_age": 60 });
    let called = stdio.tool("shop_action", arguments).await.unwrap();
    assert_eq!(called, [stdio.text("shop://clock?max_age=60").await]);
    let as_a_read = stdio.read_tool(json!({ "uri": "shop://blob/9" })).await;
    assert_eq!(act(&stdio, "blob", "9").await, as_a_read);
}

#[tokio::test]
async fn a_long_line_comes_whole_and_a_cut_one_says_how_to_go_on() {
    let project = Project::new(&shop(""));
    let stdio = project.stdio(&[]);
    assert_eq!(
        act(&stdio, "repeat", "60000").await.unwrap(),
        ["x".repeat(60_000)]
    );

    let cut = act(&stdio, "repeat", "64003").await.unwrap();
    assert_contains(
        &cut[1],
        r#"`read_resource` with uri "shop://repeat/64003" and offset 64000"#,
    );
    let rest = stdio.read_tool(json!({ "uri": "shop://repeat/64003", "offset": 64_000 }));
    assert_eq!((cut[0].len(), &*rest.await.unwrap()[0]), (64_000, "xxx"));

    let arguments = json!({ "action": "repeat", "argument": ["40"], "with": "y".repeat(2000) });
    let cut = stdio.tool("shop_action", arguments).await.unwrap();
    assert_eq!(
        cut[1],
        "[Cut after 64000 characters. Ask for less at a time.]"
    );
}

#[tokio::test]
async fn a_failure_says_what_the_model_can_act_on_and_no_more() {
    let project = Project::new(&shop(""));
    let stdio = project.stdio(&[]);
    let long = "m".repeat(12_000);
    let opaque = "Error while reading resource";
    for (action, argument, message) in [
        ("invalid", &*long, &*long),
        ("none", "x", "Nothing was found for these arguments."),
        ("fail", "a secret", opaque),
        ("say", "forbidden", opaque),
    ] {
        assert_eq!(act(&stdio, action, argument).await.unwrap_err(), message);
    }
}

#[tokio::test]
async fn a_timeout_is_named_only_to_a_caller_with_access() {
    let project = Project::new(&shop("limits.timeout = '1s'"));
    let stdio = project.stdio(&[]);
    assert_contains(
        &act(&stdio, "spin", "x").await.unwrap_err(),
        "timed out and was stopped. Ask for less",
    );
    let in_the_check = act(&stdio, "say", "check-spins").await;
    assert_eq!(in_the_check.unwrap_err(), "Error while reading resource");
}

#[tokio::test]
async fn a_plugin_that_is_down_is_said_to_be() {
    let project = Project::new(&shop("configuration.fail = 'no catalog'"));
    let called = project.stdio(&[]).tool("shop_query", Value::Null).await;
    assert_contains(&called.unwrap_err(), "The source `shop` is unavailable");
}
