//! `builtin:entities` on PostgreSQL, through the real binary.

use serde_json::json;

use super::cluster::{Cluster, PASSWORD};
use crate::entities::{EVERY_TABLE, assert_all_read_back, config, document, ids, keys};
use crate::support::{Project, Rpc, assert_contains, eventually};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_types_and_keys_are_served() {
    let cluster = Cluster::start(
        r#"CREATE TYPE mood AS ENUM ('calm');
        CREATE TABLE "Person" (id uuid PRIMARY KEY);
        CREATE TABLE sample (
            id bigint PRIMARY KEY, owner uuid REFERENCES "Person", price numeric, seen timestamptz,
            facts json, labels text[], ok boolean, raw bytea, feeling mood, score real
        );
        CREATE TABLE reading (at timestamptz, sensor text, PRIMARY KEY (sensor, at)) PARTITION BY LIST (sensor);
        CREATE TABLE reading_rest PARTITION OF reading DEFAULT;
        CREATE TABLE log (line text);
        INSERT INTO "Person" VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11');
        INSERT INTO sample SELECT 1, id, 0.10, '2024-02-29 23:59:59.123456Z',
            '{"n": 12345678901234567890123}', '{a,NULL}', true, '\x00ff', 'calm', 'NaN' FROM "Person";
        INSERT INTO reading VALUES ('2024-01-01', 'a/b'), ('2024-01-02', 'a/b'), ('2024-01-01', '')"#,
    );
    let project = Project::new(&config(&cluster.url("postgres"), EVERY_TABLE));
    let client = project.stdio(&[]);
    assert_eq!(
        ids(&client, "db://schema").await,
        ["Person", "log", "reading", "sample"]
    );
    assert_contains(
        &client.text("db://entity/sample/1").await,
        concat!(
            r#"{"price":"0.10","seen":"2024-02-29T23:59:59.123456+00:00","#,
            r#""facts":{"n": 12345678901234567890123},"labels":["a",null],"ok":true,"#,
            r#""raw":{"base64":"AP8="},"feeling":"calm","score":"NaN"}"#,
        ),
    );
    let sample = document(&client, "db://entity/sample/1").await;
    client
        .read(
            sample["data"]["relationships"]["owner"]["links"]["related"]
                .as_str()
                .unwrap(),
        )
        .await;
    assert_all_read_back(&client, "reading", 3).await;

    assert_eq!(
        ids(
            &client,
            "db://entity/sample?filter=ok:true&filter=feeling:calm"
        )
        .await,
        ["1"]
    );
    let misfit = client
        .read_error("db://entity/sample?filter=feeling:cross")
        .await;
    assert_contains(&misfit.to_string(), "must fit its field: feeling is mood");
    for uri in [
        "Person/1",
        "sample/x",
        "sample/99999999999999999999",
        "reading/a~00,2024-01-01",
    ] {
        let error = client.read_error(&format!("db://entity/{uri}")).await;
        assert_eq!(error["message"], "Resource not found", "{uri}");
    }
    assert_contains(
        &client.read_error("db://entity/log").await.to_string(),
        "types.log.key",
    );
    for (entity_type, typed, id) in [
        ("Person", "a0", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("sample", "1", "1"),
        ("reading", "~,2024", "~,2024-01-01 00:00:00+00"),
    ] {
        let known = json!({ "entity_type": entity_type });
        let template = "db://entity/{entity_type}/{entity_id}";
        let completed = client.complete(template, "entity_id", typed, known).await;
        assert_eq!(completed["values"], json!([id]));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn results_are_cached_until_the_documented_trigger_fires() {
    let cluster = Cluster::start(
        "CREATE TABLE node (id int PRIMARY KEY, title text, author text);
         INSERT INTO node VALUES (1, 'first', 'ada')",
    );
    let settings = format!("{EVERY_TABLE}\nmax_age = 3600");
    let project = Project::new(&config(&cluster.url("postgres"), &settings));
    let server = project.serve().await;
    let (ada, entity) = (server.client_as("ada"), "db://entity/node/1");
    let shows = async |uri, title| ada.text(uri).await.contains(title);
    assert!(shows(entity, "first").await && shows("db://entity/node", "first").await);

    cluster.sql("UPDATE node SET title = 'second'");
    assert!(
        shows(entity, "first").await,
        "nothing has announced the change"
    );

    let manual = include_str!("../../../docs/databases.md");
    cluster.sql(
        manual
            .split("```")
            .find_map(|block| block.strip_prefix("sql"))
            .unwrap(),
    );
    cluster.sql("UPDATE node SET author = 'bob'");
    eventually("the entity changes", async || shows(entity, "second").await).await;
    eventually("the page changes", async || {
        shows("db://entity/node", "second").await
    })
    .await;
    cluster.sql("INSERT INTO node VALUES (2, 'third', 'ada')");
    eventually("the page grows", async || {
        shows("db://entity/node", "third").await
    })
    .await;

    cluster.control("stop");
    assert_eq!(ada.try_text("db://entity/node/2").await, None);
    assert!(!server.logged("cannot connect").await.contains(PASSWORD));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn max_age_does_not_outlast_a_views_answer() {
    let cluster = Cluster::start(
        "CREATE TABLE node (id int PRIMARY KEY);
         CREATE TABLE reader (node int, account text);
         INSERT INTO node VALUES (1)",
    );
    for rule in ["account = :account::text", "account IS NOT NULL"] {
        cluster.sql("INSERT INTO reader VALUES (1, 'ada')");
        let view = format!("id IN (SELECT node FROM reader WHERE {rule})");
        let settings = format!("{EVERY_TABLE}\nmax_age = 3600\ntypes.node.view = '{view}'");
        let project = Project::new(&config(&cluster.url("postgres"), &settings));
        let server = project.serve().await;
        let ada = server.client_as("ada");
        assert_eq!(ids(&ada, "db://entity/node").await, ["1"]);
        ada.read("db://entity/node/1").await;

        cluster.sql("DELETE FROM reader");
        assert!(ids(&ada, "db://entity/node").await.is_empty(), "{rule}");
        let error = ada.read_error("db://entity/node/1").await;
        assert_eq!(error["message"], "Resource not found");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn max_age_does_not_outlast_a_policys_answer() {
    let cluster = Cluster::start(
        "CREATE TABLE node (id int PRIMARY KEY);
         CREATE TABLE shown (node int PRIMARY KEY);
         INSERT INTO node VALUES (1); INSERT INTO shown VALUES (1);
         ALTER TABLE node ENABLE ROW LEVEL SECURITY;
         CREATE POLICY listed ON node USING (id IN (SELECT node FROM shown));
         CREATE ROLE agent LOGIN; GRANT SELECT ON node, shown TO agent",
    );
    cluster.sql(&format!("ALTER ROLE agent PASSWORD '{PASSWORD}'"));
    let settings = format!("{EVERY_TABLE}\nmax_age = 3600");
    let project = Project::new(&config(&cluster.url("agent"), &settings));
    let client = project.stdio(&[]);
    client.read("db://entity/node/1").await;
    cluster.sql("DELETE FROM shown");
    let error = client.read_error("db://entity/node/1").await;
    assert_eq!(error["message"], "Resource not found");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_parent_withholds_the_rows_of_restricted_children() {
    let cluster = Cluster::start(
        r#"CREATE TABLE event (id int PRIMARY KEY, notes text) PARTITION BY LIST (id);
        CREATE TABLE event_open PARTITION OF event FOR VALUES IN (1);
        CREATE TABLE event_staff PARTITION OF event FOR VALUES IN (2);
        CREATE TABLE "Event_Denied" PARTITION OF event FOR VALUES IN (3) PARTITION BY LIST (id);
        CREATE TABLE event_deep PARTITION OF "Event_Denied" DEFAULT;
        CREATE TABLE event_ruled PARTITION OF event FOR VALUES IN (4);
        CREATE TABLE event_masked PARTITION OF event FOR VALUES IN (5);
        CREATE TABLE event_aliased PARTITION OF event FOR VALUES IN (6);
        CREATE SCHEMA archive;
        CREATE TABLE archive.event_old PARTITION OF event FOR VALUES IN (7);
        INSERT INTO event SELECT generate_series(1, 7);

        CREATE TABLE person (id int PRIMARY KEY);
        CREATE TABLE employee (salary int) INHERITS (person);
        CREATE TABLE spy () INHERITS (employee);
        CREATE TABLE patient (id int);
        CREATE TABLE inpatient () INHERITS (person, patient);
        INSERT INTO person VALUES (1);
        INSERT INTO employee VALUES (2);
        INSERT INTO spy VALUES (3);
        INSERT INTO inpatient VALUES (4)"#,
    );
    let settings = format!(
        "{EVERY_TABLE}
        max_age = 3600
        denied_entity_types = ['event_denied', 'alias', 'event_old', 'spy', 'patient']
        types.event_open = {{}}
        types.event_staff.roles = ['staff']
        types.event_ruled.view = 'notes IS NOT NULL'
        types.event_masked.hidden = ['notes']
        types.alias.table = 'event_aliased'
        types.employee = {{ key = ['id'], hidden = ['salary'] }}"
    );
    let project = Project::new(&config(&cluster.url("postgres"), &settings));
    let server = project.serve().await;
    for (account, name, visible) in [
        ("ada", "event", &["1", "2"][..]),
        ("eve", "event", &["1"]),
        ("eve", "person", &["1", "2"]),
        ("eve", "employee", &["2"]),
    ] {
        let client = server.client_as(account);
        let pages = format!("db://entity/{name}?limit=1");
        assert_eq!(ids(&client, &pages).await, visible, "{name} as {account}");
        let complete = async |typed| {
            let template = "db://entity/{entity_type}/{entity_id}";
            let known = json!({ "entity_type": name });
            client.complete(template, "entity_id", typed, known).await["values"].take()
        };
        assert_eq!(complete("").await, json!(visible));
        for id in ["1", "2", "3", "4", "5", "6", "7"] {
            let uri = format!("db://entity/{name}/{id}");
            if visible.contains(&id) {
                client.read(&uri).await;
            } else {
                let error = client.read_error(&uri).await;
                assert_eq!(error["message"], "Resource not found", "{uri}");
                assert_eq!(complete(id).await, json!([]));
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_child_cannot_drop_its_parents_rules_unsaid() {
    let cluster = Cluster::start(
        "CREATE TABLE event (id int PRIMARY KEY, notes text) PARTITION BY LIST (id);
         CREATE TABLE middle PARTITION OF event DEFAULT PARTITION BY LIST (id);
         CREATE TABLE leaf PARTITION OF middle DEFAULT;
         INSERT INTO event VALUES (1)",
    );
    let project = |settings: &str| {
        let settings = format!("{EVERY_TABLE}\n{settings}");
        Project::new(&config(&cluster.url("postgres"), &settings))
    };
    for (setting, strict, open) in [
        ("roles", "['staff']", "[]"),
        ("view", "'id > 1'", "'true'"),
        ("hidden", "['notes']", "[]"),
    ] {
        let parent = format!("types.event.{setting} = {strict}");
        let silent = project(&format!("{parent}\ntypes.leaf = {{}}"));
        assert_contains(
            &silent.run(&["check"]).failure(1),
            &format!("types.leaf.{setting}"),
        );
        let explicit = project(&format!("{parent}\ntypes.leaf.{setting} = {open}"));
        assert_eq!(ids(&explicit.stdio(&[]), "db://entity/leaf").await, ["1"]);
    }

    let alike = project("types.event.view = 'id > 0'\ntypes.leaf.view = 'id > 0'");
    assert_eq!(ids(&alike.stdio(&[]), "db://entity/event").await, ["1"]);
    let child_alone = project("denied_entity_types = ['event']\ntypes.middle = {}");
    assert_eq!(
        ids(&child_alone.stdio(&[]), "db://entity/middle").await,
        ["1"]
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn no_postgres_value_is_lost() {
    let (script, settings, types) = keys::tables(&[
        (
            "text",
            &["NULL", "''", "'null'", "'~null'", "'a,b/c'", "'é'", "'1'"],
        ),
        ("bigint", &["NULL", "-1", "0", "9007199254740993"]),
        (
            "numeric",
            &["'NaN'", "0.10", "12345678901234567890.5", "-3"],
        ),
        (
            "float8",
            &[
                "'NaN'",
                "'-Infinity'",
                "1e300",
                "0.30000000000000004",
                "4611686018427387904",
            ],
        ),
        ("real", &["NULL", "0.1", "3e38", "'Infinity'"]),
        ("boolean", &["NULL", "true", "false"]),
        ("bytea", &["NULL", "''", r"'\x00ff'", "'123'"]),
        (
            "timestamptz",
            &[
                "'infinity'",
                "'2024-02-29 23:59:59.123456+05'",
                "'0044-03-15 BC'",
            ],
        ),
        ("interval", &["'1 mon -2 days'", "'0.5 s'", "NULL"]),
        ("inet", &["'192.0.2.0/24'", "'2001:db8::1'", "NULL"]),
        ("char(3)", &["'a'", "'abc'", "''"]),
    ]);
    let cluster = Cluster::start(&script);
    let project = Project::new(&config(&cluster.url("postgres"), &settings));
    let client = project.stdio(&[]);
    for (name, count) in types {
        keys::assert_nothing_is_lost(&client, &name, count).await;
    }
}
