//! Guests that misbehave: the request fails, and the next one succeeds.

use std::fs;
use std::os::unix::fs::symlink;

use futures::future::join_all;
use serde_json::json;

use crate::support::{Outcome, Project, Rpc, Server, Stdio, assert_contains, fixture};

/// A component that exports the contract's names, with `core` as its start-up code.
fn component(imports: &str, core: &str, version: &str) -> Vec<u8> {
    let exports = ["get-resources", "get-resource-content", "check-access"]
        .map(|name| format!(r#"(export "{name}" (func $f))"#));
    wat::parse_str(format!(
        r#"(component {imports}
            (core module $m {core} (func (export "f")))
            (core instance $i (instantiate $m))
            (func $f (canon lift (core func $i "f")))
            (instance $e {})
            (export "purvey:provider/resources@{version}" (instance $e)))"#,
        exports.concat()
    ))
    .unwrap()
}

#[tokio::test]
async fn each_misbehaviour_fails_its_own_request_and_the_log_names_the_limit() {
    let project = Project::new(&fixture(
        "test",
        "limits = { timeout = '2s', memory = '64 MiB', result = '4 MiB' }",
    ));
    project.write("data/a.txt", "a");
    let client = project.stdio(&[]);
    for (uri, logged) in [
        ("test://spin", "raise `limits.timeout` under [plugins.test]"),
        ("test://say/check-spins", "`limits.timeout`"),
        ("test://say/a?then_sleep=3600000", "`limits.timeout`"),
        ("test://grow/100", "`limits.memory`"),
        ("test://repeat/8000000", "`limits.result`"),
        ("test://open/100000", "`limits.handles`"),
        ("test://headers/10000", "`limits.handles`"),
        ("test://recurse", "it stopped"),
        ("test://random/4000000000", "it stopped"),
        ("test://exit", "it stopped"),
        ("test://trap/the-last-words", "its last output was"),
    ] {
        assert_eq!(
            client.read_error(uri).await,
            json!({ "code": -32603, "message": "Error while reading resource" })
        );
        let prefix = format!("{uri} for anonymous");
        let log = client.server.logged(&prefix).await;
        assert_contains(
            log.lines().find(|line| line.contains(&prefix)).unwrap(),
            logged,
        );
        assert_eq!(client.text("test://say/next?max_age=0").await, "next");
    }
}

#[tokio::test]
async fn a_stalled_upstream_ends_with_the_timeout() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let project = Project::new(&fixture(
        "test",
        &format!("limits.timeout = '2s'\nallow.http = [{url:?}]"),
    ));
    assert_contains(
        &project
            .run(&["read", &format!("test://fetch?url={url}/")])
            .failure(1),
        "`limits.timeout`",
    );
}

#[test]
fn memory_is_summed_over_memories_and_tables() {
    let project = Project::new("[plugins.greedy]\nenabled = true\nlimits.memory = '4 MiB'\n");
    for core in [
        "(memory 16) ".repeat(8),
        "(table 200000 funcref) ".repeat(4),
    ] {
        project.write("plugins/greedy.wasm", component("", &core, "0.1.0"));
        assert_contains(&project.run(&["check"]).failure(1), "`limits.memory`");
    }
}

#[test]
fn a_catalog_has_a_limit_of_its_own() {
    let project = Project::new(&fixture(
        "test",
        "configuration.count = 1000\nlimits.catalog = '10 KB'",
    ));
    assert_contains(&project.run(&["check"]).failure(1), "`limits.catalog`");
}

#[test]
fn a_component_that_cannot_work_is_refused_by_name_with_the_remedy() {
    let import = |name: &str| format!(r#"(import "{name}" (instance (export "f" (func))))"#);
    let fixture = fs::read(Project::prebuilt("fixture")).unwrap();
    let project = Project::new("[plugins.odd]\nenabled = true\n");
    for (bytes, expected) in [
        (
            wat::parse_str("(module)").unwrap(),
            ["core WebAssembly module", "wasm32-wasip2"],
        ),
        (
            b"<html>".to_vec(),
            ["not a WebAssembly component", "odd.wasm"],
        ),
        (
            fixture[..fixture.len() / 2].to_vec(),
            ["cut short", "again"],
        ),
        (
            wat::parse_str("(component)").unwrap(),
            ["does not export `get-resources`", "purvey new"],
        ),
        (
            component("", "", "0.9.0"),
            ["resources@0.9.0", "version 0.1"],
        ),
        (
            component(&import("wasi:clocks/monotonic-clock@0.3.0"), "", "0.1.0"),
            ["@0.3.0", "WASI 0.2"],
        ),
        (
            component(&import("acme:gpu/compute@1.0.0"), "", "0.1.0"),
            ["acme:gpu/compute", "without that import"],
        ),
    ] {
        project.write("plugins/odd.wasm", bytes);
        let report = project.run(&["check"]).failure(1);
        expected
            .iter()
            .for_each(|words| assert_contains(&report, words));
    }
}

#[test]
fn a_pinned_component_cannot_be_swapped() {
    let project = Project::new(&fixture("test", ""));
    let digest = project.run(&["plugins", "--json"]).json()[0]["digest"].to_string();
    project.write(
        "plugins.toml",
        fixture("test", &format!("sha256 = {digest}")),
    );
    project.run(&["check"]).success();
    project.write(
        "plugins.toml",
        project
            .read("plugins.toml")
            .replace("fixture.wasm", "hello.wasm"),
    );
    assert_contains(&project.run(&["check"]).failure(1), "pinned");
}

#[tokio::test]
async fn a_guest_reaches_nothing_that_was_not_granted() {
    let project = Project::new(&fixture("test", "allow.env = { LANG = 'en' }"));
    project.write("data/a.txt", "a");
    project.write("secret", "outside");
    symlink("../secret", project.path("data/relative")).unwrap();
    symlink(project.path("secret"), project.path("data/absolute")).unwrap();
    symlink("loop", project.path("data/loop")).unwrap();
    project
        .command_for("mkfifo", &["data/fifo"])
        .status()
        .unwrap();
    symlink("fifo", project.path("data/fifo-link")).unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client = project.stdio(&[]);

    for path in [
        "../secret",
        "relative",
        "absolute",
        "loop",
        "fifo",
        "fifo-link",
    ] {
        assert_eq!(
            client.text(&format!("test://file?path={path}")).await,
            "unreadable",
            "{path}"
        );
    }
    assert_eq!(
        client.text("test://write").await,
        format!("{:?}", [false; 6])
    );
    assert_eq!(project.read("data/a.txt"), "a");
    assert_eq!(
        client.text("test://environment").await,
        r#"[["LANG","en"]]"#
    );
    assert_eq!(client.text("test://stdin").await, "Some(0)");
    assert_eq!(
        client
            .text(&format!(
                "test://connect/{}",
                listener.local_addr().unwrap().port()
            ))
            .await,
        "false"
    );
}

#[tokio::test]
async fn output_is_logged_under_the_plugins_id_escaped_and_limited() {
    let project = Project::new(&fixture(
        "test",
        "limits = { timeout = '2s', log = '8 KiB' }",
    ));
    let client = project.stdio(&[]);
    client.read("test://print/a%1B%5B2J%0Db").await;
    assert_contains(
        &client.server.logged("[2J").await,
        r#"a\u{1b}[2J\rb plugin="test""#,
    );

    client.read_error("test://flood").await;
    let log = client.server.logged("`limits.timeout`").await;
    assert_contains(&log, "raise `limits.log`");
    assert!(log.len() < 64 << 10, "{} bytes", log.len());
}

#[tokio::test]
async fn past_its_queue_a_plugin_is_busy_and_others_are_not() {
    let config = [
        "limits.queue = 2\n".into(),
        fixture("slow", "limits.concurrency = 1"),
        fixture("test", ""),
    ];
    let project = Project::new(&config.concat());
    let server = project.serve().await;
    let client = server.client();
    client.read("slow://say/cached").await;
    let slow = (0..8).map(|number| {
        client.call(
            "resources/read",
            json!({ "uri": format!("slow://say/{number}?then_sleep=1000") }),
        )
    });
    let meanwhile = async {
        server.logged("raise `limits.concurrency`").await;
        assert_eq!(client.text("test://say/a").await, "a");
    };
    let (responses, ()) = tokio::join!(join_all(slow), meanwhile);
    let is_busy = |response: &&serde_json::Value| {
        response["error"]["message"] == "The server is busy; try again shortly"
    };
    let (busy, served): (Vec<_>, Vec<_>) = responses.iter().partition(is_busy);
    assert!(!busy.is_empty() && !served.is_empty(), "{responses:?}");
    assert!(served.iter().all(|response| response["result"].is_object()));
}

#[tokio::test]
async fn a_greedy_instance_cannot_take_the_last_of_the_overall_memory() {
    let project = Project::new(&format!(
        "limits.memory = '64 MiB'\n{}",
        fixture("test", "")
    ));
    let client = project.stdio(&[]);
    assert_contains(
        &client.read_error("test://grow/56").await.to_string(),
        "busy",
    );
    client.server.logged("raise `memory` under [limits]").await;
    assert_eq!(client.text("test://grow/1").await, "1048576");
}

#[tokio::test]
async fn it_serves_where_address_space_or_descriptors_are_short() {
    let project = Project::new(&(fixture("test", "") + &fixture("greedy", "")));
    project.write("data/a.txt", "a");
    for limit in ["-v 8000000", "-n 1024"] {
        let script = format!("ulimit {limit} && exec \"$0\" serve --http 0");
        let server = Server::start(
            project.command_for("sh", &["-c", &script, env!("CARGO_BIN_EXE_purvey")]),
        )
        .await;
        let client = server.client();
        let hoarders: Vec<_> = (0..16)
            .map(|number| format!("greedy://open/{}?then_sleep=200", 200 + number))
            .collect();
        let reads: Vec<_> = (0..32)
            .map(|number| format!("test://file/a.txt?then_sleep={}", 50 + number))
            .collect();
        let hoarding = join_all(hoarders.iter().map(|uri| client.try_text(uri)));
        let (_, texts) = tokio::join!(hoarding, join_all(reads.iter().map(|uri| client.text(uri))));
        assert_eq!(texts, ["a"; 32], "ulimit {limit}");
    }
}

#[tokio::test]
async fn it_serves_without_a_writable_home_and_with_a_damaged_compile_cache() {
    let project = Project::new(&format!(
        "[plugins.hello]\nenabled = true\ncomponent = {:?}",
        Project::prebuilt("hello")
    ));
    // Nobody, not even root, can make a folder beneath a file.
    let mut homeless = project.command(&["serve"]);
    homeless
        .env_remove("XDG_CACHE_HOME")
        .env("HOME", project.path("plugins.toml"));
    assert_contains(&Stdio::start(homeless).text("test://hello").await, "world");

    let read = || {
        Outcome::of(
            project
                .command(&["read", "test://hello"])
                .env("XDG_CACHE_HOME", project.path("cache")),
        )
        .success()
    };
    read();
    let truncate = [
        "cache",
        "-type",
        "f",
        "-size",
        "+1k",
        "-print",
        "-exec",
        "sh",
        "-c",
        "echo cut > \"$0\"",
        "{}",
        ";",
    ];
    assert_ne!(
        Outcome::of(&mut project.command_for("find", &truncate)).success(),
        ""
    );
    assert_contains(&read(), "world");
}
