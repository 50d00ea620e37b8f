//! `sql = true`: what a statement may be, and what comes back.

use serde_json::json;

use super::{EVERY_TABLE, query, rows, site, write};
use crate::support::{Project, Rpc, assert_contains};

pub const SHOP: &str = "
    CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, owner TEXT, password TEXT);
    CREATE TABLE sale (id INTEGER PRIMARY KEY, customer_id INT REFERENCES customer, total REAL);
    INSERT INTO customer VALUES (1, 'Ann', 'ada', 'x'), (2, 'Ben', 'bob', 'y'), (3, 'Cy', 'ada', 'z');
    INSERT INTO sale VALUES (1, 1, 2.5), (2, 1, 4), (3, 2, 8), (4, 3, 16), (5, NULL, 32);";

pub const RULES: &str = "require_canonical_url = false
    sql = true
    hidden = ['pass*']
    types.customer.view = 'owner = :account'
    types.sale.follows = ['customer_id']";

fn open_shop(settings: &str) -> Project {
    site(SHOP, &format!("{EVERY_TABLE}\nsql = true\n{settings}"))
}

#[tokio::test]
async fn each_caller_gets_the_answer_for_their_own_rows() {
    let project = site(SHOP, RULES);
    let server = project.serve().await;
    let sql = "SELECT name, sum(total) FROM customer c JOIN sale s ON s.customer_id = c.id \
               GROUP BY c.id ORDER BY 2 DESC";
    for _ in 0..2 {
        assert_eq!(
            query(&server.client_as("ada"), sql).await.unwrap(),
            json!({ "columns": ["name", "sum(total)"], "rows": [["Cy", 16.0], ["Ann", 6.5]] })
        );
        assert_eq!(
            rows(&server.client_as("bob"), sql).await,
            json!([["Ben", 8.0]])
        );
        assert_eq!(rows(&server.client(), sql).await, json!([]));
    }
}

#[tokio::test]
async fn there_is_no_sql_unless_it_is_asked_for() {
    let project = site(SHOP, EVERY_TABLE);
    let client = project.stdio(&[]);
    assert!(!client.tools().await.contains_key("site_query"));
    assert_eq!(client.try_text("db://query?sql=SELECT%201").await, None);
}

#[tokio::test]
async fn ordinary_sql_means_what_it_does_to_sqlite() {
    let project = open_shop("");
    let client = project.stdio(&[]);
    for (sql, expected) in [
        (
            "SELECT 'a''''b', 'x\\''--', 0x1F, X'00', 1 - -1",
            json!([["a''b", "x\\'--", 31, { "base64": "AA==" }, 2]]),
        ),
        (
            "SELECT 9007199254740993, 2 * 3 || 4, ~1, 5 IS NOT 5",
            json!([["9007199254740993", 68, -2, 0]]),
        ),
        (
            "SELECT [name], `Customer`.\"ID\" FROM main.CUSTOMER ORDER BY id LIMIT 1, 1",
            json!([["Ben", 2]]),
        ),
        (
            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4) SELECT sum(i) FROM n",
            json!([[10]]),
        ),
        (
            "WITH a AS (SELECT * FROM sale), sale AS (SELECT 7) SELECT * FROM a",
            json!([[7]]),
        ),
        (
            "SELECT sum(total) OVER w FROM sale WINDOW w AS (ORDER BY id ROWS 1 PRECEDING) LIMIT 2",
            json!([[2.5], [6.5]]),
        ),
        (
            "SELECT count(*) FILTER (WHERE total > 4), group_concat(id, '' ORDER BY id DESC) FROM sale",
            json!([[3, "54321"]]),
        ),
        (
            "SELECT e.value ->> 'a' FROM json_each('[{\"a\": 1}]') e",
            json!([[1]]),
        ),
        (
            "SELECT substr(name, 2), trim(name, 'An'), date('2024-03-01', '-1 day'), floor(1.5) FROM customer WHERE name GLOB 'A*'",
            json!([["nn", "", "2024-02-29", 1.0]]),
        ),
        (
            "SELECT ceil(2), floor(' -1.5'), sqrt(-1), ln(0), log(100), log(2, 8), pow(1, NULL), mod(7, 4), exp('e')",
            json!([[2, -2.0, null, null, 2.0, 3.0, null, 3.0, null]]),
        ),
        (
            "SELECT count(*) FROM customer NATURAL JOIN sale",
            json!([[3]]),
        ),
        ("VALUES (1, 'a'), (2, NULL)", json!([[1, "a"], [2, null]])),
    ] {
        assert_eq!(rows(&client, sql).await, expected, "{sql}");
    }
    let twice = query(&client, "SELECT c.id, s.id FROM customer c, sale s").await;
    assert_eq!(twice.unwrap()["columns"], json!(["id", "id"]));
}

#[tokio::test]
async fn a_mistake_says_how_to_mend_it() {
    let project = site(SHOP, RULES);
    let client = project.stdio(&["--as", "ada"]);
    let chain = |terms: usize| format!("SELECT 1{}", " + 1".repeat(terms));
    for (sql, advice) in [
        (
            "SELECT nmae FROM customer",
            "no column nmae. Nearest: customer.name,",
        ),
        (
            "SELECT c.total FROM customer c, sale s",
            "no column c.total. Nearest: s.total,",
        ),
        (
            "SELECT id FROM customer WHERE name = \"Ann\"",
            "Text goes in single quotes",
        ),
        (
            "SELECT * FROM customers",
            "no table customers. Nearest: customer, sale. db://schema",
        ),
        ("SELECT id FROM customer, sale", "ambiguous column name: id"),
        (
            "SELECT lenght(name) FROM customer",
            "lenght is unknown or not allowed here. Nearest: length,",
        ),
        (
            "SELECT json_extract('{}', name) FROM customer",
            "bad JSON path: 'Ann'",
        ),
        (
            "SELECT date_trunc('year', name) FROM customer",
            "Use strftime(",
        ),
        ("SELECT 1 FROM customer WHERE", "syntax error"),
        ("SELECT total::int FROM sale", "CAST(value AS type)"),
        ("SELECT 1 WHERE 'a' ILIKE 'A'", "its LIKE ignores the case"),
        ("SELECT 1; SELECT 2", "one statement at a time"),
        ("DELETE FROM sale", "read-only"),
        ("PRAGMA table_info(customer)", "read-only"),
        ("WITH gone AS (SELECT 1) DELETE FROM sale", "only SELECT"),
        ("SELECT $1", "has no value"),
        (
            &format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000)),
            "nested too deeply",
        ),
        (&chain(1990), "nested too deeply"),
        (&chain(2001), "2000 keywords and operators"),
    ] {
        assert_contains(&query(&client, sql).await.expect_err(sql), advice);
    }
    assert_eq!(rows(&client, &chain(280)).await, json!([[281]]));
}

#[tokio::test]
async fn no_form_reads_around_the_rules() {
    let schema = format!("{SHOP} CREATE VIRTUAL TABLE found USING fts5(name, content = customer)");
    let project = site(&schema, RULES);
    let client = project.stdio(&["--as", "ada"]);
    for (sql, refusal) in [
        ("SELECT 'x' IN customer", "IN takes a list"),
        ("SELECT * FROM sqlite_master", "no table"),
        ("SELECT * FROM found", "no table"),
        ("SELECT * FROM found('Ben')", "not allowed"),
        ("SELECT * FROM pragma_table_info('customer')", "not allowed"),
        ("SELECT * FROM dbstat", "no table"),
        ("SELECT * FROM temp.customer", "no table"),
        ("SELECT * FROM customer, \"#1 customer\"", "no table"),
        ("SELECT * FROM customer INDEXED BY x", "not allowed"),
        ("SELECT rowid FROM customer", "no column rowid"),
        ("SELECT main.customer.password FROM customer", "no column"),
        (
            "SELECT 1 FROM customer a JOIN customer b USING (password)",
            "not present in both",
        ),
        ("SELECT sqlite_offset(id) FROM customer", "not allowed"),
    ] {
        assert_contains(&query(&client, sql).await.expect_err(sql), refusal);
    }
}

#[tokio::test]
async fn a_rules_own_error_is_not_shown() {
    let schema = "CREATE TABLE note (id INTEGER PRIMARY KEY, path TEXT);
                  INSERT INTO note VALUES (1, 'classified')";
    let rule = "types.note.view = \"json_extract('{}', path)\"";
    let project = site(schema, &format!("{EVERY_TABLE}\nsql = true\n{rule}"));
    let server = project.serve().await;
    let error = query(&server.client(), "SELECT * FROM note")
        .await
        .unwrap_err();
    assert!(!error.contains("classified"), "{error}");
    server.logged("classified").await;
}

#[tokio::test]
async fn a_result_that_is_cut_says_so() {
    let project = open_shop("max_rows = 3\nmax_bytes = 100");
    let client = project.stdio(&[]);
    for (sql, count, is_cut) in [
        ("SELECT id FROM customer", 3, false),
        ("SELECT id FROM sale", 3, true),
        ("SELECT printf('%40d', id) FROM customer", 2, true),
        ("SELECT printf('%400d', id) FROM customer", 1, true),
        (
            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n",
            3,
            true,
        ),
    ] {
        let answer = query(&client, sql).await.unwrap();
        assert_eq!(answer["rows"].as_array().unwrap().len(), count, "{sql}");
        assert_eq!(answer.get("more"), is_cut.then_some(&json!(true)), "{sql}");
    }
}

#[tokio::test]
async fn an_answer_is_never_stale_and_reaches_subscribers() {
    let project = open_shop("");
    let server = project.serve().await;
    let (client, uri) = (
        server.client(),
        "db://query?sql=SELECT%20max(id)%20FROM%20sale",
    );
    assert_contains(&client.text(uri).await, "[[5]]");
    let (mut events, _) = client
        .listen(json!({ "resourceSubscriptions": [uri] }))
        .await;
    let _writer = write(&project, "INSERT INTO sale VALUES (6, 1, 1)");
    assert_contains(&client.text(uri).await, "[[6]]");
    assert_eq!(events.updated().await, uri);

    let random = "SELECT random()";
    assert_ne!(rows(&client, random).await, rows(&client, random).await);
}

#[tokio::test]
async fn runaway_statements_stop_and_hold_up_nobody_else() {
    let project = open_shop("[plugins.site.limits]\ntimeout = '4s'");
    let server = project.serve().await;
    let (eve, ada) = (server.client_as("eve"), server.client_as("ada"));
    assert_eq!(rows(&ada, "SELECT 1").await, json!([[1]]));
    let endless = (0..12).map(async |start| {
        let sql = format!(
            "WITH n(i) AS (SELECT {start} UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
        );
        query(&eve, &sql).await.unwrap_err()
    });
    let mut endless = futures::stream::FuturesUnordered::from_iter(endless);
    let other = async {
        crate::support::settle().await;
        rows(&ada, "SELECT count(*) FROM sale").await
    };
    tokio::select! {
        biased;
        error = futures::StreamExt::next(&mut endless) => panic!("another caller waited for {error:?}"),
        answer = other => assert_eq!(answer, json!([[5]])),
    }
    for error in futures::StreamExt::collect::<Vec<_>>(endless).await {
        assert_contains(&error, "timed out");
    }
}
