//! From a call's arguments to a provider's variables.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use purvey::internals::{Template, Variable};
use serde_json::json;

use super::{received, shop};
use crate::routing::request;
use crate::support::{Project, Rpc, assert_contains, fixture, property_config};

#[tokio::test]
async fn they_are_taken_as_models_send_them() {
    let project = Project::new(&shop(""));
    let stdio = project.stdio(&[]);
    for (name, sent, values) in [
        ("limit", json!("10"), vec!["10"]),
        ("limit", json!(10.0), vec!["10"]),
        ("limit", json!(" -1e3 "), vec!["-1000"]),
        ("limit", json!("9007199254740993"), vec!["9007199254740993"]),
        ("limit", json!(""), vec![]),
        ("limit", json!("null"), vec![]),
        ("limit", json!(null), vec![]),
        ("above", json!("2.50"), vec!["2.5"]),
        ("above", json!(3.0), vec!["3"]),
        ("paid", json!("True"), vec!["true"]),
        ("paid", json!(false), vec!["false"]),
        ("size", json!("LARGE"), vec!["large"]),
        ("floor", json!(2.0), vec!["2"]),
        ("tag", json!([1, "2", null]), vec!["1", "2"]),
        ("tag", json!("[3, 4]"), vec!["3", "4"]),
        ("tag", json!(5), vec!["5"]),
        ("tag", json!([]), vec![]),
        ("note", json!(7.0), vec!["7"]),
        ("note", json!(" 007.0 "), vec![" 007.0 "]),
    ] {
        let mut expected = vec![["customer", "ada"]];
        expected.extend(values.into_iter().map(|value| [name, value]));
        let arguments = json!({ name: sent, "customer": "ada" });
        let variables = received(&stdio, "shop_orders", arguments).await;
        assert_eq!(variables, json!(expected), "{name}: {sent}");
    }
}

#[tokio::test]
async fn a_wrong_one_is_named_with_what_to_give() {
    let project = Project::new(&shop(""));
    let stdio = project.stdio(&[]);
    for (name, sent, message) in [
        (
            "customer",
            json!(""),
            "`customer` is required; give a string",
        ),
        ("customer", json!("a/b"), "`customer` cannot have `/`"),
        ("customer", json!(".."), "or be `.` or `..`"),
        (
            "customer",
            json!("%2e%2e"),
            "`customer` could be taken for another path",
        ),
        (
            "limit",
            json!("ten"),
            r#"`limit` cannot be "ten"; give an integer"#,
        ),
        (
            "limit",
            json!(1.5),
            "`limit` cannot be 1.5; give an integer",
        ),
        ("above", json!("NaN"), "give a number"),
        ("paid", json!(1), "give true or false"),
        ("size", json!("huge"), r#"give one of "small", "large""#),
        ("tag", json!([1, "x"]), r#"`tag` cannot be "x""#),
        ("note", json!({ "a": 1 }), "give a string"),
        ("note", json!(1.234e30), "give a string"),
        ("note", json!("a\0b"), "`note` cannot have a NUL"),
        ("note", json!("é".repeat(30_000)), "too long"),
        (
            "limt",
            json!(1),
            "no `limt` (did you mean `limit`?); the arguments are `customer`, `limit`",
        ),
    ] {
        let mut arguments = json!({ "customer": "ada" });
        arguments[name] = sent;
        assert_contains(
            &stdio.tool("shop_orders", arguments).await.unwrap_err(),
            message,
        );
    }
    let misnamed = stdio
        .tool("shop_query", json!({ "query": "SELECT 1" }))
        .await;
    assert_contains(
        &misnamed.unwrap_err(),
        "no `query`; the arguments are `sql`",
    );
}

#[tokio::test]
async fn one_that_can_stand_for_no_parameter_gets_a_warning() {
    let project = Project::new(&shop(""));
    let arguments = json!({ "sql": "SELECT 1", "sessionId": "7" });
    let blocks = project
        .stdio(&[])
        .tool("shop_query", arguments)
        .await
        .unwrap();
    assert_eq!(blocks[0], "[Ignored: sessionId. The arguments are sql.]");
    assert_contains(&blocks[1], "SELECT 1");
}

#[tokio::test]
async fn none_is_passed_off_as_another() {
    let tools = "configuration.tools = [{ name = 'at', uri = 'map://{from}-{to}{/zoom,layer}' }]";
    let project = Project::new(&fixture("map", tools));
    let stdio = project.stdio(&[]);
    for (arguments, culprit) in [
        (json!({ "from": "a", "to": "b", "layer": "roads" }), "layer"),
        (json!({ "from": "a", "to": "b-c" }), "from"),
    ] {
        let message = stdio.tool("map_at", arguments).await.unwrap_err();
        assert_contains(&message, &format!("`{culprit}` would be taken for another"));
    }
}

#[tokio::test]
async fn a_long_statement_of_any_characters_arrives_intact() {
    let project = Project::new(&shop(""));
    let server = project.serve().await;
    for piece in ["SELECT 'a/../b?c#d%20+&e=f'\r\n\t{é✓😀}\\ ", "é"] {
        let sql = piece.repeat((32 << 10) / piece.len());
        let arguments = json!({ "action": "repeat", "argument": ["1"], "with": [sql] });
        let blocks = server.client().tool("shop_action", arguments).await;
        assert_eq!(blocks.unwrap(), [sql]);
    }
}

const TEMPLATES: [&str; 10] = [
    "t://x{?a,b,c*}",
    "t://x?fixed=1{&a,b}",
    "t://{a}/{b}{?c}",
    "t://{a}-{b}",
    "t://x/{+a}{?b}",
    "t://x{/a,b}{.c}",
    "t://x{/a*}{?b}",
    "t://x{;a,b}",
    "t://{a,b}{#c}",
    "t://x/{a:3}@{b*}",
];

fn value() -> impl Strategy<Value = String> {
    prop_oneof![
        2 => "[a-c]{1,3}",
        2 => "([a-c/?#%+&=,;.@:\\- \n{}\\\\é😀]|%2[EF5]){1,6}",
        1 => "\\PC{1,8}",
    ]
}

/// Up to two values for each of three variables, as a tool would pass them on.
fn variables(template: &Template, values: Vec<Vec<String>>) -> Vec<Variable> {
    let mut variables = Vec::new();
    for (name, mut values) in template.variable_names().zip(values) {
        values.truncate(if template.takes_list(name) { 2 } else { 1 });
        if values.is_empty() && template.required_names().any(|required| required == name) {
            values.push("r".into());
        }
        variables.extend(values.into_iter().map(|value| Variable {
            name: name.into(),
            value,
        }));
    }
    variables
}

proptest! {
    #![proptest_config(property_config(1500))]

    #[test]
    fn they_survive_expansion_and_routing_or_are_refused(
        text in select(TEMPLATES.to_vec()),
        values in vec(vec(value(), 0..3), 3),
    ) {
        let template = Template::parse(text).unwrap();
        let given = variables(&template, values);
        let routed = |uri: &str| request(&[text], uri).map(|request| request.variables);
        match template.uri_for(&given) {
            Ok(uri) => prop_assert_eq!(routed(uri.as_str()), Some(given)),
            Err(message) => {
                prop_assert!(!TEMPLATES[..2].contains(&text), "a query takes any text: {message}");
                prop_assert_ne!(routed(&template.expand(&given)), Some(given), "{}", message);
            }
        }
    }
}
