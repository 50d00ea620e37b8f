//! Providers in all five languages, built by `purvey build` and read over MCP.
//!
//! A Python or JavaScript component takes most of a minute to build and compile, so each test
//! builds one and asks much of it.

mod declarations;
mod examples;
mod suite;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{Outcome, Project, Rpc, Server, assert_contains, eventually};

/// A module with one test for each language.
macro_rules! in_every_language {
    ($name:ident: $test:path) => {
        in_every_language!($name: $test, for c go js python rust);
    };
    ($name:ident: $test:path, for $($language:ident)*) => {
        mod $name {
            use super::*;
            $(
                #[tokio::test(flavor = "multi_thread")]
                #[ignore = "needs .ci/install-languages and .ci/install-wasm-target"]
                async fn $language() {
                    $test(stringify!($language)).await;
                }
            )*
        }
    };
}

in_every_language!(a_new_project_works: new_build_test_read);
in_every_language!(behaviour: suite::run);
in_every_language!(example: examples::run);
in_every_language!(mistakes_are_refused: declarations::run, for js python rust);
in_every_language!(no_sdk_is_needed: bare_contract, for rust);
in_every_language!(the_trait_forbids_what_has_no_route: by_hand, for rust);
in_every_language!(watching_rebuilds: watch, for c);

const FOLDER: &str = "demo";

/// What `purvey new demo` wrote.
struct Provider {
    project: Project,
    language: &'static str,
    /// Rust projects share a name and a build folder, where Cargo would take one's build for another's.
    _turn: Option<File>,
}

impl Provider {
    fn new(language: &'static str) -> Self {
        let turn = (language == "rust").then(|| {
            let lock = Path::new(env!("CARGO_TARGET_TMPDIR")).join("provider-target.lock");
            let lock = File::create(lock).unwrap();
            lock.lock().unwrap();
            lock
        });
        let project = Project::empty();
        project.run(&["new", FOLDER, "--lang", language]).success();
        Self {
            project,
            language,
            _turn: turn,
        }
    }

    /// Copies a file of this repository over the one of the same name.
    fn take(&self, folder: &str, file: &str) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        self.write(file, fs::read(source.join(file)).unwrap());
    }

    fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        self.project.write(format!("{FOLDER}/{file}"), contents);
    }

    fn read(&self, file: &str) -> String {
        self.project.read(format!("{FOLDER}/{file}"))
    }

    fn source_file(&self) -> &'static str {
        match self.language {
            "c" => "provider.c",
            "go" => "provider.go",
            "js" => "provider.js",
            "python" => "provider.py",
            _ => "src/lib.rs",
        }
    }

    /// In the provider's folder, with tools and compiled dependencies that all tests share.
    fn command(&self, arguments: &[&str]) -> Command {
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let mut command = self.project.command(arguments);
        command
            .current_dir(self.project.path(FOLDER))
            .env("PURVEY_TOOLS", shared.join("provider-tools"))
            .env("CARGO_TARGET_DIR", shared.join("provider-target"));
        command
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// One at a time in each language, so that tools are installed once and no Rust project takes
    /// another's output from the shared folder.
    fn build(&self) -> Outcome {
        let lock = format!("{}/{}.lock", env!("CARGO_TARGET_TMPDIR"), self.language);
        let lock = File::create(lock).unwrap();
        lock.lock().unwrap();
        self.run(&["build"])
    }

    /// Compiles first, which may take longer than a request would wait.
    async fn serve(&self) -> Server {
        self.run(&["check"]).success();
        Server::start(self.command(&["serve", "--http", "127.0.0.1:0"])).await
    }
}

async fn new_build_test_read(language: &'static str) {
    let provider = Provider::new(language);
    provider.build().success();
    assert_contains(
        &provider.run(&["test", "--uri", "demo://users/1"]).success(),
        "as ada: 2 read",
    );

    let read = |arguments: &[&str]| provider.run(&[&["read"], arguments].concat());
    assert_eq!(
        read(&["demo://greetings/Zo%C3%AB"]).success(),
        "Hello, Zoë!"
    );
    assert_eq!(
        read(&["demo://users/2", "--as", "ada"]).success(),
        r#"{"name":"Grace"}"#
    );
    read(&["demo://users/3", "--as", "ada"]).failure(4);
    read(&["demo://users/2"]).failure(5);

    let inspected = provider
        .run(&["inspect", "plugins/demo.wasm", "--json"])
        .json();
    assert_eq!(
        inspected["exports"],
        json!(["purvey:provider/resources@0.1.0"])
    );
    for unused in ["/sql", "/tools"] {
        let imports = inspected["imports"].to_string();
        assert!(!imports.contains(unused), "{imports}");
    }

    let config = provider.read("plugins.toml");
    provider.write(
        "plugins.toml",
        config.replace("\"Hello\"", r#""\"Hi\"\u0001\t{é,\\}""#),
    );
    assert_eq!(
        read(&["demo://greetings/you"]).success(),
        "\"Hi\"\u{1}\t{é,\\}, you!"
    );
    if matches!(language, "go" | "js" | "python") {
        provider.write("plugins.toml", config.replace("greeting =", "greting ="));
        assert_contains(&provider.run(&["check"]).failure(1), "greting");
    }
}

async fn bare_contract(language: &'static str) {
    let provider = Provider::new(language);
    let generator = r#"wit-bindgen = { version = "0.64.1", default-features = false, features = ["macros", "realloc", "std"] }"#;
    let sdk = r#"purvey-sdk = { path = "purvey-kit/sdk/rust" }"#;
    provider.write(
        "Cargo.toml",
        provider.read("Cargo.toml").replace(sdk, generator),
    );
    provider.take("tests/behaviour/bare", "src/lib.rs");
    provider.build().success();
    provider.run(&["test"]).success();
    assert_eq!(
        provider.run(&["read", "bare://hello"]).success(),
        "Hello, with no SDK."
    );
}

async fn by_hand(language: &'static str) {
    let provider = Provider::new(language);
    provider.take("tests/behaviour/by-hand", "src/lib.rs");
    provider.write("plugins.toml", "[plugins.demo]\nenabled = true\n");
    provider.build().success();
    let server = provider.serve().await;
    let result = server.client().read("hand://fixed").await;
    let parts = result["contents"].as_array().unwrap();
    let uris: Vec<_> = parts.iter().map(|part| &part["uri"]).collect();
    assert_eq!(uris, ["hand://fixed", "hand://items/1"]);
}

async fn watch(language: &'static str) {
    let provider = Provider::new(language);
    provider.build().success();
    let server = provider.serve().await;
    let watcher = Server::spawn(provider.command(&["build", "--watch"]));
    watcher.logged("Waiting for changes").await;
    let source = provider.read(provider.source_file());

    provider.write(provider.source_file(), "a mistake");
    watcher.logged("error: compiling failed").await;
    assert_contains(
        &server.client().text("demo://about").await,
        "A Purvey provider",
    );

    provider.write(
        provider.source_file(),
        source.replace("A Purvey", "An edited"),
    );
    let is_edited = async || {
        server
            .client()
            .text("demo://about")
            .await
            .starts_with("An edited")
    };
    eventually("the server has the new component", is_edited).await;
}
