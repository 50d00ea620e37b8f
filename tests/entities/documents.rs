//! What rows look like as JSON:API, whatever their keys, names and values.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rusqlite::types::Value as Sql;
use serde_json::json;

use super::{EVERY_TABLE, assert_all_read_back, document, ids, site, write};
use crate::support::{Rpc, assert_contains, property_config};

const MUSIC: &str = "
    CREATE TABLE artist (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
    CREATE TABLE album (id INTEGER PRIMARY KEY, slug TEXT, artist INT REFERENCES ARTIST, cover BLOB);
    CREATE TABLE track (album INT REFERENCES album (id), number INT, PRIMARY KEY (album, number));
    CREATE TABLE play (n INT, a INT, FOREIGN KEY (n, a) REFERENCES track (number, album));
    INSERT INTO artist VALUES (1, 'Nina');
    INSERT INTO album VALUES (5, 'été 65', 1, x'00ff'), (6, NULL, NULL, NULL);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30)
        INSERT INTO track SELECT album.id, i FROM album, n;
    INSERT INTO play VALUES (2, 5)";

#[tokio::test]
async fn an_entity_links_to_those_that_it_references() {
    let project = site(
        MUSIC,
        "scheme = 'drupal'
         [types.album]
         canonical_url = 'https://example.com/{id}/{slug}'
         [types.artist]
         canonical_url = 'https://example.com/artist/{id}'
         [types.track]",
    );
    let client = project.stdio(&[]);
    assert_eq!(
        document(&client, "drupal://entity/album/5").await,
        json!({
            "jsonapi": { "version": "1.1" },
            "links": { "self": "drupal://entity/album/5" },
            "data": {
                "type": "album",
                "id": "5",
                "attributes": { "slug": "été 65", "cover": { "base64": "AP8=" } },
                "relationships": { "artist": {
                    "links": { "related": "drupal://entity/artist/1" },
                    "data": { "type": "artist", "id": "1" },
                } },
                "links": { "self": "drupal://entity/album/5" },
                "meta": { "canonical_url": "https://example.com/5/%C3%A9t%C3%A9%2065" },
            },
        })
    );
    let artist = document(&client, "drupal://entity/artist/1").await;
    assert_eq!(artist["data"]["attributes"]["name"], "Nina");
    let bare = document(&client, "drupal://entity/album/6").await;
    assert_eq!(
        bare["data"]["relationships"],
        json!({ "artist": { "data": null } })
    );
    assert_eq!(ids(&client, "drupal://schema").await, ["album", "artist"]);
    assert_eq!(
        client.try_text("drupal://entity/track/5,1").await,
        None,
        "it has no canonical URL"
    );

    for (uri, tag) in [
        ("drupal://entity/album/05", "album:5"),
        ("drupal://entity/album", "album_list"),
    ] {
        assert_contains(&project.run(&["read", uri, "--explain"]).failure(0), tag);
    }
}

#[tokio::test]
async fn agents_can_find_their_way() {
    let project = site(MUSIC, EVERY_TABLE);
    let client = project.stdio(&[]);
    assert_eq!(
        document(&client, "db://schema").await["data"][0]["attributes"],
        json!({
            "entity": "db://entity/album/{id}",
            "collection": "db://entity/album",
            "key": ["id"],
            "fields": { "slug": "TEXT", "artist": "INT", "cover": "BLOB" },
            "references": { "artist": "artist" },
        })
    );
    let play = document(&client, "db://entity/play/1").await;
    assert_eq!(
        play["data"]["relationships"]["track"]["links"]["related"],
        "db://entity/track/5,2"
    );

    let sixth: Vec<_> = (1..=30).map(|number| format!("6,{number}")).collect();
    assert_eq!(
        ids(&client, "db://entity/track?filter=album:6").await,
        sixth
    );
    assert_eq!(
        ids(&client, "db://entity/track?filter=album:6&filter=number:7").await,
        ["6,7"]
    );
    assert_eq!(
        ids(&client, "db://entity/album?filter=slug:été 65").await,
        ["5"]
    );
    assert!(
        ids(&client, "db://entity/album?filter=slug:' OR ''='")
            .await
            .is_empty()
    );
    for (query, cause) in [
        ("limit=0", "from 1 to 200"),
        ("limit=many", "`limit`"),
        ("after=1", "`after`"),
        ("filter=album", "FIELD:VALUE"),
        ("filter=colour:red", "only by album, number"),
    ] {
        let error = client
            .read_error(&format!("db://entity/track?{query}"))
            .await;
        assert_eq!(error["code"], -32602);
        assert_contains(error["message"].as_str().unwrap(), cause);
    }

    let template = "db://entity/{entity_type}/{entity_id}";
    let completed = client
        .complete(
            template,
            "entity_id",
            "6,3",
            json!({ "entity_type": "track" }),
        )
        .await;
    assert_eq!(completed["values"], json!(["6,3", "6,30"]));
    let completed = client
        .complete(template, "entity_type", "a", json!({}))
        .await;
    assert_eq!(completed["values"], json!(["album", "artist"]));
}

#[tokio::test]
async fn ids_of_every_length_and_type_complete_in_order() {
    let project = site(
        "CREATE TABLE item (id INTEGER PRIMARY KEY);
         WITH RECURSIVE n(i) AS (SELECT -20 UNION ALL SELECT i + 1 FROM n WHERE i < 2500)
             INSERT INTO item SELECT i FROM n;
         INSERT INTO item VALUES (9223372036854775807);
         CREATE TABLE fraction (id INT PRIMARY KEY);
         INSERT INTO fraction VALUES (1), (1.5), (2), (12);
         CREATE TABLE mixed (id INT PRIMARY KEY);
         INSERT INTO mixed VALUES (1), (12), ('1st');",
        EVERY_TABLE,
    );
    let client = project.stdio(&[]);
    let complete = async |entity_type: &str, typed: &str| {
        let known = json!({ "entity_type": entity_type });
        let template = "db://entity/{entity_type}/{entity_id}";
        client.complete(template, "entity_id", typed, known).await
    };
    for typed in ["", "0", "1", "25", "251", "2501", "92", "-1", "01", "+1"] {
        let all = (-20..=2500).chain([i64::MAX]).map(|id| id.to_string());
        let expected: Vec<_> = all.filter(|id| id.starts_with(typed)).collect();
        let completed = complete("item", typed).await;
        let first: Vec<_> = expected.iter().take(100).collect();
        assert_eq!(completed["values"], json!(first), "{typed}");
        assert_eq!(completed["hasMore"], expected.len() > 100, "{typed}");
    }
    assert_eq!(
        complete("fraction", "1").await["values"],
        json!(["1", "1.5", "12"])
    );
    assert_eq!(
        complete("mixed", "1").await["values"],
        json!(["1", "12", "1st"])
    );
}

#[tokio::test]
async fn odd_names_and_values_make_valid_documents() {
    let project = site(
        r#"CREATE TABLE "Order ""Details""" (
               "key" INTEGER PRIMARY KEY, id, type, "unit price", unit_price, "a""; --", "größe", "?",
               twice AS (type * 2)
           );
           INSERT INTO "Order ""Details"""
               VALUES (9223372036854775807, NULL, 4, 9007199254740991, -9007199254740993, 9e999, 0.1, '')"#,
        EVERY_TABLE,
    );
    let entity = document(
        &project.stdio(&[]),
        "db://entity/Order__Details/9223372036854775807",
    )
    .await;
    assert_eq!(
        entity["data"]["attributes"],
        json!({
            "key": "9223372036854775807",
            "Order__Details_id": null,
            "Order__Details_type": 4,
            "unit_price_2": 9007199254740991_i64,
            "unit_price": "-9007199254740993",
            "a": "Infinity",
            "größe": 0.1,
            "unnamed": "",
            "twice": 8,
        })
    );
}

#[tokio::test]
async fn every_key_has_an_id_that_reads_back() {
    let project = site(
        "CREATE TABLE word (key TEXT PRIMARY KEY);
         CREATE TABLE untyped (a, b, PRIMARY KEY (a, b));
         CREATE TABLE keyless (rowid TEXT);
         INSERT INTO word VALUES (''), ('.'), ('..'), ('~'), ('~x00'), ('a/b'), ('%2F'), (NULL);
         INSERT INTO keyless VALUES ('same'), ('same')",
        EVERY_TABLE,
    );
    let part = prop_oneof![
        "[~,%/?#.x01 é\\x00&=+{-]{0,4}".prop_map(Sql::Text),
        "-?[0-2](\\.5)?".prop_map(Sql::Text),
        (-2_i64..3).prop_map(Sql::Integer),
        (-2..3).prop_map(|whole| Sql::Real(f64::from(whole) + 0.5)),
        prop::collection::vec(any::<u8>(), 0..3).prop_map(Sql::Blob),
    ];
    let keys = prop::collection::vec((part.clone(), part), 60);
    let keys = keys
        .new_tree(&mut TestRunner::new(property_config(1)))
        .unwrap()
        .current();
    let writer = write(&project, "");
    let insert = |key| {
        writer
            .execute("INSERT OR IGNORE INTO untyped VALUES ($1, $2)", key)
            .unwrap()
    };
    let count = keys.into_iter().map(insert).sum();

    let client = project.stdio(&[]);
    for (entity_type, count) in [("word", 8), ("keyless", 2), ("untyped", count)] {
        assert_all_read_back(&client, entity_type, count).await;
    }
}

#[tokio::test]
async fn a_view_is_served_by_the_key_that_it_is_given() {
    let project = site(
        &format!(
            "{MUSIC}; CREATE VIEW length AS SELECT album, count(*) AS tracks FROM track GROUP BY 1"
        ),
        "require_canonical_url = false
         [types.length]
         key = ['album']
         [types.track]
         key = ['number']",
    );
    let client = project.stdio(&[]);
    assert_all_read_back(&client, "length", 2).await;
    let error = client.read_error("db://entity/track/1").await;
    assert_contains(&error.to_string(), "several rows of track have the same id");
}
