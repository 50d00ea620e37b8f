//! `sql = true` on PostgreSQL.

use purvey::internals::Dialect;
use serde_json::json;

use super::cluster::Cluster;
use crate::entities::{
    EVERY_TABLE, answer, config, differential, document, ids, pages, query, rows,
};
use crate::support::{Project, assert_contains};

const SHOP: &str = r#"
    CREATE TYPE tier AS ENUM ('free', 'gold');
    CREATE TYPE classified AS ENUM ('hush');
    CREATE TABLE customer (
        id int PRIMARY KEY, name text, owner text, tier tier, tags text[], facts json,
        joined timestamptz, password text
    );
    COMMENT ON TABLE customer IS 'People who buy.';
    COMMENT ON COLUMN customer.name IS 'First name only.';
    COMMENT ON COLUMN customer.password IS 'Hashed.';
    CREATE TABLE sale (id int, customer_id int, total numeric) PARTITION BY RANGE (id);
    CREATE TABLE sale_old PARTITION OF sale FOR VALUES FROM (0) TO (3);
    CREATE TABLE sale_new PARTITION OF sale FOR VALUES FROM (3) TO (5);
    CREATE TABLE sale_sealed PARTITION OF sale DEFAULT;
    ALTER TABLE sale_old ADD FOREIGN KEY (customer_id) REFERENCES customer;
    INSERT INTO customer VALUES
        (1, 'Ann', 'ada', 'gold', '{a,b}', '{"n": 1}', '2024-02-29 12:00Z', 'x'),
        (2, 'Ben', 'bob', 'free', '{}', '{}', '2024-03-01 12:00Z', 'y');
    INSERT INTO sale VALUES (1, 1, 2.50), (2, 2, 8), (3, 1, 4), (9, 1, 100);

    CREATE FUNCTION everyone() RETURNS SETOF customer STABLE LANGUAGE sql AS 'SELECT * FROM customer';
    CREATE FUNCTION headcount() RETURNS bigint STABLE LANGUAGE sql AS 'SELECT count(*) FROM customer';
    CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
    CREATE VIEW revenue AS SELECT tier, sum(total) FROM sale JOIN customer c ON c.id = customer_id
        WHERE tier <> 'free' OR name LIKE ANY (ARRAY['B%']) GROUP BY tier;
    CREATE VIEW counted AS SELECT headcount();
    CREATE VIEW newest AS SELECT * FROM sale_new;
    CREATE MATERIALIZED VIEW frozen AS SELECT name FROM customer;
    CREATE EXTENSION pg_stat_statements;
    CREATE SCHEMA archive;
    CREATE TABLE archive."Order" (id int PRIMARY KEY, password text);
    CREATE VIEW archive.people AS SELECT name FROM customer;
    CREATE SCHEMA private;
    CREATE TABLE private.diary (id int);
    INSERT INTO archive."Order" VALUES (7, 'x')"#;

const RULES: &str = "require_canonical_url = false
    sql = true
    only = ['*', 'archive.*']
    hidden = ['password']
    denied_entity_types = ['sale_sealed']
    functions = ['twice', 'everyone']
    types.customer.view = 'owner = :account'
    types.sale.follows = ['customer_id']
    [queries.since]
    sql = 'SELECT name FROM customer WHERE joined > :day AND tier = :tier'
    parameters = { day = {}, tier = { choices = ['free', 'gold'] } }";

fn shop() -> (Cluster, Project) {
    let cluster = Cluster::start(SHOP);
    let project = Project::new(&config(&cluster.url("postgres"), RULES));
    (cluster, project)
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_cannot_be_told_from_a_copy_of_what_is_visible() {
    let cluster = Cluster::start("SELECT 1");
    let create = |name: &str, script: &str| {
        cluster.sql(&format!(
            "CREATE SCHEMA {name}; SET search_path = {name}; {script}"
        ));
        format!("{}?options=-csearch_path%3D{name}", cluster.url("postgres"))
    };
    differential::compare(Dialect::Postgres, create).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn ordinary_sql_means_what_it_does_to_postgres() {
    let (_cluster, project) = shop();
    let client = project.stdio(&["--as", "ada"]);
    for (sql, expected) in [
        (
            "SELECT * FROM customer",
            json!([[1, "Ann", "ada", "gold", ["a", "b"], { "n": 1 }, "2024-02-29T12:00:00+00:00"]]),
        ),
        (
            "SELECT name, sum(total) FROM customer c JOIN sale ON customer_id = c.id GROUP BY c.id",
            json!([["Ann", "6.50"]]),
        ),
        (
            "SELECT to_jsonb(c) ? 'password', to_jsonb(c) ->> 'name' FROM public.customer c",
            json!([[false, "Ann"]]),
        ),
        (
            r"SELECT 'a''''b', 'x\''--', E'\\\n', $$setval(1) -- '$$, 'pg_stats'",
            json!([["a''b", "x\\'--", "\\\n", "setval(1) -- '", "pg_stats"]]),
        ),
        (
            "SELECT tags[1], c.tags[2:], 'a' = ANY (tags), tier > 'free'::tier FROM customer c",
            json!([["a", ["b"], true, true]]),
        ),
        (
            "SELECT t, t.ordinality FROM customer, unnest(tags) WITH ORDINALITY t",
            json!([["a", 1], ["b", 2]]),
        ),
        (
            "SELECT e.key FROM customer, LATERAL json_each(facts) e",
            json!([["n"]]),
        ),
        (
            "SELECT joined::date + INTERVAL '1' DAY, extract(year FROM joined AT TIME ZONE 'UTC')::int FROM customer WHERE joined >= DATE '2024-01-01'",
            json!([["2024-03-01T00:00:00", 2024]]),
        ),
        (
            "SELECT -2 ^ 2, trim(LEADING 'a' FROM 'aba'), substring('abc' FROM 2), position('c' IN 'abc'), twice(2)",
            json!([[4.0, "ba", "bc", 3, 4]]),
        ),
        (
            "SELECT id, count(*) FROM sale GROUP BY ROLLUP (id) ORDER BY 1 NULLS FIRST FETCH FIRST 2 ROWS ONLY",
            json!([[null, 2], [1, 1]]),
        ),
        (
            "SELECT DISTINCT ON (customer_id) id FROM sale ORDER BY customer_id, id DESC",
            json!([[3]]),
        ),
        (
            "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id), ARRAY(SELECT generate_series(1, 2)) FROM sale",
            json!([[2.0, [1, 2]]]),
        ),
        (
            "WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT n.i + 1 FROM n WHERE i < 3) SELECT max(n.i) FROM n",
            json!([[3]]),
        ),
        (
            "WITH sale AS (SELECT id * 10 AS id FROM sale) SELECT min(id) FROM sale",
            json!([[10]]),
        ),
        ("SELECT * FROM revenue", json!([["gold", "6.50"]])),
        (
            "SELECT * FROM archive.people, archive.\"Order\"",
            json!([["Ann", 7]]),
        ),
    ] {
        assert_eq!(rows(&client, sql).await, expected, "{sql}");
    }

    let since =
        async |day| answer(&client, "site_since", json!({ "day": day, "tier": "gold" })).await;
    assert_eq!(since("2024-01-01").await.unwrap()["rows"], json!([["Ann"]]));
    assert_contains(
        &since("soon").await.unwrap_err(),
        "invalid input syntax for type timestamp",
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn no_form_reads_around_the_rules_on_postgres() {
    let (_cluster, project) = shop();
    let server = project.serve().await;
    let client = server.client_as("ada");
    let tables = [
        "sale_old",
        "sale_sealed",
        "newest",
        "counted",
        "frozen",
        "private.diary",
        "pg_class",
        "information_schema.columns",
        "pg_stat_statements",
        "archive.order",
    ];
    for table in tables {
        let error = query(&client, &format!("SELECT * FROM {table}")).await;
        assert_contains(&error.expect_err(table), "there is no table");
    }
    for (sql, refusal) in [
        ("SELECT password FROM customer", "no column \"password\""),
        ("SELECT ctid, xmin FROM customer", "no column \"ctid\""),
        (
            "SELECT c.pg_column_size FROM customer c",
            "no column c.pg_column_size",
        ),
        (
            "SELECT g.pg_get_viewdef FROM generate_series(1, 2) g, (SELECT 1 AS pg_get_viewdef) x",
            "no column",
        ),
        ("SELECT ('revenue'::text).pg_get_viewdef", "take a field"),
        ("SELECT headcount()", "not allowed"),
        ("SELECT current_user", "not allowed"),
        ("SELECT 'private.diary'::regclass", "not allowed"),
        ("SELECT to_json(NULL::customer)", "not allowed"),
        ("SELECT enum_range(NULL::classified)", "not allowed"),
        ("SELECT * FROM ONLY customer", "not allowed"),
        (
            "SELECT * FROM customer TABLESAMPLE SYSTEM (100)",
            "not allowed",
        ),
        ("SELECT * FROM customer FOR UPDATE", "not allowed"),
        ("SELECT 1 OPERATOR(pg_catalog.+) 1", "not allowed"),
    ] {
        assert_contains(&query(&client, sql).await.expect_err(sql), refusal);
    }

    // The server replaces this function by its query, whose table the rewriter never saw.
    let missed = query(&client, "SELECT name FROM everyone()").await;
    assert_contains(&missed.unwrap_err(), "Error while reading");
    server.logged("would read customer without the rules").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_schema_has_comments_enum_values_and_other_schemas() {
    let (_cluster, project) = shop();
    let client = project.stdio(&["--as", "ada"]);
    assert_eq!(
        ids(&client, "db://schema").await,
        [
            "archive_Order",
            "archive_people",
            "customer",
            "revenue",
            "sale"
        ]
    );
    let schema = document(&client, "db://schema/customer,archive.order").await;
    let [order, customer] = [0, 1].map(|at| &schema["data"][at]["attributes"]);
    assert_eq!(order["sql_table"], "archive.\"Order\"");
    assert_eq!(customer["description"], "People who buy.");
    assert_eq!(customer["comments"], json!({ "name": "First name only." }));
    assert_eq!(customer["values"], json!({ "tier": ["free", "gold"] }));
    assert_eq!(ids(&client, "db://entity/archive_Order").await, ["7"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn sorted_pages_have_each_entity_once_on_postgres() {
    let cluster = Cluster::start(pages::BOOKS);
    let project = Project::new(&config(&cluster.url("postgres"), EVERY_TABLE));
    pages::assert_sorted_pages(&project.stdio(&[])).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn max_age_keeps_only_answers_whose_changes_have_tags() {
    let cluster = Cluster::start(
        "CREATE TABLE open (id int PRIMARY KEY); CREATE TABLE ruled (id int PRIMARY KEY);
         CREATE VIEW seen AS SELECT * FROM open",
    );
    let settings =
        format!("{EVERY_TABLE}\nsql = true\nmax_age = 3600\ntypes.ruled.view = 'id > 0'");
    let project = Project::new(&config(&cluster.url("postgres"), &settings));
    let server = project.serve().await;
    let client = server.client();
    let count =
        async |table| rows(&client, &format!("SELECT count(*) FROM {table}")).await[0][0].take();
    for table in ["open", "ruled", "seen"] {
        assert_eq!(count(table).await, 0);
    }
    cluster.sql("INSERT INTO open VALUES (1); INSERT INTO ruled VALUES (1)");
    for (table, expected) in [("open", 0), ("ruled", 1), ("seen", 1)] {
        assert_eq!(count(table).await, expected, "{table}");
    }
    cluster.sql("NOTIFY purvey, 'open_list'");
    crate::support::eventually("the count changes", async || count("open").await == 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn names_and_keys_mean_what_they_do_to_postgres() {
    let cluster = Cluster::start(
        "CREATE TABLE a AS SELECT 1 AS id, 1 AS x, 0 AS b; CREATE TABLE b AS SELECT 1 AS id, 2 AS y;
         CREATE TABLE c AS SELECT 1 AS id, 2 AS x;
         CREATE SCHEMA other; CREATE TABLE other.c AS SELECT 7 AS id;
         CREATE TABLE parent (id int PRIMARY KEY, n int); CREATE TABLE child () INHERITS (parent);
         INSERT INTO parent VALUES (1, 10); INSERT INTO child VALUES (1, 20)",
    );
    let settings = format!("{EVERY_TABLE}\nsql = true\nonly = ['*.*']\ntypes.b.view = 'y > 0'");
    let project = Project::new(&config(&cluster.url("postgres"), &settings));
    let client = project.stdio(&[]);
    for (sql, expected) in [
        (
            "SELECT id, sum(n) FROM parent GROUP BY id",
            json!([[1, 30]]),
        ),
        (
            "SELECT count(*) FROM a, b JOIN c ON x = y WHERE a.id = 1",
            json!([[1]]),
        ),
        (
            "SELECT (SELECT public.c.id FROM other.c) FROM public.c",
            json!([[1]]),
        ),
        (
            "SELECT top.j FROM a, (SELECT to_jsonb(b) j FROM b) top",
            json!([[{ "id": 1, "y": 2 }]]),
        ),
        (
            "SELECT s.u FROM (SELECT u FROM unnest(ARRAY[3]) u) s",
            json!([[3]]),
        ),
        (
            "SELECT to_tsvector('cats') @@ q FROM to_tsquery('cats') q",
            json!([[true]]),
        ),
    ] {
        assert_eq!(rows(&client, sql).await, expected, "{sql}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn no_view_gets_around_a_rule() {
    let cluster = Cluster::start(
        "CREATE TABLE staff (id int PRIMARY KEY, name text, listed bool);
         INSERT INTO staff VALUES (1, '1', true), (2, 'classified', false);
         CREATE VIEW directory AS SELECT id, name FROM staff WHERE id IN (SELECT id FROM staff WHERE listed);
         CREATE EXTENSION tablefunc;
         CREATE VIEW crossed AS SELECT * FROM crosstab('SELECT name, 1, id FROM staff') t (name text, id int);
         CREATE VIEW words AS SELECT word FROM ts_stat('SELECT to_tsvector(name) FROM staff');
         CREATE VIEW tables AS SELECT relname FROM pg_class;
         CREATE TABLE whole (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF whole DEFAULT;
         CREATE VIEW of_whole AS TABLE whole; CREATE VIEW of_part AS TABLE part",
    );
    let project = |settings: &str| {
        let settings =
            format!("{EVERY_TABLE}\nsql = true\ndenied_entity_types = ['staff']\n{settings}");
        Project::new(&config(&cluster.url("postgres"), &settings))
    };
    let served = project("types.directory.key = ['id']");
    let client = served.stdio(&[]);
    assert_eq!(
        ids(&client, "db://schema").await,
        ["directory", "of_whole", "whole"]
    );
    let probe = "SELECT * FROM directory WHERE id = 2 AND name::int = 1";
    assert_eq!(rows(&client, probe).await, json!([]));

    let keyed = project("types.whole.view = 'id = 1'\ntypes.crossed.key = ['name']");
    assert_contains(
        &keyed.run(&["check"]).failure(1),
        "may read tables without their rules",
    );
    for (ruled, view) in [("whole", "of_part"), ("part", "of_whole")] {
        let settings = format!("types.{ruled}.view = 'id = 1'\ntypes.{view}.key = ['id']");
        assert_contains(
            &project(&settings).run(&["check"]).failure(1),
            &format!("it shows rows of {ruled}"),
        );
    }
}
