//! `purvey new`, `build`, `test`, `add` and `inspect`, as far as they need no compiler.

use std::fs;
use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Outcome, Project, accounts, assert_contains, fixture};

const LANGUAGES: [(&str, &str, &str); 5] = [
    ("rust", "src/lib.rs", "sdk/rust/macros/Cargo.toml"),
    ("python", "provider.py", "sdk/python/purvey/provider.py"),
    ("js", "provider.js", "sdk/js/src/index.ts"),
    ("c", "provider.c", "sdk/c/guest.h"),
    (
        "go",
        "provider.go",
        "sdk/go/wit/exports/wit_exports/wit_exports.go",
    ),
];

fn with_components(config: &str) -> Project {
    let project = Project::new(config);
    for name in ["hello", "files"] {
        project.write(format!("downloads/{name}.wasm"), bytes_of(name));
    }
    project
}

fn bytes_of(name: &str) -> Vec<u8> {
    fs::read(Project::prebuilt(name)).unwrap()
}

fn digest_of(name: &str) -> String {
    hex::encode(Sha256::digest(bytes_of(name)))
}

#[test]
fn a_new_project_is_self_contained_and_named_after_its_folder() {
    for (language, source, of_sdk) in LANGUAGES {
        let project = Project::empty();
        project
            .run(&["new", "a/My_notes", "--lang", language])
            .success();
        let read = |file: &str| project.read(format!("a/My_notes/{file}"));
        assert_contains(&read(source), "\"my-notes://about\"");
        assert_contains(&read(".gitignore"), "/purvey-kit/");
        assert_contains(
            &read("purvey-kit/wit/provider.wit"),
            "package purvey:provider",
        );
        assert!(!read(&format!("purvey-kit/{of_sdk}")).is_empty());

        let unbuilt = project
            .run(&["check", "--config", "a/My_notes/plugins.toml"])
            .failure(1);
        assert_contains(&unbuilt, "plugins/My_notes.wasm");
    }
}

#[test]
fn new_overwrites_nothing_and_needs_a_usable_name() {
    let project = Project::new("");
    project.write("data/provider.py", "mine");
    let new = |name| project.run(&["new", name, "--lang", "python"]).failure(1);
    assert_contains(&new("data"), "already exists");
    assert_contains(&new("plugins.toml"), "cannot name");
    assert_contains(&new("2 words"), "start with a letter");
    assert_eq!(project.read("data/provider.py"), "mine");
    assert!(!project.path("2 words").exists());
}

#[test]
fn build_says_what_to_install() {
    for (language, remedy) in [
        ("rust", "rustup"),
        ("python", "apt install python3-pip"),
        ("js", "install Node.js 26"),
        ("c", "apt install python3-pip"),
        ("go", "brew install go"),
    ] {
        let project = Project::empty();
        project.run(&["new", "demo", "--lang", language]).success();
        let mut build = project.command(&["build", "demo"]);
        let outcome = Outcome::of(build.env_clear().env("PATH", project.path("nothing")));
        assert_contains(&outcome.failure(1), remedy);
    }
    assert_contains(&Project::new("").run(&["build"]).failure(1), "purvey new");
}

#[test]
fn build_restores_a_kit_from_another_version() {
    let project = Project::empty();
    project.run(&["new", "demo", "--lang", "go"]).success();
    project.write("demo/purvey-kit/digest", "of another version");
    project.write("demo/purvey-kit/sdk/go/removed_since.go", "");
    Outcome::of(project.command(&["build", "demo"]).env("GO", "false")).failure(1);
    assert!(
        !project
            .path("demo/purvey-kit/sdk/go/removed_since.go")
            .exists()
    );
    assert!(project.path("demo/purvey-kit/sdk/go/go.mod").exists());
}

#[test]
fn test_passes_a_sound_provider_as_every_account() {
    let config = "[plugins.docs]\nenabled = true\ncomponent = \"builtin:files\"\nroles = [\"staff\"]\nallow.dirs.\"/docs\" = \"data\"\n";
    let project = Project::new(&(accounts() + config));
    project.write("data/a #1.md", "text");
    let report = project.run(&["test", "--json"]).json();
    let tally = |account, read, denied| json!({ "account": account, "read": read, "denied": denied, "failed": 0 });
    assert_eq!(
        report["plugins"][0]["accounts"],
        json!([
            tally("anonymous", 0, 2),
            tally("ada", 2, 0),
            tally("bob", 2, 0),
            tally("eve", 0, 2)
        ])
    );
    assert!(report["plugins"][0]["missMicros"].is_u64(), "{report}");
    assert_contains(
        &project
            .run(&["test", "--uri", "file:///docs/gone"])
            .failure(1),
        "file:///docs/gone, as ada",
    );
}

#[test]
fn test_takes_a_file_with_no_configuration() {
    let project = Project::empty();
    project.write("hello.wasm", bytes_of("hello"));
    let report = project.run(&["test", "hello.wasm"]).success();
    assert_contains(&report, "hello: ok");
    assert_contains(&report, "median hit");
}

#[test]
fn test_reports_each_breach_of_the_contract() {
    let listed = [
        "none",
        "fail/oops",
        "say/check-error",
        "say/forbidden",
        "clock",
    ]
    .map(|path| format!("bad://{path}\n"));
    let broken = fixture("broken", "configuration.fail = \"no luck\"");
    let project =
        Project::new(&(fixture("bad", "configuration.list_file = \"/data/list\"") + &broken));
    project.write("data/list", listed.concat() + "not a URI\n");

    let report = project.run(&["test"]).failure(1);
    for expected in [
        "problem: the catalog, as anonymous:",
        "problem: bad://none, as anonymous: there is no such resource",
        "problem: bad://fail/oops, as anonymous: plugin `bad` failed: oops",
        "problem: bad://say/check-error, as anonymous",
        "it has content for a URI that it never offered",
        "note: no configured account may read 1 of the URIs, such as bad://say/forbidden",
        "note: a result was not stored",
        "broken: FAILED\n    problem: it does not load",
    ] {
        assert_contains(&report, expected);
    }
    assert!(
        !project
            .run(&["test", "broken"])
            .failure(1)
            .contains("bad://")
    );
    assert_contains(
        &project.run(&["test", "other"]).failure(1),
        "no enabled plugin `other`",
    );
}

#[test]
fn add_enables_only_when_asked_and_keeps_comments() {
    let project = with_components("# Ours.\n");
    assert_contains(
        &project.run(&["add", "downloads/hello.wasm"]).success(),
        "purvey enable hello",
    );
    assert_eq!(
        fs::read(project.path("plugins/hello.wasm")).unwrap(),
        bytes_of("hello")
    );
    assert_contains(&project.read("plugins.toml"), "# Ours.\n");
    project.run(&["read", "test://hello"]).failure(4);

    project
        .run(&["add", "downloads/hello.wasm", "--id", "greeter", "--enable"])
        .success();
    assert_contains(
        &project
            .run(&["read", "test://hello", "--explain"])
            .success(),
        "greeter",
    );
}

#[test]
fn add_gives_new_code_an_existing_entry_only_with_replace() {
    let entry = format!(
        "[plugins.hello]\nenabled = true\nsha256 = {:?} # Audited.\n",
        digest_of("files")
    );
    let project =
        with_components(&(entry.clone() + "[plugins.files]\ncomponent = \"builtin:files\"\n"));
    project.write("plugins/hello.wasm", bytes_of("files"));
    assert_contains(
        &project.run(&["add", "downloads/hello.wasm"]).failure(1),
        "--replace",
    );
    assert_contains(
        &project
            .run(&["add", "downloads/files.wasm", "--replace"])
            .failure(1),
        "runs builtin:files",
    );
    assert_contains(&project.read("plugins.toml"), &entry);
    assert_eq!(
        fs::read(project.path("plugins/hello.wasm")).unwrap(),
        bytes_of("files")
    );

    project
        .run(&["add", "downloads/hello.wasm", "--replace"])
        .success();
    assert_contains(
        &project.read("plugins.toml"),
        &format!("{:?} # Audited.", digest_of("hello")),
    );
    project.run(&["read", "test://hello"]).success();
}

#[test]
fn add_refuses_what_is_not_a_provider_and_ids_that_are_paths() {
    let project = with_components("");
    project.write("text.wasm", "text");
    project.write("core.wasm", wat::parse_str("(module)").unwrap());
    project.write("other.wasm", wat::parse_str("(component)").unwrap());
    for (arguments, message) in [
        (&["text.wasm"][..], "not a WebAssembly component"),
        (&["core.wasm"], "core WebAssembly module"),
        (&["other.wasm"], "does not export"),
        (&["missing.wasm"], "missing.wasm"),
        (
            &["downloads/hello.wasm", "--id", "../up"],
            "cannot be a plugin's ID",
        ),
    ] {
        assert_contains(
            &project.run(&[&["add"], arguments].concat()).failure(1),
            message,
        );
    }
    assert!(!project.path("plugins").exists());
    assert_eq!(project.read("plugins.toml"), "");
}

#[test]
fn inspect_shows_the_digest_the_exports_and_likely_grants() {
    let project = with_components("");
    let files = project.run(&["inspect", "downloads/files.wasm"]).success();
    for expected in [
        &digest_of("files"),
        "purvey:provider/completion@0.1.0",
        "allow.dirs",
    ] {
        assert_contains(&files, expected);
    }
    let hello = project
        .run(&["inspect", "downloads/hello.wasm", "--json"])
        .json();
    assert_eq!(hello["exports"], json!(["purvey:provider/resources@0.1.0"]));
    for unwanted in ["allow.dirs", "allow.http", "allow.databases"] {
        assert!(!hello["grants"].to_string().contains(unwanted), "{hello}");
    }
}

/// The external tests build each of these files, so a sample that is in one of them works.
#[test]
fn the_guides_samples_come_from_providers_that_are_built() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let unindented = |text: &str| Vec::from_iter(text.lines().map(str::trim)).join("\n");
    let guide = fs::read_to_string(root.join("docs/providers.md")).unwrap();
    let blocks = guide
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap());
    let samples: Vec<_> = blocks.filter(|(language, _)| *language != "sh").collect();
    assert!(samples.len() >= LANGUAGES.len());

    for (language, sample) in samples {
        let (_, source, _) = LANGUAGES
            .iter()
            .find(|(name, ..)| *name == language)
            .unwrap();
        let mut built = Vec::from(
            [
                "host/frontends/authoring/templates",
                "guest-examples",
                "tests/behaviour",
            ]
            .map(|folder| format!("{folder}/{language}/{source}")),
        );
        built.extend(
            [
                "tests/behaviour/js/provider.ts",
                "tests/behaviour/bare/src/lib.rs",
            ]
            .map(String::from),
        );
        let mut sources = built
            .iter()
            .filter_map(|file| fs::read_to_string(root.join(file)).ok());
        assert!(
            sources.any(|source| unindented(&source).contains(&unindented(sample))),
            "no built provider has:\n{sample}"
        );
    }
}
