//! Mistakes show when the plugin loads, with their remedies.

use super::{EVERY_TABLE, site};
use crate::support::{Rpc, assert_contains};

const SCHEMA: &str = "
    CREATE TABLE node (id INTEGER PRIMARY KEY, notes TEXT);
    CREATE VIEW latest AS SELECT * FROM node;
    INSERT INTO node VALUES (1, ''), (2, ''), (3, '')";

#[test]
fn a_bad_configuration_is_named() {
    for (settings, cause) in [
        ("database = 'other'", "`allow.databases` has no `other`"),
        ("types.nodes = {}", "no table or view \"nodes\""),
        (
            "denied_entity_types = ['nodes']",
            "has \"nodes\", which is no",
        ),
        ("types.node.hidden = ['ntoes']", "types.node.hidden"),
        ("types.node.hidden = ['id']", "every id would show"),
        ("types.node.hiden = []", "unknown field `hiden`"),
        (
            "types.node.view = 'publishd = 1'",
            "no such column: publishd",
        ),
        (
            "types.node = { hidden = ['notes'], canonical_url = '/{notes}' }",
            "types.node.canonical_url",
        ),
        ("types.latest = {}", "`types.latest.key`"),
        ("types.'a b'.table = 'node'", "name the type with letters"),
    ] {
        let project = site(SCHEMA, &format!("{EVERY_TABLE}\n{settings}"));
        assert_contains(&project.run(&["check"]).failure(1), cause);
    }
    assert_contains(
        &site(SCHEMA, "").run(&["check"]).failure(1),
        "require_canonical_url = false",
    );
}

#[test]
fn a_component_that_imports_sql_needs_a_grant() {
    let project = site(SCHEMA, EVERY_TABLE);
    project.run(&["check"]).success();
    let config = project.read("plugins.toml");
    project.write(
        "plugins.toml",
        config.replace("allow.databases", "# allow.databases"),
    );
    assert_contains(&project.run(&["check"]).failure(1), "allow.databases = {");
}

#[test]
fn queries_keep_to_the_plugins_limits() {
    let endless = "types.node.view = \
        '(WITH RECURSIVE n(i) AS (SELECT id UNION ALL SELECT i FROM n) SELECT count(*) FROM n)'";
    for (settings, limit, setting) in [
        ("", "sql_rows = 2", "limits.sql_rows"),
        ("", "sql_bytes = '100 B'", "limits.sql_bytes"),
        (endless, "timeout = '2s'", "limits.timeout"),
    ] {
        let project = site(
            SCHEMA,
            &format!("{EVERY_TABLE}\n{settings}\n[plugins.site.limits]\n{limit}"),
        );
        assert_contains(
            &project.run(&["read", "db://entity/node"]).failure(1),
            setting,
        );
    }
}

#[tokio::test]
async fn renaming_a_restricted_table_does_not_open_it() {
    for rule in [
        "types.node.roles = ['staff']",
        "denied_entity_types = ['node']",
    ] {
        let project = site(SCHEMA, &format!("{EVERY_TABLE}\n{rule}"));
        let client = project.stdio(&[]);
        client.read("db://schema").await;
        let writer = rusqlite::Connection::open(project.path("site.db")).unwrap();
        (writer.execute_batch("ALTER TABLE node RENAME TO renamed")).unwrap();
        assert_eq!(client.try_text("db://entity/renamed/1").await, None);
        assert_eq!(client.try_text("db://schema").await, None);
    }
}
