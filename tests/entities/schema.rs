//! The schema tells a model what it needs, within its budget.

use serde_json::json;

use super::{EVERY_TABLE, document, ids, site};
use crate::support::{Rpc, assert_contains};

#[tokio::test]
async fn the_schema_has_descriptions_and_the_names_to_use_in_sql() {
    let project = site(
        r#"CREATE TABLE "order line" (id INTEGER PRIMARY KEY, type TEXT, "unit price" REAL, n INT)"#,
        &format!(
            "{EVERY_TABLE}\nsql = true\n[types.line]\ntable = 'order line'\ndescription = 'What was sold.'"
        ),
    );
    let schema = document(&project.stdio(&[]), "db://schema").await;
    let line = &schema["data"][0]["attributes"];
    assert_eq!(line["description"], "What was sold.");
    assert_eq!(line["sql_table"], "\"order line\"");
    assert_eq!(
        line["sql_columns"],
        json!({ "line_type": "type", "unit_price": "\"unit price\"" })
    );
    assert_contains(schema["meta"]["query"].as_str().unwrap(), "SQLite");
}

#[tokio::test]
async fn a_large_schema_gives_names_and_a_way_to_the_rest() {
    let tables =
        (0..2000).map(|n| format!("CREATE TABLE ledger_{n} (id INTEGER PRIMARY KEY, amount INT);"));
    let script = format!("BEGIN; {} COMMIT", String::from_iter(tables));
    let project = site(
        &script,
        &format!("{EVERY_TABLE}\ntypes.ledger_1999.roles = ['staff']"),
    );
    let client = project.stdio(&[]);
    let blocks = client
        .read_tool(json!({ "uri": "db://schema" }))
        .await
        .unwrap();
    let names: serde_json::Value = serde_json::from_str(&blocks.concat()).unwrap();
    assert_eq!(names["meta"]["types"].as_array().unwrap().len(), 1999);
    assert_contains(names["meta"]["usage"].as_str().unwrap(), "db://schema/TYPE");

    assert_eq!(
        ids(&client, "db://schema/ledger_7,ledger_8").await,
        ["ledger_7", "ledger_8"]
    );
    assert_eq!(ids(&client, "db://schema/*_199*").await.len(), 10);
    let error = client
        .read_error("db://schema/ledger_1999")
        .await
        .to_string();
    assert_contains(&error, "there is no type ledger_1999. Nearest: ledger_1");
}
