//! The application that owns a SQLite file, played by the test, can always write to it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use futures::future::join_all;
use rusqlite::Connection;
use serde_json::json;

use super::{EVERY_TABLE, config, rows};
use crate::support::{Project, Stdio, settle};

const NOBODY: u32 = 65534;

fn project(journal_mode: &str) -> Project {
    let project = Project::new(&config(
        "sqlite:./data/app.db",
        &format!("{EVERY_TABLE}\nsql = true"),
    ));
    let script = format!(
        "PRAGMA journal_mode = {journal_mode}; CREATE TABLE t (n); INSERT INTO t VALUES (1)"
    );
    owner(&project).execute_batch(&script).unwrap();
    project
}

fn owner(project: &Project) -> Connection {
    Connection::open(project.path("data/app.db")).unwrap()
}

#[tokio::test]
async fn overlapping_reads_let_a_writer_in() {
    let project = project("delete");
    let server = project.serve().await;
    let client = server.client();
    let scan = async |reader: usize| {
        for round in 0.. {
            let last = 200_000 + 50_000 * reader + round;
            let numbers =
                format!("WITH r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < {last})");
            if rows(&client, &format!("{numbers} SELECT max(n) FROM t, r")).await == json!([[4]]) {
                break;
            }
        }
    };
    rows(&client, "SELECT 1").await;
    let connection = owner(&project);
    let writes = async {
        settle().await;
        let write =
            move || (0..3).try_for_each(|_| connection.execute_batch("UPDATE t SET n = n + 1"));
        tokio::task::spawn_blocking(write).await.unwrap().unwrap();
    };
    tokio::join!(join_all((0..4).map(scan)), writes);
}

/// As root, Purvey runs as another user. Otherwise it gets a folder in which it cannot write.
#[tokio::test]
async fn an_idle_wal_database_is_read_without_making_files_beside_it() {
    let project = project("wal");
    let allow = |path: &str, mode| {
        fs::set_permissions(project.path(path), Permissions::from_mode(mode)).unwrap()
    };
    let user = rustix::process::geteuid();
    let is_root = user.is_root();
    let mut command = project.command(&["serve"]);
    if is_root {
        // Another user may not reach the build folder.
        fs::copy(command.get_program(), project.path("purvey")).unwrap();
        command = project.command_for(project.path("purvey").to_str().unwrap(), &["serve"]);
        command
            .uid(NOBODY)
            .gid(NOBODY)
            .env("XDG_CACHE_HOME", project.path("cache"));
        allow("", 0o777);
    }
    let client = Stdio::start(command);
    for n in 1..4 {
        allow("data", if is_root { 0o777 } else { 0o555 });
        assert_eq!(rows(&client, "SELECT n FROM t").await, json!([[n]]));
        // After a write, the owner's own files stay if Purvey began a read while they were there.
        let files = fs::read_dir(project.path("data")).unwrap();
        let users: Vec<_> = files
            .map(|it| it.unwrap().metadata().unwrap().uid())
            .collect();
        assert!(n > 1 || users.len() == 1);
        assert!(users.iter().all(|it| *it == user.as_raw()), "{users:?}");
        allow("data", 0o777);
        owner(&project)
            .execute_batch("UPDATE t SET n = n + 1")
            .unwrap();
    }

    let running = owner(&project);
    for n in 5..7 {
        running.execute_batch("UPDATE t SET n = n + 1").unwrap();
        assert_eq!(rows(&client, "SELECT n FROM t").await, json!([[n]]));
    }
}
