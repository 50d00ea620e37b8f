//! The Rust SDK's macros and helpers, through `tests/sdk-fixture` and the real binary.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Mock, MockReply, Outcome, Project, Rpc, assert_contains};

const TARGET: &str = "wasm32-wasip2";
const FAILED: &str = "Error while reading resource";
const NOT_FOUND: &str = "Resource not found";

/// Every file that building the fixture produces.
static ARTIFACTS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--locked",
        "--release",
        "--package=sdk-fixture",
        "--message-format=json",
        "--target",
        TARGET,
    ]);
    let messages = Outcome::of(cargo.current_dir(workspace())).success();
    let messages = messages
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let files = messages.filter_map(|mut message| {
        serde_json::from_value::<Vec<PathBuf>>(message["filenames"].take()).ok()
    });
    files.flatten().collect()
});

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("builtins")
}

fn artifact(prefix: &str) -> &'static Path {
    let is_wanted = |path: &&PathBuf| {
        path.file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with(prefix)
    };
    ARTIFACTS.iter().find(is_wanted).unwrap()
}

/// `extra` is more keys for the fixture's entry.
fn project(extra: &str) -> Project {
    let component = artifact("sdk_fixture.wasm");
    let project = Project::new(&format!(
        r#"
        [accounts.ada]
        roles = ["staff"]
        scopes = ["read"]
        claims = {{ team = "red" }}

        [plugins.sdk]
        enabled = true
        component = {component:?}
        allow.dirs = {{ "/notes" = "data" }}
        allow.databases = {{ library = "sqlite:./library.db" }}
        {extra}
        "#
    ));
    let books = "CREATE TABLE books (title, year);
        INSERT INTO books VALUES ('Beowulf', NULL), ('Emma', 1815), ('Ulysses', 1922)";
    rusqlite::Connection::open(project.path("library.db"))
        .unwrap()
        .execute_batch(books)
        .unwrap();
    project
}

async fn read_json(client: &impl Rpc, uri: &str) -> Value {
    serde_json::from_str(&client.text(uri).await).unwrap()
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn variables_bind_by_name_and_convert() {
    let project = project("");
    let client = project.stdio(&[]);

    let uri = "sdk://echo/7/red%20team/1/-2?limit=0.5&type=x";
    let full = json!({ "uri": uri, "id": 7, "team": "red team", "parts": [1, -2], "limit": 0.5, "type": "x" });
    assert_eq!(read_json(&client, uri).await, full);
    let uri = "sdk://echo/7/red";
    let least =
        json!({ "uri": uri, "id": 7, "team": "red", "parts": [], "limit": null, "type": null });
    assert_eq!(read_json(&client, uri).await, least);

    for (uri, variable) in [
        ("300/red", "`id`"),
        ("7/red/x", "`parts`"),
        ("7/red?limit=", "`limit`"),
    ] {
        let error = client.read_error(&format!("sdk://echo/{uri}")).await;
        assert_eq!(error["code"], -32602);
        assert_contains(error["message"].as_str().unwrap(), variable);
    }

    let templates = client.result("resources/templates/list", json!({})).await;
    let echo = templates["resourceTemplates"]
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["name"] == "echo")
        .unwrap();
    assert_eq!(echo["title"], "Echo");
    assert_eq!(
        echo["description"],
        "Echoes its variables.\n\nA second paragraph."
    );
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn return_values_become_contents() {
    let project = project("");
    let client = project.stdio(&[]);

    let text = client.read("sdk://text").await;
    assert_eq!(
        text["contents"],
        json!([{ "uri": "sdk://text", "mimeType": "text/markdown", "text": "# héllo" }])
    );
    assert_eq!(text["ttlMs"], 5000);
    assert_eq!(client.read("sdk://full").await["ttlMs"], 7000);
    assert_eq!(
        client.read("sdk://bytes").await["contents"][0]["blob"],
        "AP8="
    );
    assert_eq!(
        client.read("sdk://echo/1/a").await["contents"][0]["mimeType"],
        "application/json"
    );
    assert_eq!(
        client.read("sdk://geo").await["contents"][0]["mimeType"],
        "application/geo+json"
    );
    assert_eq!(
        client.read_error("sdk://nothing").await["message"],
        NOT_FOUND
    );

    let several = &client.read("sdk://several").await["contents"];
    assert_eq!(several[0]["text"], "one");
    assert_eq!(
        several[1],
        json!({ "uri": "sdk://bytes", "mimeType": "image/png", "blob": "Ag==" })
    );
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn failures_reach_the_log_with_their_line() {
    let project = project("");
    let client = project.stdio(&[]);

    assert_eq!(
        client.read_error("sdk://fail/request").await["message"],
        "ask for something else"
    );
    assert_eq!(client.read_error("sdk://fail/x").await["message"], FAILED);
    assert_contains(
        &client.server.logged("invalid digit found in string").await,
        "sdk-fixture/src/lib.rs:",
    );
    assert_eq!(
        client.read_error("sdk://fail/panic").await["message"],
        FAILED
    );
    client.server.logged("the fixture gave up").await;
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn access_functions_govern_reads_and_listings() {
    let project = project("");
    let (ada, anonymous) = (project.stdio(&["--as", "ada"]), project.stdio(&[]));

    assert_eq!(
        read_json(&ada, "sdk://staff").await,
        json!({ "team": "red", "may_read": true })
    );
    assert_eq!(anonymous.read_error("sdk://staff").await["message"], FAILED);
    assert_eq!(ada.text("sdk://inbox/ada").await, "for ada");
    assert_eq!(ada.read_error("sdk://inbox/bob").await["message"], FAILED);

    let inboxes: Vec<_> = ada
        .uris()
        .await
        .into_iter()
        .filter(|uri| uri.contains("inbox"))
        .collect();
    assert_eq!(inboxes, ["sdk://inbox/ada"]);
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn files_completion_and_sql_work() {
    let project = project("");
    project.write("data/de/grüße", "\u{feff}Hallo");
    let client = project.stdio(&[]);

    assert_eq!(client.text("sdk://notes/de/grüße").await, "Hallo");
    assert_eq!(
        client.read_error("sdk://notes/de/absent").await["message"],
        NOT_FOUND
    );

    let template = "sdk://notes/{language}/{name}";
    assert_eq!(
        client.complete(template, "language", "e", json!({})).await["values"],
        json!(["en", "es"])
    );
    assert_eq!(
        client
            .complete(template, "name", "g", json!({ "language": "de" }))
            .await["values"],
        json!(["grüße"])
    );

    let books = json!([{ "title": "Beowulf", "year": null }, { "title": "Ulysses", "year": 1922 }]);
    assert_eq!(read_json(&client, "sdk://books/1900").await, books);
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn http_uses_the_configuration_and_keeps_queries_out_of_errors() {
    let mock = Mock::start(|request| match request.uri.path() {
        "/a%20b" => MockReply::new(200, "found"),
        "/large" => MockReply::new(200, "x".repeat(101)),
        "/broken" => MockReply::new(500, ""),
        _ => MockReply::new(404, ""),
    })
    .await;
    let upstream = format!("configuration.upstream = {:?}", mock.url);
    let granted = project(&format!("allow.http = [{:?}]\n{upstream}", mock.url));
    let client = granted.stdio(&[]);

    assert_eq!(client.text("sdk://upstream/a b").await, "found");
    assert_eq!(mock.received()[0].headers()["x-from"], "fixture");
    assert_eq!(mock.received()[0].uri().query(), Some("key=secret"));
    assert_eq!(
        client.read_error("sdk://upstream/absent").await["message"],
        NOT_FOUND
    );
    for (name, cause) in [("large", "larger than 100 bytes"), ("broken", "status 500")] {
        assert_eq!(
            client.read_error(&format!("sdk://upstream/{name}")).await["message"],
            FAILED
        );
        assert!(!client.server.logged(cause).await.contains("secret"));
    }

    let cause = |extra: &str| project(extra).run(&["read", "sdk://upstream/a"]).stderr;
    assert_contains(&cause(&upstream), "allow.http");
    assert_contains(
        &cause("configuration.upstream = 1"),
        "upstream: invalid type: integer `1`, expected a string",
    );
}

#[test]
#[ignore = "needs the wasm32-wasip2 target"]
fn mistakes_are_refused_at_build_time() {
    let cases = [
        (r#""a://{uri}""#, "uri: &str", "cannot be named `uri`"),
        (r#""a://{id}""#, "", "needs a parameter `id`"),
        (
            r#""a://{id}""#,
            "id: u8, name: &str",
            "has no variable `name`",
        ),
        (r#""a://{id""#, "id: u8", "never closed"),
        (r#""a://{a-b}/{a_b}""#, "a_b: u8", "two variables"),
        (r#""a://x{/parts*}""#, "parts: String", "needs a `Vec`"),
        (r#""a://{id}""#, "id: ()", "FromStr"),
        (
            r#""a://{id}", access = |owner| owner == "ada""#,
            "id: u8",
            "has no variable `owner`",
        ),
        (
            r#""a://{id}", access = || 1"#,
            "id: u8",
            "must return `bool`",
        ),
        (
            r#""a://{id}", complete(name = f)"#,
            "id: u8",
            "has no variable `name`",
        ),
        (r#""a://x", acces = f"#, "", "expected one of: access"),
        (r#""a://x", list = f"#, "", "only a template"),
    ];
    compile(r#""a://{id}", access = |id| id == "1""#, "id: u8").success();
    for (attribute, parameters, expected) in cases {
        assert_contains(&compile(attribute, parameters).failure(1), expected);
    }
}

/// Type-checks a provider with one resource.
fn compile(attribute: &str, parameters: &str) -> Outcome {
    let project = Project::empty();
    let resource = format!("#[resource({attribute})] fn one({parameters}) -> String {{ todo!() }}");
    project.write(
        "lib.rs",
        format!("#[purvey_sdk::provider] mod provider {{ {resource} }}"),
    );

    let options = [
        "lib.rs",
        "--edition=2024",
        "--crate-type=lib",
        "--emit=metadata",
        "--target",
        TARGET,
    ];
    let mut rustc = project.command_for("rustc", &options);
    rustc.arg(format!(
        "--extern=purvey_sdk={}",
        artifact("libpurvey_sdk-").display()
    ));
    // Cargo gives each crate a folder of its own.
    for file in ARTIFACTS.iter() {
        rustc.arg("-L").arg(file.parent().unwrap());
    }
    // Where `.ci/install-wasm-target` had to build the target, this says where it is.
    let flags = std::env::var("CARGO_TARGET_WASM32_WASIP2_RUSTFLAGS").unwrap_or_default();
    Outcome::of(rustc.args(flags.split_whitespace()))
}
