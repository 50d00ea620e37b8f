//! Callers find what they may read, and nothing tells them of the rest.

use serde_json::json;

use super::{config, found, on_disk};
use crate::support::{Admin, Project, Rpc, accounts, assert_contains, eventually, fixture, settle};

fn project(roles: &str) -> Project {
    Project::new(&(config(&format!("configuration.roles = {roles}")) + &accounts()))
}

#[tokio::test]
async fn one_readable_file_is_found_among_many_better_ones() {
    let project = project("{ '/many/' = ['staff'] }");
    project.write_many("data/many");
    project.write("data/open", "a long text, with some filler in it");
    let server = project.serve().await;
    eventually("it is indexed", async || on_disk(&project).0 == 2102).await;
    let query = json!({ "query": "filler", "limit": 1 });
    let reply = server.client_as("eve").search(query.clone()).await;
    assert_eq!(
        reply,
        "file:///d/open\n1: a long text, with some filler in it"
    );
    assert_contains(
        &server.client_as("ada").search(query).await,
        "file:///d/many/",
    );
}

#[tokio::test]
async fn hidden_texts_do_not_change_the_order_of_hits() {
    let project = project("{ '/board/' = ['staff'] }");
    project.write("data/a", "merger");
    project.write("data/b", "picnic");
    (0..5).for_each(|number| project.write(format!("data/board/{number}"), "merger with acme"));
    let server = project.serve().await;
    let (ada, eve) = (server.client_as("ada"), server.client_as("eve"));
    assert_eq!(found(&ada, "merger picnic").await[..2], ["b", "a"]);
    assert_eq!(found(&eve, "merger picnic").await, ["a", "b"]);
    let reply = eve.search(json!({ "query": "merger acme" })).await;
    assert_contains(&reply, "Nothing that was searched has: acme");
}

#[tokio::test]
async fn a_revocation_applies_to_the_next_search() {
    let listed = "configuration.resources = [{ uri = 'test://on-the-list', text = 'plans' }]";
    let project = Project::new(&(accounts() + &fixture("test", listed)));
    let server = project.serve().await;
    let client = server.client_as("ada");
    for (list, is_found) in [("ada", true), ("bob", false), ("ada", true)] {
        project.replace("data/access.txt", list);
        let reply = client.search(json!({ "query": "plans" })).await;
        assert_eq!(reply.contains("on-the-list"), is_found, "{reply}");
    }
}

#[tokio::test]
async fn the_operator_sees_searches_their_reads_and_the_index() {
    let project = Project::new(&format!(
        "telemetry.audit = true\n{}{}",
        config(""),
        accounts()
    ));
    project.write("data/a", "word");
    project.write("data/b", "other");
    settle().await;
    let admin = Admin::start(&project, &[]).await;
    assert_eq!(
        found(&admin.server.client_as("ada"), "word\nINFO forged").await,
        ["a"]
    );
    let log = admin.server.logged("uri=\"file:///d/a\"").await;
    assert_contains(
        &log,
        r#"search account="ada" query="word\nINFO forged" exact=false"#,
    );
    assert!(!log.contains("file:///d/b"), "{log}");

    let is_stored = async || admin.plugin("d").await["index"]["bytes"].as_u64() > Some(0);
    eventually("the index is on disk", is_stored).await;
    let metrics = admin.metrics().await;
    assert_contains(&metrics, "purvey_index_resources{plugin=\"d\"} 3");
    assert_contains(&metrics, "purvey_index_backlog{plugin=\"d\"} 0");
}

#[tokio::test]
async fn a_check_that_fails_tells_nothing_of_its_resources_words() {
    let listed = "configuration.resources = [{ uri = 'test://check-error', text = 'with acme' }]";
    let project = Project::new(&fixture("test", listed));
    let client = project.stdio(&[]);
    let reply = client.search(json!({ "query": "acme" })).await;
    assert_contains(&reply, "`test` is unavailable");
    assert_eq!(reply, client.search(json!({ "query": "globex" })).await);
}

#[tokio::test]
async fn a_restricted_file_that_is_read_in_ranges_is_found_and_follows_its_edits() {
    let project = project("{ '/board/' = ['staff'] }\nlimits.result = '4 KiB'");
    let server = project.serve().await;
    for word in ["merger", "picnic"] {
        project.write("data/board/log", "quiet\n".repeat(5000) + word);
        assert_eq!(found(&server.client_as("ada"), word).await, ["board/log"]);
        assert!(found(&server.client_as("eve"), word).await.is_empty());
    }
}
