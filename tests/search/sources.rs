//! Which providers' resources are searched, and what is said of the others.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rusqlite::Connection;
use serde_json::json;

use super::{config, found, project};
use crate::support::{
    Mock, MockReply, Project, Rpc, accounts, assert_contains, eventually, fixture, settle,
};
use crate::text::{DOCUMENTS, sample, with_converter};

fn indexed(project: &Project, uri: &str) -> String {
    let explained = project.run(&["read", "--explain", "--json", uri]).json();
    explained["indexed"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn documents_are_searched_and_their_texts_go_when_they_do() {
    let project = with_converter(&(config("") + DOCUMENTS)).await;
    for name in ["report.pdf", "scanned.pdf"] {
        project.write(format!("data/{name}"), sample(name));
    }
    settle().await;
    assert_eq!(indexed(&project, "file:///d/report.pdf"), "yes");
    let client = project.stdio(&[]);
    let reply = client.search(json!({ "query": "facade" })).await;
    assert!(
        reply.starts_with("file:///d/report.pdf\n8: 2. Repair the façade\n"),
        "{reply}"
    );
    assert_contains(
        &reply,
        "file:///d/scanned.pdf was not searched. This document gave no text",
    );

    fs::remove_file(project.path("data/report.pdf")).unwrap();
    let texts = || {
        fs::read_dir(project.path("kept/converted"))
            .unwrap()
            .count()
    };
    eventually("one text is left", async || texts() == 1).await;
}

#[tokio::test]
async fn a_document_without_a_converter_is_named_and_an_image_is_not() {
    let project = project(&[]);
    project.write("data/report.docx", sample("report.docx"));
    project.write("data/logo.png", b"\x89PNG\0\0");
    let reply = project.stdio(&[]).search(json!({ "query": "logo" })).await;
    assert!(
        reply
            .starts_with("file:///d/logo.png\n\n[May be incomplete: file:///d/report.docx was not"),
        "{reply}"
    );
    assert_contains(&reply, "builtin:documents");
    assert_eq!(
        indexed(&project, "file:///d/logo.png"),
        "by its name: it has no text"
    );
}

#[tokio::test]
async fn what_is_personal_unobserved_or_failing_is_named_and_not_indexed() {
    let settings = "configuration.list_file = '/data/list'\nconfiguration.list_own = true";
    let project = Project::new(&(accounts() + &fixture("test", settings)));
    project.write(
        "data/list",
        "test://id\ntest://clock\ntest://fail/secret\ntest://fail/forbidden",
    );
    let server = project.serve().await;
    let reply = server
        .client_as("ada")
        .search(json!({ "query": "ada SystemTime" }))
        .await;
    for note in [
        "Nothing found.",
        "test://fail/secret was not searched. It could not be read.",
        "test://id and 1 like it were not searched. Its text differs",
        "test://clock was not searched. It can change",
    ] {
        assert_contains(&reply, note);
    }
    assert_contains(
        &indexed(&project, "test://id"),
        "it asked about the account",
    );
    assert_contains(&indexed(&project, "test://clock"), "lacks `search = true`");
    assert_contains(
        &indexed(&project, "test://say/unlisted"),
        "it is not listed",
    );
}

#[tokio::test]
async fn an_upstream_is_asked_only_with_search_on_and_then_as_its_replies_expire() {
    let version = Arc::new(AtomicUsize::new(0));
    let current = version.clone();
    let words = ["alpha", "omega"];
    let upstream = Mock::start(move |_| MockReply::new(200, words[current.load(Relaxed)])).await;
    let entry = |search: &str| {
        let url = &upstream.url;
        format!(
            "[plugins.wiki]\nenabled = true\ncomponent = 'builtin:http'\nallow.http = ['{url}']\n{search}\n\
             configuration.routes.home = {{ uri = 'wiki://home', url = '{url}/' }}"
        )
    };
    let project = Project::new(&entry(""));
    let reply = project.stdio(&[]).search(json!({ "query": "alpha" })).await;
    assert_contains(&reply, "[Not searched: `wiki`.");
    assert!(upstream.received().is_empty());

    project.write("plugins.toml", entry("search = true"));
    let client = project.stdio(&[]);
    for (number, word) in words.iter().enumerate() {
        version.store(number, Relaxed);
        let reply = client.search(json!({ "query": word })).await;
        assert!(reply.ends_with(&format!("\n1: {word}")), "{reply}");
    }
}

#[tokio::test]
async fn a_commit_is_found_at_once_and_unlisted_rows_are_owned_up_to() {
    let project = Project::new(
        "[plugins.db]\nenabled = true\ncomponent = 'builtin:entities'\n\
         allow.databases = { main = 'sqlite:app.db' }\nconfiguration.require_canonical_url = false",
    );
    let database = Connection::open(project.path("app.db")).unwrap();
    (database.execute_batch("CREATE TABLE pets (id INTEGER PRIMARY KEY, name TEXT)")).unwrap();
    let client = project.stdio(&[]);
    for name in ["Rex", "Tibbles"] {
        let reply = client.search(json!({ "query": name })).await;
        assert_contains(&reply, "Nothing found");
        assert_contains(
            &reply,
            "not all that templates lead to, such as db://entity/",
        );
        database
            .execute("INSERT INTO pets (name) VALUES (?)", [name])
            .unwrap();
        assert_contains(
            &client.search(json!({ "query": name })).await,
            "db://entity/pets",
        );
    }
}

#[tokio::test]
async fn search_can_be_turned_off_and_a_source_that_is_down_is_named() {
    let project = project(&[("a", "word")]);
    let client = project.stdio(&[]);
    assert_eq!(found(&client, "word").await, ["a"]);
    fs::rename(project.path("data"), project.path("away")).unwrap();
    assert_contains(
        &client.search(json!({ "query": "word" })).await,
        "`d` is unavailable",
    );
    fs::rename(project.path("away"), project.path("data")).unwrap();
    assert_eq!(found(&client, "word").await, ["a"]);

    project.replace("plugins.toml", config("search = false"));
    let is_off = async || {
        client
            .search(json!({ "query": "word" }))
            .await
            .contains("Not searched: `d`")
    };
    eventually("it is left out", is_off).await;
    assert_contains(&indexed(&project, "file:///d/a"), "`search = false`");
    let indexes = || {
        fs::read_dir(project.path("kept/indexes"))
            .into_iter()
            .flatten()
            .count()
    };
    eventually("its index is gone", async || indexes() == 0).await;
}

#[tokio::test]
async fn a_text_that_does_not_decode_is_owned_up_to_until_its_encoding_is_named() {
    let project = project(&[]);
    project.write("data/a.txt", b"M\xfcnchen");
    let reply = project
        .stdio(&[])
        .search(json!({ "query": "München" }))
        .await;
    assert_contains(
        &reply,
        "file:///d/a.txt was searched only in part. It does not decode",
    );
    project.write("plugins.toml", config("configuration.encoding = 'latin1'"));
    assert_eq!(found(&project.stdio(&[]), "München").await, ["a.txt"]);
}

#[tokio::test]
async fn a_new_title_is_found_while_its_neighbour_in_memory_goes() {
    let project = Project::new(&fixture("test", "configuration.more = '/data/more'"));
    let entry = |uri, title| json!({ "uri": uri, "template": "action", "title": title });
    let (large, small) = ("test://repeat/600000?with=x+&tag=t", "test://say/a?tag=t");
    let client = project.stdio(&[]);
    for (title, others) in [("first", vec![entry(large, "")]), ("second", Vec::new())] {
        let resources = [others, vec![entry(small, title)]].concat();
        project.replace("data/more", json!({ "resources": resources }).to_string());
        for _ in 0..3 {
            assert_contains(&client.search(json!({ "query": title })).await, small);
        }
    }
}
