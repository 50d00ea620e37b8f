//! PostgreSQL as people run it: behind a pooler, as a standby, with a superuser's URL, and failing over.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use purvey::internals::Value::{Boolean, Integer};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

use super::cluster::{Cluster, NOBODY, PASSWORD, is_root};
use crate::entities::{EVERY_TABLE, config, document, rows};
use crate::external::daemon::{Daemon, free_port};
use crate::support::database::text;
use crate::support::{Project, assert_contains, eventually};

const NOTES: &str = "CREATE TYPE mood AS ENUM ('calm');
    CREATE TABLE note (id int PRIMARY KEY, moods mood[]);
    INSERT INTO note SELECT generate_series(1, 20), '{calm}'";

/// Many callers at once, with replies of different shapes.
async fn assert_is_served(url: &str) {
    let project = Project::new(&config(url, &format!("{EVERY_TABLE}\nsql = true")));
    let server = project.serve().await;
    let client = server.client();
    let read = async |id: usize| {
        let note = document(&client, &format!("db://entity/note/{id}")).await;
        assert_eq!(note["data"]["attributes"], json!({ "moods": ["calm"] }));
        let sql = format!("SELECT moods[1], moods, id FROM note WHERE id = {id}");
        assert_eq!(rows(&client, &sql).await, json!([["calm", ["calm"], id]]));
    };
    join_all((1..=12).map(read)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn pgbouncer_gives_the_right_rows_in_either_mode() {
    let cluster = Cluster::start(NOTES);
    for (mode, connections) in [("transaction", 2), ("session", 20)] {
        let (port, folder) = (free_port(), cluster.folder());
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n\
             pool_mode = {mode}\ndefault_pool_size = {connections}\n",
            cluster.port
        );
        std::fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
        std::fs::write(folder.join("users"), format!("\"postgres\" \"{PASSWORD}\"")).unwrap();
        let mut command =
            Command::new(std::env::var("PGBOUNCER").unwrap_or("/usr/sbin/pgbouncer".into()));
        command.arg("pgbouncer.ini").current_dir(folder);
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        let _pooler = Daemon::start(command, port).await;
        let url = cluster
            .url("postgres")
            .replace(&cluster.port.to_string(), &port.to_string());
        assert_is_served(&format!("{url}?pgbouncer=true&schema=public")).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_standby_is_served() {
    let primary = Cluster::start(NOTES);
    let standby = primary.standby();
    assert_eq!(standby.sql("SELECT pg_is_in_recovery()"), "t");
    assert_is_served(&standby.url("postgres")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_superuser_gets_what_psql_gives_or_the_cause() {
    let cluster = Cluster::start(
        "CREATE SCHEMA postgres; CREATE SCHEMA \"Sales\";
         CREATE TABLE public.t AS SELECT 'public'; CREATE TABLE postgres.t AS SELECT 'own';
         CREATE TABLE \"Sales\".t AS SELECT 'sales';
         CREATE TABLE guarded AS SELECT 1; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
         CREATE TABLE files AS SELECT 'a' AS filename;
         CREATE FUNCTION filename() RETURNS int LANGUAGE sql AS 'SELECT 1'",
    );
    let url = cluster.url("postgres");
    let database = cluster.grant(&url);
    assert_eq!(database.row("TABLE t", &[]).await, [text("own")]);
    assert_eq!(
        database.row("SELECT files.filename FROM files", &[]).await,
        [text("a")]
    );
    database.refuses("TABLE guarded", "BYPASSRLS").await;
    let sales = cluster.grant(&format!("{url}?schema=Sales"));
    assert_eq!(sales.row("TABLE t", &[]).await, [text("sales")]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn urls_that_psql_takes_work_or_say_why_not() {
    let cluster = Cluster::start(&format!(
        "CREATE ROLE app LOGIN PASSWORD '{PASSWORD}';
         CREATE SCHEMA sales AUTHORIZATION app CREATE TABLE o (id int)"
    ));
    let url = cluster.url("app");
    let options = "sslmode=allow&gssencmode=disable&client_encoding=LATIN1&application_name=a@b";
    let database = cluster.grant(&format!("{url}?{options}"));
    let name = "SELECT current_setting('application_name') || 'é€'";
    assert_eq!(database.row(name, &[]).await, [text("a@bé€")]);

    cluster.sql("CREATE ROLE odd LOGIN PASSWORD 'a/b?c'");
    let odd = format!(
        "postgres://odd:a/b?c@localhost/postgres?port={}",
        cluster.port
    );
    assert_eq!(
        cluster.grant(&odd).row("SELECT user", &[]).await,
        [text("odd")]
    );

    let empty = Project::new(&config(&url, EVERY_TABLE));
    assert_contains(&empty.run(&["check"]).failure(1), "write [\"sales.*\"]");

    cluster.sign_version_1_certificate();
    let is_encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    assert_eq!(
        cluster.grant(&url).row(is_encrypted, &[]).await,
        [Boolean(false)]
    );
    let strict = cluster.grant(&format!("{url}?sslmode=require"));
    strict.refuses("SELECT 1", "X.509 version 1").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn one_silent_connection_has_all_of_them_replaced() {
    let cluster = Cluster::start("SELECT");
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, upstream) = (listener.local_addr().unwrap().port(), cluster.port);
    let failover = Arc::new(Notify::new());
    let silence = Arc::clone(&failover);
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let silence = Arc::clone(&silence);
            tokio::spawn(async move {
                let mut far = TcpStream::connect(("127.0.0.1", upstream)).await.unwrap();
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                    () = silence.notified() => std::future::pending().await,
                }
            });
        }
    });
    let database = cluster.grant(
        &cluster
            .url("postgres")
            .replace(&upstream.to_string(), &port.to_string()),
    );
    join_all((0..50).map(|_| database.inputs("SELECT 1"))).await;
    let connections = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'purvey'";
    eventually("the pool is full", async || cluster.sql(connections) == "9").await;

    failover.notify_waiters();
    tokio::task::yield_now().await;
    let attempt = |time| tokio::time::timeout(time, database.row("SELECT 1", &[]));
    assert!(attempt(Duration::from_millis(100)).await.is_err());
    assert_eq!(
        attempt(Duration::from_secs(60)).await.unwrap(),
        [Integer(1)]
    );
}
