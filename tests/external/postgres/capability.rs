//! What a provider's statements can and cannot do.

use std::path::Path;

use purvey::internals::POSTGRES;
use purvey::internals::Value::{Boolean, Integer, Real};

use super::cluster::{Cluster, PASSWORD};
use crate::support::database::{Granted, LIMITS, awkward_values, text};
use crate::support::{assert_contains, eventually};

const NOTES: &str = "CREATE TABLE note (id serial PRIMARY KEY, body text, random int);
    INSERT INTO note (body) VALUES ('first');";

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn values_arrive_without_loss() {
    let cluster = Cluster::start(
        "CREATE TYPE mood AS ENUM ('calm');
         CREATE DOMAIN year AS int;
         ALTER ROLE postgres SET DateStyle = German;
         ALTER ROLE postgres SET bytea_output = escape;
         ALTER ROLE postgres SET extra_float_digits = -5",
    );
    let database = cluster.grant(&cluster.url("postgres"));
    for value in awkward_values()
        .into_iter()
        .chain([Boolean(true), Real(f64::INFINITY)])
    {
        let value = [value];
        assert_eq!(database.row("SELECT $1;", &value).await, value);
    }
    for (kind, written) in [
        ("numeric", "12345678901234567890.123456789012345678900"),
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("json", r#"{"b": 1e400, "a": null}"#),
        ("jsonb", r#"{"n": 12345678901234567890123}"#),
        ("timestamptz", "2024-02-29 23:59:59.123456+00"),
        ("timestamp", "infinity"),
        ("interval", "P1Y2M3DT4H"),
        ("text[]", r#"{{a,NULL},{"b c","NULL"}}"#),
        ("int4range", "[1,5)"),
        ("mood", "calm"),
    ] {
        let value = [text(written)];
        assert_eq!(
            database.row(&format!("SELECT $1::{kind}"), &value).await,
            value
        );
    }
    assert_eq!(
        database.row("SELECT $1::year", &[text("1999")]).await,
        [Integer(1999)]
    );
    assert_eq!(database.inputs("SELECT 1").await.unobservables, [POSTGRES]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn no_role_can_do_more_than_read() {
    let cluster = Cluster::start(&format!(
        r#"{NOTES}
        CREATE ROLE app LOGIN PASSWORD '{PASSWORD}';
        ALTER TABLE note OWNER TO app;
        CREATE EXTENSION dblink;
        CREATE EXTENSION tablefunc;
        CREATE FUNCTION "odd ""name"" here"() RETURNS int LANGUAGE sql AS 'SELECT 1';
        CREATE FUNCTION {long}() RETURNS int LANGUAGE sql AS 'SELECT 1'"#,
        long = "f".repeat(63),
    ));
    let target = cluster.folder().join("written");
    for user in ["postgres", "app"] {
        let database = cluster.grant(&cluster.url(user));
        for statement in [
            "DELETE FROM note",
            "DROP TABLE note",
            "COMMIT",
            "SET ROLE postgres",
            "DO 'BEGIN END'",
            "NOTIFY purvey",
            &format!("COPY note TO '{}'", target.display()),
        ] {
            database.refuses(statement, "syntax error").await;
        }
        for call in [
            "pg_read_file('PG_VERSION')",
            "PG_CATALOG . \"pg_read_file\" ('PG_VERSION')",
            "pg_read_file/**/('PG_VERSION')",
            "('PG_VERSION'::text).pg_read_file",
            "('PG_VERSION'::text). -- a comment\n pg_read_file",
            "U&\"pg_read_fil\\0065\"('PG_VERSION')",
            r"E'\'', pg_read_file('PG_VERSION') --'",
            r"'\', pg_read_file('PG_VERSION') --'",
            r"é$1e'\', pg_read_file('PG_VERSION') --'",
            "$$'$$, pg_read_file('PG_VERSION') --'",
            "/* ' */ pg_read_file('PG_VERSION') --'",
            "1 AS \"'\", pg_read_file('PG_VERSION') --'",
            "-- '\r pg_read_file('PG_VERSION') --'",
            "'\"', \"odd \"\"name\"\" here\"()",
            &format!("{}()", "f".repeat(80)),
            &format!("lo_export(1, '{}')", target.display()),
            "set_config('role', 'none', true)",
            "pg_advisory_lock(1)",
            "pg_notify('purvey', 'note:1')",
            "pg_terminate_backend(0)",
            "pg_logical_emit_message(false, 'a', 'b')",
            "nextval('note_id_seq')",
            "dblink_exec('SELECT 1')",
            "query_to_xml('SELECT 1', true, true, '')",
            "table_to_xml(('pg_' || 'authid')::regclass, true, true, '')",
            "* FROM crosstab('SELECT 1, 2, 3') AS t(a int, b int)",
            "rolpassword FROM pg_authid",
            "passwd FROM \"pg_shadow\"",
            "histogram_bounds FROM pg_stats",
        ] {
            database.refuses(&format!("SELECT {call}"), "refused").await;
        }
        for (statement, cause) in [
            ("SELECT 1; DELETE FROM note", "multiple commands"),
            (
                "WITH gone AS (DELETE FROM note RETURNING 1) TABLE gone",
                "data-modifying",
            ),
            ("SELECT 1 INTO other", "INTO"),
            ("SELECT * FROM note FOR UPDATE", "SQLSTATE"),
            ("SELECT current_setting('data_directory')", "42501"),
        ] {
            database.refuses(statement, cause).await;
        }

        let harmless = "SELECT body, 'pg_sleep' AS nextval FROM note
            WHERE random IS NULL AND age(now()) IS NOT NULL ORDER BY random()";
        assert_eq!(
            database.row(harmless, &[]).await,
            [text("first"), text("pg_sleep")]
        );
    }
    assert!(!target.exists());
}

/// The database's own definitions get past the screen, which leaves the other guards.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_a_view_does_is_unprivileged_and_undone() {
    let cluster = Cluster::start(&format!(
        "{NOTES}
         CREATE VIEW reads_file AS SELECT pg_read_file('PG_VERSION');
         CREATE FUNCTION erase() RETURNS void LANGUAGE sql SECURITY DEFINER AS 'DELETE FROM note';
         CREATE VIEW writes AS SELECT erase()::text;
         CREATE VIEW leaves_state AS SELECT pg_try_advisory_lock(1), set_config('my.x', 'kept', false)"
    ));
    let database = cluster.grant(&cluster.url("postgres"));
    database
        .refuses("TABLE reads_file", "permission denied")
        .await;
    database
        .refuses("TABLE writes", "read-only transaction")
        .await;

    database.inputs("TABLE leaves_state").await;
    assert_eq!(
        database.row("SELECT current_setting('my.x')", &[]).await,
        [text("")]
    );
    assert_eq!(
        cluster.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"),
        "0"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn rows_bytes_and_time_are_limited() {
    let cluster = Cluster::start("CREATE VIEW slow AS SELECT pg_sleep(3000)::text");
    let database = cluster.grant(&cluster.url("postgres"));
    database
        .inputs(&format!("SELECT generate_series(1, {})", LIMITS.rows))
        .await;
    database
        .refuses("SELECT generate_series(1, 1000000000)", "limits.sql_rows")
        .await;
    database
        .refuses(
            "SELECT repeat('x', 9000), generate_series(1, 50)",
            "limits.sql_bytes",
        )
        .await;
    database
        .refuses("SELECT repeat('x', 20000000)", "limits.sql_bytes")
        .await;

    let sleeping =
        || cluster.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    tokio::select! {
        _ = database.observe("TABLE slow", &[]) => panic!("it woke up"),
        () = eventually("the query runs", async || sleeping() == "1") => {}
    }
    eventually("the query stops", async || sleeping() == "0").await;
    assert_eq!(database.row("SELECT 1", &[]).await, [Integer(1)]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn connections_are_pooled_and_close_with_the_plugin() {
    let cluster = Cluster::start("SELECT");
    let database = cluster.grant(&cluster.url("postgres"));
    futures::future::join_all((0..100).map(|_| database.inputs("SELECT 1"))).await;
    let connections =
        || cluster.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'purvey'");
    assert_eq!(connections(), "9", "eight for queries and the listener");
    drop(database);
    eventually("the connections close", async || connections() == "0").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn notifications_invalidate_and_so_does_losing_them() {
    let cluster = Cluster::start("SELECT");
    let database = cluster.grant(&cluster.url("postgres"));
    let invalidations = &database.invalidations;
    let inputs = database.inputs("SELECT 1").await;
    assert!(inputs.instability().is_none());
    let own = &inputs.tags;

    let mark = invalidations.watermark();
    cluster.sql("NOTIFY purvey, 'note:a b'");
    eventually("the tag is invalidated", async || {
        invalidations.affect(&["note:a b"], &mark)
    })
    .await;
    assert!(!invalidations.affect(&["note:2"], &mark));

    cluster.control("stop");
    eventually("its results are invalidated", async || {
        invalidations.affect(own, &inputs.watermark)
    })
    .await;
    assert!(!invalidations.affect(&["plugin:test", "note:2"], &mark));
    let (result, inputs) = database.observe("SELECT 1", &[]).await;
    assert!(result.is_err() && inputs.instability().is_some());

    let mark = invalidations.watermark();
    cluster.control("start");
    eventually("it listens again", async || {
        database.inputs("SELECT 1").await.instability().is_none()
    })
    .await;
    assert!(invalidations.affect(own, &mark));
    assert!(!invalidations.affect(&["plugin:test", "note:2"], &mark));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_has_one_tag_whoever_logs_in() {
    let cluster = Cluster::start(&format!("CREATE ROLE app LOGIN PASSWORD '{PASSWORD}'"));
    let tags = async |url: &str| cluster.grant(url).inputs("SELECT 1").await.tags;
    let own = tags(&cluster.url("postgres")).await;
    assert_eq!(tags(&cluster.url("app")).await, own);
    let other = cluster.url("app") + "?dbname=template1";
    assert_ne!(tags(&other).await, own);
}

#[tokio::test]
async fn the_systems_authorities_need_the_full_check() {
    for mode in ["disable", "prefer", "require", "verify-ca"] {
        for name in ["sslmode", "ssl%6Dode"] {
            let url = format!("postgres://app@localhost:1/app?{name}={mode}&sslrootcert=system");
            let error = Granted::open(&url, Path::new("/")).err().expect(&url);
            assert_contains(&format!("{error:#}"), "use `sslmode=verify-full`");
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_pinned_certificate_is_refused_once_it_has_expired() {
    let cluster = Cluster::start("SELECT");
    let url = cluster.url("postgres") + "?sslmode=verify-full&sslrootcert=server.crt";
    cluster.sign_own_certificate(1);
    cluster.grant(&url).inputs("SELECT 1").await;
    cluster.sign_own_certificate(-1);
    cluster
        .grant(&url)
        .refuses("SELECT 1", "invalid peer certificate")
        .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_checks_what_the_url_asks_for() {
    let cluster = Cluster::start(&format!("CREATE ROLE app LOGIN PASSWORD '{PASSWORD}'"));
    let by_name = cluster.url("app");
    let by_address = by_name.replace("localhost", "127.0.0.1");
    let by_socket = format!(
        "postgres://app@/postgres?port={}&host={}",
        cluster.port,
        cluster.folder().display()
    );
    for (url, is_encrypted) in [
        (by_name.clone(), true),
        (by_socket, false),
        (format!("{by_name}?sslmode=disable"), false),
        (
            format!("{by_name}?sslmode=require&channel_binding=require"),
            true,
        ),
        (
            format!("{by_name}?sslmode=verify-full&sslrootcert=authority.crt"),
            true,
        ),
        (
            format!("{by_name}?sslmode=verify-full&sslrootcert=server.crt"),
            true,
        ),
        (
            format!("{by_address}?sslmode=verify-ca&sslrootcert=authority.crt"),
            true,
        ),
    ] {
        let database = cluster.grant(&url);
        let own = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        assert_eq!(
            database.row(own, &[]).await,
            [Boolean(is_encrypted)],
            "{url}"
        );
    }
    for (url, cause) in [
        (format!("{by_name}?sslmode=verify-full"), "sslrootcert=FILE"),
        (format!("{by_name}?sslrootcert=system"), "UnknownIssuer"),
        (
            format!("{by_name}?sslmode=require&sslrootcert=stranger.crt"),
            "UnknownIssuer",
        ),
        (
            format!("{by_address}?sslmode=verify-full&sslrootcert=authority.crt"),
            "not valid for name",
        ),
        (
            by_name.replace(PASSWORD, "hunter3"),
            "password authentication failed",
        ),
    ] {
        let error = cluster
            .grant(&url)
            .observe("SELECT 1", &[])
            .await
            .0
            .expect_err(&url)
            .to_string();
        assert!(
            error.contains(cause) && !error.contains("hunter"),
            "{error}"
        );
    }
}
