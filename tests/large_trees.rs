//! Lists and notifications for a tree that is too large to check file by file.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Project, Rpc, settle};

const CONFIG: &str = "[plugins.d]\nenabled = true\ncomponent = 'builtin:files'\n\
                      allow.dirs = { '/d' = 'data' }\nsearch = false\n";

fn project() -> Project {
    let project = Project::new(CONFIG);
    project.write_many("data/many");
    project
}

async fn others(client: &impl Rpc) -> BTreeSet<String> {
    let uris = client.uris().await.into_iter();
    let paths = uris.filter(|uri| !uri.ends_with(".txt") && !uri.ends_with('/'));
    paths
        .map(|uri| uri["file:///d/".len()..].to_owned())
        .collect()
}

#[tokio::test]
async fn a_list_that_starts_after_a_write_sees_it() {
    lists_follow_writes(project()).await;
}

#[tokio::test]
async fn so_does_one_from_a_provider_without_sections() {
    let released = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/released/0.1.0/files.wasm"
    );
    let project = project();
    project.write("plugins.toml", CONFIG.replace("builtin:files", released));
    lists_follow_writes(project).await;
}

async fn lists_follow_writes(project: Project) {
    settle().await;
    let client = project.stdio(&[]);
    let rename = |from, to| fs::rename(project.path(from), project.path(to)).unwrap();
    let expect = async |paths: &[&str]| {
        assert_eq!(Vec::from_iter(others(&client).await), paths);
    };
    expect(&[]).await;
    project.write("data/many/7/a", "");
    expect(&["many/7/a"]).await;
    project.write("data/many/9/new/deep/b", "");
    expect(&["many/7/a", "many/9/new/deep/b"]).await;
    rename("data/many/9", "data/moved");
    expect(&["many/7/a", "moved/new/deep/b"]).await;
    project.write("data/.gitignore", "a");
    expect(&["moved/new/deep/b"]).await;

    // The folders are the same ones again, but their watches have ended.
    rename("data/many", "away");
    rename("away", "data/many");
    settle().await;
    expect(&["moved/new/deep/b"]).await;
    project.write("data/many/3/c", "");
    fs::remove_dir_all(project.path("data/moved")).unwrap();
    expect(&["many/3/c"]).await;
    assert_eq!(client.uris().await.len(), 2002);
}

#[tokio::test]
async fn an_edit_lists_only_its_own_part_again_and_changes_no_list() {
    let project = project();
    // The provider complains of this folder whenever it comes by.
    fs::create_dir(project.path("data/many/9/broken")).unwrap();
    symlink(".gitignore", project.path("data/many/9/broken/.gitignore")).unwrap();
    settle().await;
    let server = project.serve().await;
    let (client, log) = (server.client(), "file:///d/many/3/300.txt");
    let wanted = json!({ "resourcesListChanged": true, "resourceSubscriptions": [log] });
    let (mut events, _) = client.listen(wanted).await;
    for size in 1..4 {
        project.replace("data/many/3/300.txt", "x".repeat(size));
        let listed = client.resources().await;
        assert_eq!(
            listed.iter().find(|it| it["uri"] == log).unwrap()["size"],
            size
        );
        assert_eq!(events.updated().await, log);
    }
    project.write("data/many/3/new", "");
    let event = events.next().await.unwrap();
    assert_eq!(event["method"], "notifications/resources/list_changed");
    assert_eq!(server.logged("skipped").await.matches("skipped").count(), 1);
}
