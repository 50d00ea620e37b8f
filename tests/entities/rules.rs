//! One set of rules holds for entities, pages, the schema and SQL.

use serde_json::{Value, json};

use super::sql::{RULES, SHOP};
use super::{EVERY_TABLE, document, ids, query, rows, site};
use crate::support::{Rpc, assert_contains};

/// The ids of a table, which pages and SQL must agree on.
async fn visible(client: &impl Rpc, table: &str) -> Value {
    let found = rows(client, &format!("SELECT id FROM {table} ORDER BY id")).await;
    let found: Vec<_> = found
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[0].clone())
        .collect();
    let paged = ids(client, &format!("db://entity/{table}")).await;
    assert_eq!(paged, Vec::from_iter(found.iter().map(Value::to_string)));
    found.into()
}

#[tokio::test]
async fn a_view_can_ask_for_claims_and_roles() {
    let project = site(
        "CREATE TABLE file (id INTEGER PRIMARY KEY, team TEXT);
         INSERT INTO file VALUES (1, 'it''s'), (2, '07'), (3, '7'), (4, NULL)",
        r#"require_canonical_url = false
        sql = true
        types.file.view = 'team = :claims.team OR :roles."vice-chair" OR :claims.level > 3'
        [accounts]
        quoted = { token = "the-secret-token-of-quoted", claims = { team = "it's", level = "2" } }
        padded = { token = "the-secret-token-of-padded", claims = { team = "07" } }
        plain = { token = "the-secret-token-of-plain", claims = { team = "7" } }
        senior = { token = "the-secret-token-of-senior", claims = { level = "10" } }
        vice = { token = "the-secret-token-of-vice", roles = ["vice-chair"] }"#,
    );
    let server = project.serve().await;
    for (account, expected) in [
        ("quoted", json!([1])),
        ("padded", json!([2])),
        ("plain", json!([3])),
        ("senior", json!([1, 2, 3, 4])),
        ("vice", json!([1, 2, 3, 4])),
        ("eve", json!([])),
    ] {
        assert_eq!(
            visible(&server.client_as(account), "file").await,
            expected,
            "{account}"
        );
    }
}

#[tokio::test]
async fn a_row_follows_the_one_that_it_refers_to() {
    let schema = format!(
        "{SHOP} CREATE TABLE line (id INTEGER PRIMARY KEY, sale INT);
         CREATE TABLE budget (id INTEGER PRIMARY KEY);
         CREATE TABLE cost (id INTEGER PRIMARY KEY, budget INT REFERENCES budget);
         INSERT INTO line VALUES (1, 1), (2, 3), (3, 5), (4, 99);
         INSERT INTO budget VALUES (1); INSERT INTO cost VALUES (1, 1)"
    );
    let settings = format!(
        "{RULES}\ntypes.line.follows = [{{ column = 'sale', table = 'sale' }}]
         types.budget.roles = ['staff']\ntypes.cost.follows = ['budget']"
    );
    let project = site(&schema, &settings);
    let server = project.serve().await;
    for (account, table, expected) in [
        ("ada", "sale", json!([1, 2, 4])),
        ("ada", "line", json!([1])),
        ("bob", "line", json!([2])),
        ("ada", "cost", json!([1])),
        ("eve", "cost", json!([])),
    ] {
        assert_eq!(visible(&server.client_as(account), table).await, expected);
    }
    assert_eq!(
        server.client_as("ada").try_text("db://entity/sale/3").await,
        None
    );
}

#[tokio::test]
async fn only_and_columns_leave_nothing_else() {
    let settings = "sql = true\nonly = ['Cust*']\ntypes.customer.columns = ['id', 'NAME']";
    let project = site(SHOP, &format!("{EVERY_TABLE}\n{settings}"));
    let client = project.stdio(&[]);
    assert_eq!(ids(&client, "db://schema").await, ["customer"]);
    assert_eq!(client.try_text("db://entity/sale/1").await, None);
    let error = query(&client, "SELECT * FROM sale").await.unwrap_err();
    assert_contains(&error, "no table sale. Nearest: customer.");
    assert_eq!(
        rows(&client, "SELECT * FROM customer LIMIT 1").await,
        json!([[1, "Ann"]])
    );
    let entity = document(&client, "db://entity/customer/1").await;
    assert_eq!(entity["data"]["attributes"], json!({ "name": "Ann" }));
}

#[tokio::test]
async fn a_hidden_key_gives_no_ids() {
    let project = site(
        "CREATE TABLE person (ssn INTEGER PRIMARY KEY, name TEXT); INSERT INTO person VALUES (4242, 'Ann')",
        &format!("{EVERY_TABLE}\nsql = true\nhidden = ['ssn']"),
    );
    let client = project.stdio(&[]);
    assert_eq!(
        rows(&client, "SELECT * FROM person").await,
        json!([["Ann"]])
    );
    assert_eq!(client.try_text("db://entity/person").await, None);
    assert!(!client.text("db://schema").await.contains("ssn"));
}

#[tokio::test]
async fn a_table_with_several_types_shows_no_value_that_none_of_them_does() {
    let settings = "sql = true
        types.mine = { table = 'customer', view = 'owner = :account' }
        types.named = { table = 'customer', view = 'id = 2', columns = ['id', 'name'] }
        types.all = { table = 'customer', roles = ['staff'], hidden = ['password'] }";
    let project = site(SHOP, &format!("{EVERY_TABLE}\n{settings}"));
    let server = project.serve().await;
    let sql = "SELECT * FROM customer WHERE id < 3";
    assert_eq!(
        rows(&server.client_as("eve"), sql).await,
        json!([[2, "Ben"]])
    );
    assert_eq!(
        rows(&server.client_as("ada"), sql).await,
        json!([[1, "Ann", "ada"], [2, "Ben", "bob"]])
    );
}

#[tokio::test]
async fn a_database_view_shows_what_it_would_of_the_visible_rows() {
    let schema = format!(
        "{SHOP} CREATE TABLE tag (name TEXT); INSERT INTO tag VALUES ('new');
         CREATE VIEW revenue (amount) AS SELECT sum(total) FROM sale;
         CREATE VIEW doubled AS SELECT amount * 2 AS twice FROM revenue;
         CREATE VIEW everyone AS SELECT * FROM customer;
         CREATE VIEW logins AS SELECT password AS p FROM customer;
         CREATE VIEW matching AS SELECT count(*) AS n FROM (SELECT 2 AS id) JOIN customer USING (id);
         CREATE VIEW definitions AS SELECT sql FROM sqlite_master;
         CREATE VIEW broken AS SELECT * FROM gone;
         CREATE VIEW tags AS SELECT unlikely(name) AS name FROM tag"
    );
    let project = site(&schema, RULES);
    let client = project.stdio(&["--as", "ada"]);
    for (view, expected) in [
        ("doubled", json!([[45.0]])),
        ("everyone", json!([[1, "Ann", "ada"], [3, "Cy", "ada"]])),
        ("matching", json!([[0]])),
        ("tags", json!([["new"]])),
    ] {
        assert_eq!(
            rows(&client, &format!("SELECT * FROM {view}")).await,
            expected
        );
    }
    for view in ["logins", "definitions", "broken"] {
        let error = query(&client, &format!("SELECT * FROM {view}")).await;
        assert_contains(&error.unwrap_err(), "there is no table");
    }
    assert_eq!(
        ids(&client, "db://schema").await,
        [
            "customer", "doubled", "everyone", "matching", "revenue", "sale", "tag", "tags"
        ]
    );
}

#[test]
fn a_rule_that_cannot_hold_stops_the_plugin() {
    let schema = format!(
        "{SHOP} CREATE VIEW everyone AS SELECT * FROM customer;
         CREATE TABLE node (id INTEGER PRIMARY KEY, parent INT REFERENCES node)"
    );
    for (settings, cause) in [
        (
            "only = ['customers']",
            "matches no table or view. Nearest: customer",
        ),
        (
            "types.customer.columns = ['nmae']",
            "no readable column \"nmae\". Nearest: name",
        ),
        (
            "types.customer.view = 'id = :claim.id'",
            "types.customer.view",
        ),
        (
            "types.sale.follows = ['total']",
            "total is in 0 foreign keys",
        ),
        (
            "types.sale.follows = ['customer_id']\nonly = ['sale']",
            "serve its table",
        ),
        (
            "hidden = ['password']\ntypes.everyone.key = ['id']",
            "may show that under another name",
        ),
        (
            "types.node.follows = ['parent']",
            "node follows node, in a circle",
        ),
        (
            "types.customer.view = 'id = 1'\ntypes.everyone.key = ['id']",
            "types.everyone.view: it shows rows of customer",
        ),
    ] {
        let project = site(&schema, &format!("{EVERY_TABLE}\n{settings}"));
        assert_contains(&project.run(&["check"]).failure(1), cause);
    }
}

#[tokio::test]
async fn a_row_can_follow_one_that_refers_to_it() {
    let schema = "CREATE TABLE address (id INTEGER PRIMARY KEY);
        CREATE TABLE customer (id INTEGER PRIMARY KEY, owner TEXT, address_id INT REFERENCES address);
        INSERT INTO address VALUES (1), (2), (3); INSERT INTO customer VALUES (1, 'ada', 2), (2, 'bob', 1)";
    let project = |follows: &str| {
        let rules = format!(
            "types.customer.view = 'owner = :account'\ntypes.address.follows = [{follows}]"
        );
        site(schema, &format!("{EVERY_TABLE}\nsql = true\n{rules}"))
    };
    let right = project("'customer.address_id'");
    assert_eq!(
        visible(&right.stdio(&["--as", "ada"]), "address").await,
        json!([2])
    );
    let backwards = project("{ column = 'id', table = 'customer' }");
    assert_contains(
        &backwards.run(&["check"]).failure(1),
        "write \"customer.address_id\"",
    );
}

#[tokio::test]
async fn no_error_quotes_a_row_that_a_view_keeps_back() {
    let project = site(
        "CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, listed INT);
         CREATE INDEX by_name ON staff (name); INSERT INTO staff VALUES (1, 'classified', 0);
         CREATE VIEW directory AS SELECT id, name FROM staff WHERE listed",
        &format!("{EVERY_TABLE}\nsql = true\nonly = ['directory']"),
    );
    let probe = "SELECT * FROM directory WHERE name > 'b' AND json_extract('[]', name)";
    assert_eq!(rows(&project.stdio(&[]), probe).await, json!([]));
}

#[tokio::test]
async fn a_view_that_is_described_still_obeys_its_tables_rules() {
    let schema = format!("{SHOP} CREATE VIEW revenue AS SELECT sum(s.total) AS amount FROM sale s");
    let project = site(
        &schema,
        &format!("{RULES}\ntypes.revenue = {{ description = 'Sold.', roles = ['staff'] }}"),
    );
    let server = project.serve().await;
    let (ada, sql) = (server.client_as("ada"), "SELECT * FROM revenue");
    assert_eq!(rows(&ada, sql).await, json!([[22.5]]));
    assert_contains(
        &query(&server.client_as("eve"), sql).await.unwrap_err(),
        "no table revenue",
    );
    let mistake = query(&ada, "SELECT total FROM revenue").await.unwrap_err();
    assert!(mistake.ends_with("Nearest: revenue.amount."), "{mistake}");

    let closed = site(
        &schema,
        &format!("{EVERY_TABLE}\nsql = true\nhidden = ['total']\ntypes.revenue = {{}}"),
    );
    assert_contains(
        &closed.run(&["check"]).failure(1),
        "cannot be read under its tables' rules",
    );
}

#[tokio::test]
async fn using_joins_the_column_that_sqlite_would() {
    let project = site(
        "CREATE TABLE a (x INT); CREATE TABLE b (id INT, x INT); CREATE TABLE c (x INT);
         INSERT INTO a VALUES (1); INSERT INTO b VALUES (1, 2); INSERT INTO c VALUES (1)",
        &format!("{EVERY_TABLE}\nsql = true\ntypes.c.view = 'x > 0'"),
    );
    let sql = "SELECT count(*) FROM a, b JOIN c USING (x) WHERE b.id = 1";
    assert_eq!(rows(&project.stdio(&[]), sql).await, json!([[1]]));
}
