//! `purvey push` and `purvey add oci://…` against a real registry.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::secrets::RegistryAuth::Anonymous;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::daemon::{Daemon, free_port};
use crate::support::{Outcome, Project, assert_contains};

const PASSWORD: &str = "open-sesame";
/// The user `ada` with that password, in bcrypt.
const HTPASSWD: &str = "ada:$2b$04$QVF5z4WtTTvNPfPjWtsNu.8Yg/bRq6QPSLgcbncsEc1SnxLDbuo8K";
/// A URI that only the fixture serves.
const GREETING: &str = "test://say/hi";

struct Registry {
    daemon: Daemon,
    home: Project,
    host: String,
}

#[tokio::test]
#[ignore = "needs docker-registry"]
async fn a_pushed_component_is_added_pinned_and_served_offline() {
    let mut registry = Registry::start("").await;
    let (project, location) = (Project::new("# Kept.\n"), registry.location("notes:1.0"));
    let pushed = push(&project, "fixture", &location).json();
    assert_eq!(pushed["sha256"], digest("fixture"));

    let manifest = registry.manifest("acme/notes/manifests/1.0").await;
    assert_eq!(
        manifest["config"]["mediaType"],
        "application/vnd.wasm.config.v0+json"
    );
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");

    assert_contains(&run(&project, &["add", &location]).success(), "not enabled");
    let config = project.read("plugins.toml");
    for line in [
        "# Kept.",
        "[plugins.notes]",
        &format!("component = {location:?}"),
        &format!("sha256 = {:?}", digest("fixture")),
    ] {
        assert_contains(&config, line);
    }

    registry.daemon.kill();
    run(&project, &["read", GREETING]).failure(4);
    run(&project, &["enable", "notes"]).success();
    assert_eq!(run(&project, &["read", GREETING]).success().trim(), "hi");

    project.write(copy_of("fixture"), bytes("hello"));
    assert_contains(&run(&project, &["check"]).failure(1), "pinned to");
    fs::remove_file(project.path(copy_of("fixture"))).unwrap();
    assert_contains(
        &run(&project, &["check"]).failure(1),
        "cannot pull the pinned",
    );
}

#[tokio::test]
#[ignore = "needs docker-registry"]
async fn a_pin_outlasts_its_tag_until_it_is_replaced() {
    let registry = Registry::start("").await;
    let (project, location) = (Project::new(""), registry.location("notes:latest"));
    push(&project, "fixture", &location).success();
    run(&project, &["add", &location, "--enable"]).success();
    run(&project, &["add", &location]).success();
    push(&project, "hello", &location).success();

    let elsewhere = Project::new(&project.read("plugins.toml"));
    assert_eq!(run(&elsewhere, &["read", GREETING]).success().trim(), "hi");
    assert!(elsewhere.path(copy_of("fixture")).exists());

    assert_contains(&run(&project, &["add", &location]).failure(1), "--replace");
    let replaced = run(&project, &["add", &location, "--replace", "--json"]).json();
    assert_eq!(
        (&replaced["sha256"], &replaced["enabled"]),
        (&json!(digest("hello")), &json!(true))
    );
    run(&project, &["read", GREETING]).failure(4);

    let unpinned = Project::new(&format!(
        "[plugins.mine]\nenabled = true\ncomponent = {location:?}\n"
    ));
    let remedy = ["add", &location, "--id", "mine", "--replace"];
    assert_contains(&run(&unpinned, &["check"]).failure(1), &remedy.join(" "));
    run(&unpinned, &remedy).success();
    run(&unpinned, &["check"]).success();
}

#[tokio::test]
#[ignore = "needs docker-registry"]
async fn what_is_missing_altered_or_no_component_is_refused() {
    let registry = Registry::start("").await;
    let (project, location) = (Project::new(""), registry.location("notes:1"));
    assert_contains(
        &run(&project, &["add", &location]).failure(1),
        "check the name and the tag",
    );

    push(&project, "fixture", &location).success();
    let pin = digest("fixture");
    let mut altered = bytes("fixture");
    *altered.last_mut().unwrap() ^= 1;
    registry.home.write(
        format!(
            "blobs/docker/registry/v2/blobs/sha256/{}/{pin}/data",
            &pin[..2]
        ),
        altered,
    );
    assert_contains(&run(&project, &["add", &location]).failure(1), "digest");

    let pinned = Project::new(&format!(
        "[plugins.notes]\nenabled = true\ncomponent = {location:?}\nsha256 = {pin:?}\n"
    ));
    assert_contains(
        &run(&pinned, &["check"]).failure(1),
        "the download is refused",
    );

    let image = registry.location("image:1");
    let client = oci_client::Client::new(ClientConfig {
        protocol: ClientProtocol::Http,
        ..Default::default()
    });
    let (reference, layers) = (
        image["oci://".len()..].parse().unwrap(),
        [ImageLayer::oci_v1("tar", None)],
    );
    client
        .push(
            &reference,
            &layers,
            Config::oci_v1("{}", None),
            &Anonymous,
            None,
        )
        .await
        .unwrap();
    assert_contains(
        &run(&project, &["add", &image]).failure(1),
        "not a wasm component",
    );

    assert_eq!(project.read("plugins.toml"), "");
    assert!(!project.path("plugins").exists() && !pinned.path("plugins").exists());
}

#[tokio::test]
#[ignore = "needs docker-registry"]
async fn dockers_credentials_are_used_from_its_file_or_a_helper() {
    let registry = Registry::start("auth: { htpasswd: { realm: test, path: ./htpasswd } }").await;
    let (project, location) = (Project::new(""), registry.location("notes:1"));
    let log_in = |password: &str| {
        let auths =
            json!({ &registry.host: { "auth": STANDARD.encode(format!("ada:{password}")) } });
        project.write("docker/config.json", json!({ "auths": auths }).to_string());
    };
    let remedy = format!("docker login {}", registry.host);
    assert_contains(&push(&project, "hello", &location).failure(1), &remedy);
    log_in(PASSWORD);
    push(&project, "hello", &location).success();

    log_in("a-wrong-password");
    let refusal = run(&project, &["add", &location]).failure(1);
    assert_contains(&refusal, &remedy);
    assert!(!refusal.contains("a-wrong-password"));

    let answer = json!({ "Username": "ada", "Secret": PASSWORD });
    project.write(
        "docker/docker-credential-vault",
        format!("#!/bin/sh\nread -r server\necho '{answer}'\n"),
    );
    fs::set_permissions(
        project.path("docker/docker-credential-vault"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    project.write("docker/config.json", r#"{ "credsStore": "vault" }"#);
    run(&project, &["add", &location]).success();
}

impl Registry {
    /// `settings` are more of its configuration.
    async fn start(settings: &str) -> Self {
        let (home, port) = (Project::empty(), free_port());
        let host = format!("127.0.0.1:{port}");
        home.write("htpasswd", HTPASSWD);
        home.write(
            "registry.yml",
            format!(
                "version: 0.1\nhttp: {{ addr: '{host}' }}\n\
                 storage: {{ filesystem: {{ rootdirectory: ./blobs }} }}\n{settings}\n"
            ),
        );
        let command = home.command_for("docker-registry", &["serve", "registry.yml"]);
        Self {
            daemon: Daemon::start(command, port).await,
            home,
            host,
        }
    }

    fn location(&self, name: &str) -> String {
        format!("oci://{}/acme/{name}", self.host)
    }

    async fn manifest(&self, path: &str) -> Value {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request = client.get(format!("http://{}/v2/{path}", self.host));
        let request = request.header("accept", "application/vnd.oci.image.manifest.v1+json");
        request.send().await.unwrap().json().await.unwrap()
    }
}

/// Runs the binary with the project's own Docker configuration and helpers.
fn run(project: &Project, arguments: &[&str]) -> Outcome {
    let (mut command, docker) = (project.command(arguments), project.path("docker"));
    Outcome::of(command.env("DOCKER_CONFIG", &docker).env("PATH", &docker))
}

fn push(project: &Project, component: &str, location: &str) -> Outcome {
    let file = Project::prebuilt(component);
    run(
        project,
        &["push", "--json", file.to_str().unwrap(), location],
    )
}

fn bytes(component: &str) -> Vec<u8> {
    fs::read(Project::prebuilt(component)).unwrap()
}

fn digest(component: &str) -> String {
    hex::encode(Sha256::digest(bytes(component)))
}

fn copy_of(component: &str) -> String {
    format!("plugins/oci/{}.wasm", digest(component))
}
