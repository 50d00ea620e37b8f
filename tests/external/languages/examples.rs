//! The example in each language, with its own `plugins.toml`, does what it says.

use serde_json::{Value, json};

use super::{FOLDER, Provider};
use crate::support::{Mock, MockReply, Outcome, assert_contains};

pub async fn run(language: &'static str) {
    let provider = Provider::new(language);
    let folder = format!("guest-examples/{language}");
    provider.take(&folder, provider.source_file());
    provider.take(&folder, "plugins.toml");
    provider.build().success();
    match language {
        "c" => logs(&provider),
        "go" => go_api(&provider),
        "js" => npm(&provider).await,
        "python" => schema(&provider),
        _ => briefs(&provider, &folder),
    }
}

/// Checks the contract, and returns a way to read with that environment variable set.
fn tested(provider: &Provider, variable: (&str, &str)) -> impl Fn(&str) -> Outcome {
    let run = move |arguments: &str| {
        let mut command = provider.command(&Vec::from_iter(arguments.split(' ')));
        Outcome::of(command.env(variable.0, variable.1))
    };
    run("test").success();
    move |arguments| run(&format!("read {arguments}"))
}

fn logs(provider: &Provider) {
    let lines: String = (0..300_000).map(|line| format!("line {line}\n")).collect();
    provider.write("logs/big 1.log", lines);
    provider.write("logs/latin1.log", b"one\ncaf\xe9");
    provider.write("logs/empty.log", "");
    let read = tested(provider, ("LOGS", "logs"));
    assert_eq!(
        read("logs://tail/big%201.log?lines=2 --as ada").success(),
        "line 299998\nline 299999\n"
    );
    assert_eq!(
        read("logs://tail/big%201.log --as ada")
            .success()
            .lines()
            .count(),
        50
    );
    assert_eq!(
        read("logs://tail/latin1.log --as ada").success(),
        "one\ncaf?"
    );
    assert_contains(
        &read("logs://tail/empty.log?lines=0 --as ada").failure(1),
        "at least 1",
    );
    read("logs://tail/empty.log").failure(5);
}

fn go_api(provider: &Provider) {
    let source = "package shapes\n\n// Area measures.\nfunc Area(r int) int { return secret(r) }\n\nfunc secret(r int) int { return r }\n";
    provider.write("module/geo/shapes/shapes.go", source);
    provider.write(
        "module/geo/shapes/shapes_test.go",
        "package shapes\n\nfunc TestArea() {}\n",
    );
    let read = tested(provider, ("SOURCE", "module"));
    assert_eq!(
        read("goapi:///geo/shapes").success(),
        "package shapes\n\n// Area measures.\nfunc Area(r int) int"
    );
    read("goapi:///geo").failure(4);
}

async fn npm(provider: &Provider) {
    let registry = Mock::start(|request| match request.uri.path().to_lowercase().as_str() {
        "/@acme%2fwidget/latest" => MockReply::new(200, r#"{"version":"1.2.3","dist":{}}"#),
        "/@acme%2fwidget" => MockReply::new(200, r##"{"readme":"# Widget"}"##),
        _ => MockReply::new(404, "{}"),
    })
    .await;
    let read = tested(provider, ("REGISTRY", &registry.url));
    assert_eq!(
        read("npm://latest/@acme/widget").json(),
        json!({ "name": "@acme/widget", "version": "1.2.3" })
    );
    assert_eq!(read("npm://readme/@acme/widget").success(), "# Widget");
    assert_contains(
        &read("npm://readme/-/v1/search").failure(1),
        "not a package name",
    );
    read("npm://readme/unknown").failure(4);
}

fn schema(provider: &Provider) {
    let database =
        rusqlite::Connection::open(provider.project.path(FOLDER).join("shop.db")).unwrap();
    let tables = r#"CREATE TABLE "odd ""name" (id INTEGER NOT NULL, photo BLOB);
                    INSERT INTO "odd ""name" VALUES (1, x'0001'), (2, NULL)"#;
    database.execute_batch(tables).unwrap();
    let read = tested(provider, ("DATABASE", "sqlite:shop.db"));
    let columns: Value = read("schema://tables/odd%20%22name").json();
    assert_eq!(
        columns[0],
        json!({ "name": "id", "type": "INTEGER", "required": true })
    );
    let sample = read("schema://samples/odd%20%22name?rows=1 --as ada").json();
    assert_eq!(sample, json!([{ "id": 1, "photo": "(2 bytes)" }]));
    read("schema://samples/odd%20%22name").failure(5);
    read("schema://samples/sqlite_schema --as ada").failure(4);
}

fn briefs(provider: &Provider, folder: &str) {
    let files = [
        "briefs/everyone.md",
        "briefs/roles/editor.md",
        "briefs/people/ada.md",
    ];
    files.iter().for_each(|file| provider.take(folder, file));
    let texts = files.map(|file| provider.read(file));
    provider.run(&["test"]).success();
    assert_eq!(provider.run(&["read", "brief://me"]).success(), texts[0]);
    assert_eq!(
        provider
            .run(&["read", "brief://me", "--as", "ada"])
            .success(),
        texts.join("\n")
    );
}
