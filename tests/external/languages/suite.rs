//! The behaviour that every language's SDK must show, against the providers in tests/behaviour/.

use std::collections::HashSet;
use std::fs;

use serde_json::json;

use super::{FOLDER, Provider};
use crate::support::{Mock, MockReply, Rpc, Server, assert_contains, token};

const INVALID: i64 = -32602;
const INTERNAL: i64 = -32603;

pub async fn run(language: &'static str) {
    let upstream = Mock::start(|request| {
        let body = format!(
            "{} {:?} {}",
            request.uri,
            request.headers["x-asked"],
            "é".repeat(100_000)
        );
        MockReply::new(203, body).header("x-answered", "indeed")
    })
    .await;
    let provider = prepare(language, &upstream.url);
    provider.build().success();
    provider.run(&["test"]).success();
    let server = provider.serve().await;

    values_become_contents(&server).await;
    the_catalog_describes_and_lists(&server).await;
    variables_bind(&server).await;
    integers_convert(&server).await;
    // Go and C convert nothing else.
    if matches!(language, "js" | "python" | "rust") {
        floats_and_booleans_convert(&server).await;
    }
    templates_are_tools(&server, language).await;
    errors_reach_whom_they_should(&server, language).await;
    access_follows_the_account(&server).await;
    results_are_cached_by_what_they_read(&server, &provider).await;
    grants_are_usable(&server, &provider).await;
    a_huge_text_is_read_in_ranges(&server).await;
}

async fn a_huge_text_is_read_in_ranges(server: &Server) {
    let (client, uri) = (server.client(), "suite://digits/5000000004");
    for (line, text) in [(2, "012345678\n012345678\n"), (-2, "012345678\n0123")] {
        let read = client.read_tool(json!({ "uri": uri, "line": line, "lines": 2 }));
        assert_eq!(read.await.unwrap()[0], text);
    }
}

fn prepare(language: &'static str, upstream: &str) -> Provider {
    let provider = Provider::new(language);
    let mut source = provider.source_file();
    if language == "js" {
        fs::remove_file(provider.project.path(FOLDER).join(source)).unwrap();
        source = "provider.ts";
    }
    provider.take(&format!("tests/behaviour/{language}"), source);
    add_a_dependency(&provider, source);
    provider.write("data/note.txt", "first");
    let database =
        rusqlite::Connection::open(provider.project.path(FOLDER).join("pets.db")).unwrap();
    database
        .execute_batch("CREATE TABLE pets (name); INSERT INTO pets VALUES ('mile')")
        .unwrap();
    let (ada, eve) = (token("ada"), token("eve"));
    let config = format!(
        r#"
        auth.anonymous = true
        accounts.ada = {{ token = {ada:?}, roles = ["staff"], scopes = ["read"], claims.team = "red" }}
        accounts.eve = {{ token = {eve:?}, claims.team = "blue" }}

        [plugins.demo]
        enabled = true
        allow.dirs = {{ "/data" = "data" }}
        allow.http = [{upstream:?}]
        allow.databases = {{ main = "sqlite:pets.db" }}
        configuration.upstream = {upstream:?}
        "#
    );
    provider.write("plugins.toml", config);
    provider
}

/// The top level runs inside the component, so the build succeeds only if the package is there.
fn add_a_dependency(provider: &Provider, source: &str) {
    let import = match provider.language {
        "python" => {
            provider.write("requirements.txt", "tomli-w==1.2.0\n");
            "import tomli_w\n"
        }
        "js" => {
            provider.write("node_modules/tiny/index.js", "exports.call = () => {};");
            "import { call } from 'tiny';\ncall();\n"
        }
        _ => return,
    };
    provider.write(source, provider.read(source) + import);
}

async fn values_become_contents(server: &Server) {
    let contents = async |uri| server.client().read(uri).await["contents"].take();
    assert_eq!(
        contents("suite://text").await,
        json!([{ "uri": "suite://text", "mimeType": "text/plain", "text": "plain é✓" }])
    );
    assert_eq!(
        contents("suite://blob").await,
        json!([{ "uri": "suite://blob", "mimeType": "image/png", "blob": "AJ+Slg==" }])
    );
    assert_eq!(
        contents("suite://json").await,
        json!([{ "uri": "suite://json", "mimeType": "application/json", "text": r#"{"list":[1,true,null]}"# }])
    );
    let many = contents("suite://many").await;
    assert_eq!(
        many[0],
        json!({ "uri": "suite://many", "mimeType": "text/markdown", "text": "one" })
    );
    assert_eq!(
        (&many[1]["uri"], &many[1]["text"]),
        (&json!("suite://text"), &json!("two"))
    );
    assert_eq!(many.get(2), None, "no route has the third part's URI");
}

async fn the_catalog_describes_and_lists(server: &Server) {
    let client = server.client();
    let resources = client.resources().await;
    let entry = |uri: &str| resources.iter().find(|entry| entry["uri"] == uri);
    assert_eq!(
        entry("suite://text").unwrap(),
        &json!({ "uri": "suite://text", "name": "text", "description": "Some text.", "mimeType": "text/plain" })
    );
    assert_eq!(entry("suite://successors/2").unwrap()["name"], "after 2");
    assert_eq!(entry("suite://staff"), None);
    assert!(
        server
            .client_as("ada")
            .uris()
            .await
            .contains(&"suite://staff".into())
    );

    let template = "suite://successors/{number}";
    let listed = client.result("resources/templates/list", json!({})).await;
    let expected =
        json!({ "uriTemplate": template, "name": "successor", "description": "The next integer." });
    assert!(
        listed["resourceTemplates"]
            .as_array()
            .unwrap()
            .contains(&expected),
        "{listed}"
    );
    assert_eq!(
        client.complete(template, "number", "1", json!({})).await["values"],
        json!(["10", "11"])
    );
}

async fn templates_are_tools(server: &Server, language: &str) {
    let (ada, eve) = (server.client_as("ada"), server.client_as("eve"));
    let tools = ada.tools().await;
    let schema = |name: &str| &tools[name]["inputSchema"];
    assert_eq!(tools["demo_successor"]["description"], "The next integer.");
    assert_eq!(
        schema("demo_successor"),
        &json!({ "type": "object", "required": ["number"], "properties": { "number": { "type": "integer", "description": "Any." } } })
    );
    assert_eq!(
        schema("demo_joined"),
        &json!({ "type": "object", "properties": { "parts": { "type": "array", "items": { "type": "string" } } } })
    );
    assert_eq!(
        schema("demo_sized"),
        &json!({ "type": "object", "required": ["size"], "properties": { "size": { "type": "string", "enum": ["S", "L"] } } })
    );
    if matches!(language, "js" | "python" | "rust") {
        assert_eq!(
            schema("demo_half"),
            &json!({ "type": "object", "required": ["number"], "properties": { "number": { "type": "number" }, "negate": { "type": "boolean" } } })
        );
    }
    for (name, arguments, text) in [
        ("demo_successor", json!({ "number": "41" }), "42"),
        ("demo_joined", json!({ "parts": ["a b", "é"] }), "a b+é"),
        ("demo_sized", json!({ "size": "L" }), "suite://sizes?size=L"),
    ] {
        assert_eq!(ada.tool(name, arguments).await.unwrap(), [text]);
    }
    let others = eve.tools().await;
    assert!(others.contains_key("demo_joined") && !others.contains_key("demo_sized"));
}

async fn variables_bind(server: &Server) {
    let client = server.client();
    for (uri, expected) in [
        (
            "suite://echo/a%20%C3%A9",
            "suite://echo/a%20%C3%A9 a é none",
        ),
        (
            "suite://echo/a?suffix=%25s",
            "suite://echo/a?suffix=%25s a %s",
        ),
        ("suite://joined/a/b%20c/d", "a+b c+d"),
        ("suite://joined", ""),
    ] {
        assert_eq!(client.text(uri).await, expected);
    }
}

async fn integers_convert(server: &Server) {
    let client = server.client();
    for (value, successor) in [
        ("2", "3"),
        ("-9", "-8"),
        ("%2B7", "8"),
        ("010", "11"),
        ("-0", "1"),
        ("9007199254740990", "9007199254740991"),
    ] {
        let uri = format!("suite://successors/{value}");
        assert_eq!(client.text(&uri).await, successor);
    }
    for value in [
        "two", "1.5", "1.0", "1e3", "1_0", "%201", "1%20", "1%0A", "0x10", "٧", "-", "%2B", "--1",
        "%2B-1",
    ] {
        assert_invalid(server, &format!("suite://successors/{value}"), "number").await;
    }
    // The range is the type's own, but nothing may wrap or be rounded.
    for number in [(1_i128 << 53) + 1, 1 << 64] {
        let uri = format!("suite://successors/{number}");
        match client.try_text(&uri).await {
            Some(successor) => assert_eq!(successor, (number + 1).to_string()),
            None => assert_invalid(server, &uri, "number").await,
        }
    }
}

async fn floats_and_booleans_convert(server: &Server) {
    let client = server.client();
    for (rest, half) in [
        ("3", "1.5"),
        ("-.5", "-0.25"),
        ("%2B03.", "1.5"),
        ("25E-1", "1.25"),
        ("3?negate=true", "-1.5"),
        ("3?negate=false", "1.5"),
    ] {
        assert_eq!(client.text(&format!("suite://halves/{rest}")).await, half);
    }
    for value in [
        "NaN", "inf", "Infinity", "1e999", "1e", "1_0", "%201", "1%0A", "0x10", "٧",
    ] {
        assert_invalid(server, &format!("suite://halves/{value}"), "number").await;
    }
    for value in ["True", "1", "yes", ""] {
        assert_invalid(
            server,
            &format!("suite://halves/3?negate={value}"),
            "negate",
        )
        .await;
    }
}

async fn assert_invalid(server: &Server, uri: &str, variable: &str) {
    let error = server.client().read_error(uri).await;
    assert_eq!(error["code"], INVALID, "{uri}");
    assert_contains(error["message"].as_str().unwrap(), &format!("`{variable}`"));
}

async fn errors_reach_whom_they_should(server: &Server, language: &str) {
    let error = async |kind| {
        server
            .client()
            .read_error(&format!("suite://errors/{kind}"))
            .await
    };
    assert_eq!(error("none").await["message"], "Resource not found");
    let invalid = error("invalid").await;
    assert_eq!(
        (&invalid["code"], &invalid["message"]),
        (&json!(INVALID), &json!("ask nicely"))
    );
    assert_eq!(
        error("failed").await,
        json!({ "code": INTERNAL, "message": "Error while reading resource" })
    );

    let (file, throwing_line) = match language {
        "c" => ("provider.c", "purvey_fail("),
        "go" => ("provider.go", "panic("),
        "js" => ("provider.ts", "new Error("),
        "python" => ("provider.py", "RuntimeError("),
        _ => ("src/lib.rs", "out of cheese"),
    };
    let path = format!(
        "{}/tests/behaviour/{language}/{file}",
        env!("CARGO_MANIFEST_DIR")
    );
    let line = 1 + fs::read_to_string(path)
        .unwrap()
        .lines()
        .position(|line| line.contains(throwing_line))
        .unwrap();
    let log = server.logged("out of cheese").await;
    assert_contains(&log.replace("\", line ", ":"), &format!("{file}:{line}"));
}

async fn access_follows_the_account(server: &Server) {
    let (ada, eve) = (server.client_as("ada"), server.client_as("eve"));
    assert_eq!(ada.text("suite://staff").await, "staff only");
    assert_eq!(eve.read_error("suite://staff").await["code"], INTERNAL);
    assert_eq!(eve.text("suite://owners/eve").await, "eve false blue");
    assert_eq!(server.client().try_text("suite://owners/eve").await, None);
    // Enough for the warm instance to reuse its memory and collect its garbage.
    for _ in 0..200 {
        assert_eq!(ada.text("suite://owners/ada").await, "ada true red");
        assert_eq!(ada.try_text("suite://owners/eve").await, None);
    }
}

/// Each of these holds a random number, which repeats only if the result came from the cache.
async fn results_are_cached_by_what_they_read(server: &Server, provider: &Provider) {
    let (anonymous, ada, eve) = (
        server.client(),
        server.client_as("ada"),
        server.client_as("eve"),
    );
    let kept = ada.text("suite://random/kept").await;
    assert_eq!(eve.text("suite://random/kept").await, kept);

    let hers = ada.text("suite://random/mine").await;
    assert!(hers.starts_with("ada "), "{hers}");
    assert!(eve.text("suite://random/mine").await.starts_with("eve "));
    assert!(
        anonymous
            .text("suite://random/mine")
            .await
            .starts_with("anonymous ")
    );
    assert_eq!(ada.text("suite://random/mine").await, hers);

    let mut fresh = HashSet::new();
    for _ in 0..5 {
        assert!(
            fresh.insert(ada.text("suite://random/fresh").await),
            "instances share a seed"
        );
    }

    let tagged = ada.text("suite://random/tagged").await;
    assert_eq!(ada.text("suite://random/tagged").await, tagged);
    provider.run(&["invalidate", "dice"]).success();
    assert_ne!(ada.text("suite://random/tagged").await, tagged);
    assert_eq!(ada.text("suite://random/kept").await, kept);
}

async fn grants_are_usable(server: &Server, provider: &Provider) {
    let client = server.client();
    assert_eq!(client.text("suite://files/note.txt").await, "first");
    provider.write("data/note.txt", "sécond");
    assert_eq!(client.text("suite://files/note.txt").await, "sécond");
    assert_eq!(
        client.read_error("suite://files/other.txt").await["message"],
        "Resource not found"
    );

    let fetched = client.text("suite://upstream/page").await;
    assert!(
        fetched == format!("203 indeed /page?q=1 \"yes\" {}", "é".repeat(100_000)),
        "{fetched:.80}"
    );
    assert_eq!(client.text("suite://rows/3").await, "-7 émile");

    // Reading the clock on the way would keep these from being stored.
    for (uri, inputs) in [
        ("suite://files/note.txt", 1),
        ("suite://rows/3", 1),
        ("suite://upstream/page", 1),
        ("suite://json", 0),
    ] {
        let explained = provider.run(&["read", uri, "--explain", "--json"]).json();
        let depends_on = explained["dependsOn"].as_array().unwrap();
        assert!(
            !depends_on.contains(&json!("the clock")) && depends_on.len() >= inputs,
            "{explained}"
        );
    }
}
