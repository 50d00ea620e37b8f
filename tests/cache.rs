//! What is stored, for how long and for whom, with a provider that declares nothing.

use std::collections::HashSet;

use futures::future::join_all;
use serde_json::json;

use crate::support::{Project, Rpc, accounts, assert_contains, call_id, eventually, fixture, text};

fn project(extra: &str) -> Project {
    Project::new(&format!(
        "auth.anonymous = true\n{}{}",
        accounts(),
        fixture("test", extra)
    ))
}

#[tokio::test]
async fn what_is_stored_follows_what_the_call_read() {
    let project = project("");
    let server = project.serve().await;
    let client = server.client();
    for (uri, is_stored) in [
        ("test://say/a", true),
        ("test://say/a?max_age=0", false),
        ("test://say/a?max_age=600", true),
        ("test://random/8", true),
        ("test://file/missing", true),
        ("test://clock", false),
        ("test://clock?max_age=600", true),
        ("test://id-after-many-questions?max_age=600", false),
    ] {
        assert_eq!(client.is_cached(uri).await, is_stored, "{uri}");
    }
    assert_eq!(
        call_id(&client.read("TEST://say/%61").await),
        call_id(&client.read("test://say/a").await)
    );
}

#[tokio::test]
async fn a_result_is_shared_among_exactly_the_callers_who_answer_alike() {
    let project = project("");
    let server = project.serve().await;
    let clients = [
        server.client_as("ada"),
        server.client_as("bob"),
        server.client_as("eve"),
        server.client(),
    ];
    for (uri, texts, calls) in [
        ("test://say/a", ["a", "a", "a", "a"], 1),
        ("test://role/staff", ["true", "true", "false", "false"], 2),
        ("test://id-if-staff", ["ada", "bob", "guest", "guest"], 3),
        (
            "test://id?max_age=600&scope=public",
            ["ada", "bob", "eve", "anonymous"],
            4,
        ),
    ] {
        let mut seen = HashSet::new();
        for (client, expected) in clients.iter().zip(texts).cycle().take(8) {
            let result = client.read(uri).await;
            assert_eq!(text(&result), expected, "{uri}");
            seen.insert(call_id(&result).to_owned());
        }
        assert_eq!(seen.len(), calls, "{uri}");
    }
}

#[tokio::test]
async fn a_warm_instance_that_remembers_its_caller_serves_nobody_else() {
    let project = project("");
    let server = project.serve().await;
    for _ in 0..3 {
        for (name, is_staff) in [("ada", true), ("eve", false), ("bob", true)] {
            let client = server.client_as(name);
            assert_eq!(
                client.try_text("test://say/staff-only").await.is_some(),
                is_staff,
                "{name}"
            );
            assert_eq!(
                client.try_text("test://say/owned-by-ada").await.is_some(),
                name == "ada",
                "{name}"
            );
        }
    }
}

#[tokio::test]
async fn a_warm_instance_that_remembers_the_time_is_not_used_again() {
    let project = project("");
    let server = project.serve().await;
    let client = server.client();
    client.read("test://say/loaded").await;
    let soon = std::time::SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap()
        .as_millis()
        + 2000;
    let uri = format!("test://say/a?until={soon}");
    assert_eq!(client.text(&uri).await, "a");
    eventually("access ends", async || {
        client.try_text(&uri).await.is_none()
    })
    .await;
}

#[tokio::test]
async fn a_trap_in_a_warm_instance_is_tried_again_in_a_new_one() {
    let project = project("");
    let client = project.stdio(&[]);
    for _ in 0..4 {
        assert_eq!(client.text("test://say/check-once").await, "check-once");
    }
}

#[tokio::test]
async fn each_uri_among_the_contents_is_checked_on_hits_too() {
    let project = Project::new(&[accounts(), fixture("test", ""), fixture("other", "")].concat());
    let server = project.serve().await;
    let uri = "test://several?with=test://say/open&with=test://say/staff-only&with=other://say/spoofed&with=part:staff-only";
    let read = async |name| {
        let result = server.client_as(name).read(uri).await;
        let uris: Vec<_> = result["contents"]
            .as_array()
            .unwrap()
            .iter()
            .map(|content| content["uri"].clone())
            .collect();
        (json!(uris), call_id(&result).to_owned())
    };
    let (for_ada, call) = read("ada").await;
    assert_eq!(
        for_ada,
        json!([
            "test://say/open",
            "test://say/staff-only",
            "part:staff-only"
        ])
    );
    assert_eq!(read("eve").await, (json!(["test://say/open"]), call));
}

#[tokio::test]
async fn concurrent_misses_share_a_call_only_where_the_cache_would() {
    let project = project("");
    let server = project.serve().await;
    let burst = async |uri: &str| {
        let names = ["ada", "bob", "eve"].into_iter().cycle().take(12);
        let results =
            join_all(names.map(async |name| (name, server.client_as(name).read(uri).await))).await;
        (
            results
                .iter()
                .map(|(_, result)| call_id(result))
                .collect::<HashSet<_>>()
                .len(),
            results,
        )
    };
    assert_eq!(burst("test://say/a?then_sleep=300").await.0, 1);
    assert_eq!(burst("test://say/a?then_sleep=300&max_age=0").await.0, 12);

    let (calls, results) = burst("test://id?then_sleep=300").await;
    assert_eq!(calls, 3);
    results
        .iter()
        .for_each(|(name, result)| assert_eq!(text(result), *name));
}

#[tokio::test]
async fn one_callers_cancellation_fails_nobody_else() {
    let project = project("");
    let server = project.serve().await;
    let uri = "test://say/a?then_sleep=1500";
    let (leader, waiter) = (server.client(), server.client());
    let leading = tokio::spawn(
        leader
            .request("resources/read", json!({ "uri": uri }))
            .send(),
    );
    server.logged("sleeping").await;
    let cancel = async {
        server.client().read("test://say/meanwhile").await;
        leading.abort();
    };
    assert_eq!(tokio::join!(waiter.text(uri), cancel).0, "a");
}

#[tokio::test]
async fn invalidate_reaches_every_server_of_the_configuration_and_no_other() {
    let (project, unrelated) = (project(""), project(""));
    let (server, stdio, other) = (
        project.serve().await,
        project.stdio(&[]),
        unrelated.stdio(&[]),
    );
    let http = server.client();
    let (tagged, untagged) = ("test://say/a?tag=node:1", "test://say/b");
    let calls = async || {
        [
            http.read(tagged).await,
            stdio.read(tagged).await,
            http.read(untagged).await,
            other.read(tagged).await,
        ]
        .map(|result| call_id(&result).to_owned())
    };
    let kept = |before: &[String; 4], after: &[String; 4]| {
        [0, 1, 2, 3].map(|index| before[index] == after[index])
    };

    let first = calls().await;
    assert_contains(
        &project.run(&["invalidate", "node:1"]).success(),
        "2 servers",
    );
    let second = calls().await;
    assert_eq!(kept(&first, &second), [false, false, true, true]);
    project.run(&["invalidate", "plugin:test"]).success();
    assert_eq!(kept(&second, &calls().await), [false, false, false, true]);
}

#[tokio::test]
async fn a_tag_invalidated_during_the_call_keeps_the_result_out() {
    let project = project("");
    let server = project.serve().await;
    let (client, uri) = (server.client(), "test://say/a?tag=t&then_sleep=1000");
    let invalidate = async {
        server.logged("sleeping").await;
        project.run(&["invalidate", "t"]).success();
    };
    let (first, ()) = tokio::join!(client.read(uri), invalidate);
    assert_ne!(call_id(&first), call_id(&client.read(uri).await));
}

#[tokio::test]
async fn hints_come_from_the_result_then_the_plugin_then_the_top() {
    let config = [
        "cache = { ttl_ms = 1000, lists.ttl_ms = 5000 }\n".into(),
        fixture("plain", ""),
        fixture("public", "cache = { ttl_ms = 2000, scope = 'public' }"),
        fixture("private", "cache.scope = 'private'"),
    ];
    let project = Project::new(&config.concat());
    let client = project.stdio(&[]);
    for (uri, expected) in [
        ("plain://say/a", json!([1000, "private"])),
        ("plain://say/a?ttl=7&scope=public", json!([7, "public"])),
        ("plain://say/a?max_age=0", json!([0, "private"])),
        ("public://say/a", json!([2000, "public"])),
        ("public://say/a?scope=private", json!([2000, "private"])),
        ("public://role/staff", json!([2000, "private"])),
        ("public://say/owned-by-anonymous", json!([2000, "private"])),
        ("private://say/a?scope=public", json!([1000, "private"])),
    ] {
        let result = client.read(uri).await;
        assert_eq!(
            json!([result["ttlMs"], result["cacheScope"]]),
            expected,
            "{uri}"
        );
    }
    let capped = client.read("plain://say/a?max_age=60&ttl=999999").await["ttlMs"]
        .as_u64()
        .unwrap();
    assert!((1..=60_000).contains(&capped), "{capped}");
    assert_eq!(
        client.result("resources/list", json!({})).await["ttlMs"],
        2000
    );
}

#[tokio::test]
async fn behind_a_token_or_roles_a_provider_alone_cannot_make_a_read_public() {
    let config = [
        accounts(),
        fixture("asks", ""),
        fixture("told", "cache.scope = 'public'"),
        fixture("roles", "cache.scope = 'public'\nroles = ['staff']"),
    ];
    let project = Project::new(&config.concat());
    let server = project.serve().await;
    for (scheme, expected) in [
        ("asks", "private"),
        ("told", "public"),
        ("roles", "private"),
    ] {
        let result = server
            .client_as("ada")
            .read(&format!("{scheme}://say/a?scope=public"))
            .await;
        assert_eq!(result["cacheScope"], expected, "{scheme}");
    }
}
