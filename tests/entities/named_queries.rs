//! The operator's own queries, as templates and tools.

use serde_json::json;

use super::sql::{RULES, SHOP};
use super::{answer, site};
use crate::support::{Project, Rpc, assert_contains};

fn shop(queries: &str) -> Project {
    site(SHOP, &format!("{RULES}\n{queries}"))
}

#[tokio::test]
async fn a_named_query_is_a_tool_with_typed_parameters() {
    let project = shop(
        r#"[queries.sales]
        description = "A customer's sales."
        sql = "SELECT s.id, ':name' FROM sale s JOIN customer c ON c.id = customer_id WHERE name = :name AND total > coalesce(:least, 0) ORDER BY 1 DESC LIMIT :count; -- newest"
        parameters.name = { description = "Their first name." }
        parameters.least = { type = "number", required = false }
        parameters.count = { type = "integer", default = 1 }"#,
    );
    let server = project.serve().await;
    let (ada, bob) = (server.client_as("ada"), server.client_as("bob"));
    let tool = &ada.tools().await["site_sales"];
    assert_eq!(tool["description"], "A customer's sales.");
    assert_eq!(tool["inputSchema"]["required"], json!(["name"]));
    assert_eq!(
        tool["inputSchema"]["properties"]["count"]["type"],
        "integer"
    );

    for (client, arguments, expected) in [
        (&ada, json!({ "name": "Ann" }), json!([[2, ":name"]])),
        (
            &ada,
            json!({ "name": "Ann", "count": "5" }),
            json!([[2, ":name"], [1, ":name"]]),
        ),
        (
            &ada,
            json!({ "name": "Ann", "count": 5, "least": 2.5 }),
            json!([[2, ":name"]]),
        ),
        (&ada, json!({ "name": "' OR ''='" }), json!([])),
        (&bob, json!({ "name": "Ann" }), json!([])),
    ] {
        assert_eq!(
            answer(client, "site_sales", arguments).await.unwrap()["rows"],
            expected
        );
    }
    for (uri, problem) in [
        ("db://queries/sales", "`name` is required"),
        (
            "db://queries/sales?name=Ann&count=1;--",
            "`count` must be an integer",
        ),
        (
            "db://queries/sales?name=Ann&least=NaN",
            "`least` must be a number",
        ),
    ] {
        assert_contains(&ada.read_error(uri).await.to_string(), problem);
    }
}

#[tokio::test]
async fn only_an_unrestricted_query_sees_past_the_rules() {
    let project = shop(
        "queries.own.sql = 'SELECT sum(total), :account FROM sale'
         queries.all = { sql = 'SELECT sum(total) FROM sale', unrestricted = true, roles = ['staff'] }
         queries.failing = { sql = \"SELECT json_extract('{}', name) FROM customer\", unrestricted = true }",
    );
    let server = project.serve().await;
    let (ada, eve) = (server.client_as("ada"), server.client_as("eve"));
    let rows = async |name| {
        answer(&ada, name, json!({}))
            .await
            .map(|it| it["rows"].clone())
    };
    assert_eq!(rows("site_own").await.unwrap(), json!([[22.5, "ada"]]));
    assert_eq!(rows("site_all").await.unwrap(), json!([[62.5]]));
    assert!(!rows("site_failing").await.unwrap_err().contains("Ann"));

    assert!(!eve.tools().await.contains_key("site_all"));
    assert_eq!(eve.try_text("db://queries/all").await, None);
}

#[tokio::test]
async fn a_query_is_offered_only_to_those_who_have_its_tables() {
    for is_unrestricted in [false, true] {
        let project = shop(&format!(
            "types.sale.roles = ['staff']
             queries.sales = {{ sql = 'SELECT * FROM SALE', unrestricted = {is_unrestricted} }}"
        ));
        let server = project.serve().await;
        let (ada, eve) = (server.client_as("ada"), server.client_as("eve"));
        assert!(ada.tools().await.contains_key("site_sales"));
        ada.read("db://queries/sales").await;
        assert!(!eve.tools().await.contains_key("site_sales"));
        assert_eq!(eve.try_text("db://queries/sales").await, None);
    }
}

#[test]
fn a_query_is_checked_when_the_plugin_loads() {
    for (settings, cause) in [
        (
            "queries.q.sql = 'SELECT nmae FROM customer'",
            "queries.q.sql: there is no column nmae",
        ),
        (
            "queries.q.sql = 'SELECT password FROM customer'",
            "`unrestricted = true`",
        ),
        (
            "queries.q.sql = 'SELECT :id'",
            "queries.q.sql: :id has no value",
        ),
        (
            "queries.q = { sql = 'SELECT :id', unrestricted = true }",
            "queries.q.sql: :id has no value",
        ),
        (
            "queries.q = { sql = 'DELETE FROM sale', unrestricted = true }",
            "read-only",
        ),
        (
            "queries.q = { sql = 'SELECT 1', parameters.id = {} }",
            "does not use :id",
        ),
        (
            "queries.q = { sql = 'SELECT :n', parameters.n = { type = 'integer', default = 'x' } }",
            "must be an integer",
        ),
        (
            "queries.q = { sql = 'SELECT :account', parameters.account = {} }",
            "not account, claims or roles",
        ),
        ("queries.query.sql = 'SELECT 1'", "queries.query: name it"),
    ] {
        assert_contains(&shop(settings).run(&["check"]).failure(1), cause);
    }
}
