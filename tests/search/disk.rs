//! The index on disk: kept, shared, and never needed.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use futures::future::join_all;
use serde_json::json;

use super::{config, found, index_files, on_disk, project};
use crate::support::{Project, Rpc, assert_contains, eventually, fixture, settle};

/// A provider of `count` files that logs each of its reads.
fn logging_project(count: usize) -> Project {
    let entry = fixture("test", "configuration.list_file = '/data/list'");
    let project = Project::new(&format!("cache.dir = 'kept'\n{entry}"));
    let uri = |number| format!("test://file/{number}?then_sleep=0\n");
    project.write("data/list", (0..count).map(uri).collect::<String>());
    (0..count).for_each(|number| project.write(format!("data/{number}"), "old"));
    project
}

async fn until_stored(project: &Project, documents: u64) {
    eventually("it is on disk", async || on_disk(project) == (documents, 0)).await;
}

#[tokio::test]
async fn a_restart_reads_only_what_changed_and_an_invalidation_reads_all() {
    let project = logging_project(30);
    settle().await;
    project.run(&["search", "old"]).success();
    assert_eq!(on_disk(&project), (30, 0));
    let mode = fs::metadata(project.path("kept/indexes"))
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o700);

    project.write("data/7", "new");
    settle().await;
    let client = project.stdio(&[]);
    let reads = async |at_least| {
        client
            .server
            .logged_times("sleeping", at_least)
            .await
            .matches("sleeping")
            .count()
    };
    assert_eq!(reads(1).await, 1);
    assert_contains(
        &client.search(json!({ "query": "new" })).await,
        "test://file/7",
    );
    assert!(reads(2).await <= 3);

    project.run(&["invalidate", "plugin:test"]).success();
    reads(32).await;
}

#[tokio::test]
async fn twenty_servers_read_each_resource_once_between_them() {
    let project = logging_project(200);
    project.run(&["check"]).success();
    settle().await;
    let servers: Vec<_> = (0..20).map(|_| project.stdio(&[])).collect();
    until_stored(&project, 200).await;
    let absent = servers
        .iter()
        .map(|it| it.search(json!({ "query": "absent" })));
    assert!(
        join_all(absent)
            .await
            .iter()
            .all(|reply| !reply.contains("incomplete"))
    );
    let reads = servers
        .iter()
        .map(|it| it.server.log().matches("sleeping").count());
    assert_eq!(reads.sum::<usize>(), 200);

    project.write("data/7", "new");
    for server in &servers {
        assert_contains(
            &server.search(json!({ "query": "new" })).await,
            "test://file/7",
        );
    }
}

#[tokio::test]
async fn a_server_that_is_killed_while_writing_leaves_the_work_to_another() {
    let project = project(&[("z", "needle")]);
    project.write_many("data/many");
    settle().await;
    let first = project.stdio(&[]);
    let is_writing = async || {
        index_files(&project)
            .iter()
            .any(|it| it.extension().is_some_and(|it| it == "store"))
    };
    eventually("a segment is being written", is_writing).await;
    let second = project.stdio(&[]);
    drop(first);
    until_stored(&project, 2102).await;
    assert_eq!(found(&second, "needle").await, ["z"]);
}

#[tokio::test]
async fn a_damaged_index_is_rebuilt_and_gives_no_wrong_answer_meanwhile() {
    let project = project(&[("a", "needle"), ("b", "hay")]);
    settle().await;
    let client = project.stdio(&[]);
    let with = |ending: &str| {
        let files = index_files(&project).into_iter();
        files
            .filter(|it| it.to_string_lossy().ends_with(ending))
            .collect::<Vec<_>>()
    };
    let flip = |mut bytes: Vec<u8>| {
        bytes[3] ^= 1;
        bytes
    };
    type Damage = fn(Vec<u8>) -> Vec<u8>;
    let damages: [(&str, Damage); 4] = [
        (".term", flip),
        (".idx", |_| Vec::new()),
        (".store", |bytes| vec![0xff; bytes.len()]),
        ("meta.json", |_| b"{".to_vec()),
    ];
    for (ending, damage) in damages {
        until_stored(&project, 3).await;
        assert_eq!(found(&client, "needle").await, ["a"]);
        let before = with(".term");
        for path in with(ending) {
            fs::write(&path, damage(fs::read(&path).unwrap())).unwrap();
        }
        assert_eq!(found(&client, "needle").await, ["a"], "{ending}");
        eventually("it is rebuilt", async || {
            before.iter().all(|path| !path.exists())
        })
        .await;
    }
    until_stored(&project, 3).await;
    // The server may add a file while the folder is being emptied.
    let is_deleted = async || fs::remove_dir_all(project.path("kept")).is_ok();
    eventually("the folder is deleted", is_deleted).await;
    assert_eq!(found(&client, "needle").await, ["a"]);
    until_stored(&project, 3).await;
}

#[tokio::test]
async fn without_a_usable_folder_search_works_from_memory_and_the_log_says_why() {
    for (settings, cause) in [
        ("cache.dir = 'plugins.toml/cache'", "cannot create"),
        ("cache = { dir = 'kept', disk = '100 B' }", "raise `disk`"),
        (
            "cache = { dir = 'kept', disk = '0 B' }",
            "set `dir` and `disk`",
        ),
    ] {
        let project = Project::new(&config("").replace("cache.dir = 'kept'", settings));
        project.write("data/a", "needle");
        let client = project.stdio(&[]);
        assert_contains(&client.server.logged("is not kept on disk").await, cause);
        assert_eq!(found(&client, "needle").await, ["a"]);
        assert_eq!(client.text("file:///d/a").await, "needle");
    }
}

#[tokio::test]
async fn what_a_source_no_longer_has_leaves_the_disk() {
    let project = project(&[("a", "one"), ("b", "two"), ("c", "three")]);
    settle().await;
    let client = project.stdio(&[]);
    until_stored(&project, 4).await;
    fs::remove_file(project.path("data/a")).unwrap();
    until_stored(&project, 3).await;
    drop(client);
    fs::remove_file(project.path("data/b")).unwrap();
    let _client = project.stdio(&[]);
    until_stored(&project, 2).await;
}

#[tokio::test]
async fn a_write_through_a_new_hard_link_is_found_under_both_names() {
    let project = project(&[("a", "")]);
    project.write_many("data/many");
    settle().await;
    let client = project.stdio(&[]);
    until_stored(&project, 2102).await;
    assert!(found(&client, "needle").await.is_empty());
    fs::hard_link(project.path("data/a"), project.path("data/many/3/b")).unwrap();
    project.write("data/many/3/b", "needle");
    assert_eq!(found(&client, "needle").await, ["a", "many/3/b"]);
}
