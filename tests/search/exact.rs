//! `exact`.

use serde_json::json;

use super::{pages, project};
use crate::support::{Rpc, assert_contains};

#[tokio::test]
async fn every_matching_line_can_be_reached() {
    let many: String = (1..=250)
        .map(|number| format!("id={number};\r\n"))
        .collect();
    let project = project(&[("few", "ID=1;\nid=2;"), ("many", &many), ("none", "id=;")]);
    let client = project.stdio(&[]);
    let mut arguments = json!({ "query": r"^id=\d+;$", "exact": "true", "limit": 1 });
    let replies = pages(&client, arguments.clone()).await;
    assert!(
        replies[0].starts_with("file:///d/few\n2: id=2;\n\n[For more"),
        "{replies:?}"
    );
    assert_contains(&replies[1], "5: id=5;\n[and 245 more]\n\n[To see all");

    arguments["within"] = json!("file:///d/many");
    let replies = pages(&client, arguments).await.join("\n");
    let numbers = replies
        .lines()
        .filter_map(|line| line.split_once(": id=")?.0.parse().ok());
    assert_eq!(numbers.collect::<Vec<u32>>(), Vec::from_iter(1..=250));
}

#[tokio::test]
async fn what_is_no_regular_expression_is_found_as_it_is() {
    let project = project(&[("a", "call(x)\ncall x")]);
    let reply = project
        .stdio(&[])
        .search(json!({ "query": "call(", "exact": true }))
        .await;
    assert!(
        reply.starts_with("file:///d/a\n1: call(x)\n\n[The query was taken as plain text"),
        "{reply}"
    );
}

#[tokio::test]
async fn a_text_that_is_read_in_ranges_is_searched_too() {
    let project = crate::support::Project::new(&super::config("limits.result = '4 KiB'"));
    project.write("data/log", "quiet\n".repeat(5000) + "panic\n");
    let reply = project
        .stdio(&[])
        .search(json!({ "query": "pan.c", "exact": true }))
        .await;
    assert_eq!(reply, "file:///d/log\n5001: panic");
}
