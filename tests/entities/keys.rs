//! Whatever a column's type and values, paging gives each row once, each link reads back, and each
//! value that is shown can be filtered by.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use super::{EVERY_TABLE, assert_all_read_back, document, ids, members, site};
use crate::support::{Rpc, assert_contains, property_config};

/// A type, and literals of different values.
pub type Samples = (&'static str, &'static [&'static str]);

const ANYTHING: &[&str] = &[
    "NULL",
    "-1",
    "2.5",
    "0.1 + 0.2",
    "9e999",
    "-9e999",
    "4611686018427387904.0",
    "9007199254740993",
    "''",
    "'null'",
    "'~null'",
    "'a,b/c'",
    "'inf'",
    "'é'",
    "x''",
    "x'00ff'",
    "CAST(x'61ff' AS text)",
];

/// For each type, a table with it as its key and a view with it as part of one. Gives the script,
/// the settings, and each entity type's number of rows.
pub fn tables(samples: &[Samples]) -> (String, String, Vec<(String, usize)>) {
    let mut runner = TestRunner::new(property_config(1));
    let (mut script, mut settings, mut types) = (String::new(), EVERY_TABLE.to_owned(), Vec::new());
    for (at, (kind, literals)) in samples.iter().enumerate() {
        let chosen =
            subsequence(literals.to_vec(), literals.len() - 1..=literals.len()).prop_shuffle();
        let chosen = chosen.new_tree(&mut runner).unwrap().current();
        let rows = chosen
            .iter()
            .enumerate()
            .map(|(n, it)| format!("({it}, {}, {it})", n % 2));
        script += &format!(
            "CREATE TABLE t{at} (k {kind} UNIQUE, n int, v {kind});
             INSERT INTO t{at} VALUES {}; CREATE VIEW v{at} AS SELECT * FROM t{at};",
            Vec::from_iter(rows).join(", ")
        );
        settings += &format!("\ntypes.t{at}.key = ['k']\ntypes.v{at}.key = ['n', 'k']");
        types.extend([format!("t{at}"), format!("v{at}")].map(|name| (name, chosen.len())));
    }
    (script, settings, types)
}

pub async fn assert_nothing_is_lost(client: &impl Rpc, name: &str, count: usize) {
    assert_all_read_back(client, name, count).await;
    let page = format!("db://entity/{name}");
    let mut all = ids(client, &page).await;
    all.sort();
    for sort in ["v", "-v", "n,-v"] {
        let mut sorted = ids(client, &format!("{page}?sort={sort}&limit=2")).await;
        sorted.sort();
        assert_eq!(sorted, all, "{name} by {sort}");
    }
    for member in members(client, &page).await {
        let shown = match &member["attributes"]["v"] {
            Value::String(text) => text.clone(),
            Value::Object(bytes) => bytes["base64"].as_str().unwrap().to_owned(),
            other => other.to_string(),
        };
        let filter = utf8_percent_encode(&shown, NON_ALPHANUMERIC);
        let found = members(client, &format!("{page}?filter=v:{filter}")).await;
        assert!(found.contains(&member), "{name} has no v of {shown:?}");
    }
}

#[tokio::test]
async fn no_sqlite_value_is_lost() {
    let kinds = [
        "",
        "INT",
        "REAL",
        "NUMERIC",
        "TEXT",
        "BLOB",
        "TEXT COLLATE RTRIM",
    ];
    let (script, settings, types) = tables(&kinds.map(|kind| (kind, ANYTHING)));
    let project = site(&script, &settings);
    let client = project.stdio(&[]);
    for (name, count) in types {
        assert_nothing_is_lost(&client, &name, count).await;
    }
}

#[tokio::test]
async fn a_page_fails_sooner_than_skip_a_row() {
    let project = site(
        "CREATE TABLE item (n TEXT COLLATE NOCASE); INSERT INTO item VALUES ('a'), ('A'), ('b')",
        &format!("{EVERY_TABLE}\ntypes.item.key = ['n']"),
    );
    let error = project
        .stdio(&[])
        .read_error("db://entity/item?limit=1")
        .await;
    assert_contains(&error.to_string(), "`types.item.key` must name columns");
}

#[tokio::test]
async fn large_rows_make_shorter_pages_and_small_blobs_make_links() {
    let project = site(
        "CREATE TABLE person (id BLOB PRIMARY KEY); INSERT INTO person VALUES (x'0011');
         CREATE TABLE clip (id INTEGER PRIMARY KEY, by BLOB REFERENCES person, notes TEXT, data BLOB);
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12)
         INSERT INTO clip SELECT i, x'0011', printf('%20000d', i), zeroblob(200000) FROM n",
        &format!("{EVERY_TABLE}\n[plugins.site.limits]\nsql_bytes = '100 kB'"),
    );
    let client = project.stdio(&[]);
    let clips = members(&client, "db://entity/clip").await;
    assert_eq!(clips.len(), 12);
    assert_eq!(clips[0]["meta"]["left_out_for_size"][0], "data");
    assert_eq!(
        document(&client, "db://entity/clip/1").await["data"],
        clips[0]
    );
    client
        .read(
            clips[0]["relationships"]["by"]["links"]["related"]
                .as_str()
                .unwrap(),
        )
        .await;
    assert_eq!(
        ids(&client, "db://entity/clip?filter=by:~x0011").await,
        Vec::from_iter((1..=12).map(|n| n.to_string()))
    );
    let none = document(&client, "db://entity/clip?filter=id:>0").await;
    assert_contains(none["meta"]["note"].as_str().unwrap(), "for equality");
}

#[tokio::test]
async fn an_applications_own_collation_and_old_quotes_are_served() {
    let project = site(
        r#"CREATE TABLE contact (name TEXT COLLATE NOCASE PRIMARY KEY);
           INSERT INTO contact VALUES ('b'), ('a');
           CREATE TABLE tag (id INTEGER PRIMARY KEY); INSERT INTO tag VALUES (1);
           CREATE VIEW labelled AS SELECT id, "new" AS label FROM tag;
           PRAGMA writable_schema = on;
           UPDATE sqlite_schema SET sql = replace(sql, 'NOCASE', 'LOCALIZED')"#,
        &format!("{EVERY_TABLE}\ntypes.labelled.key = ['id']"),
    );
    let client = project.stdio(&[]);
    assert_all_read_back(&client, "contact", 2).await;
    let labelled = document(&client, "db://entity/labelled/1").await;
    assert_eq!(labelled["data"]["attributes"]["label"], "new");

    let config = project.read("plugins.toml") + "\ntypes.labelled.view = '\"lable\" <> 0'";
    project.write("plugins.toml", config);
    assert_contains(&project.run(&["check"]).failure(1), "lable");
}
