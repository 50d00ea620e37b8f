//! The admin page in Chromium. With `SCREENSHOTS=DIR`, it saves each view in light and dark.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::{Admin, Outcome, Project, Rpc, accounts, fixture, settle};

const FILES: [(&str, &str); 4] = [
    (
        "docs/welcome.md",
        "# Welcome\n\nStart with the price list.\n",
    ),
    (
        "docs/prices.json",
        r#"{"id":9007199254740993,"currency":"EUR","plans":[{"name":"Team","monthly":12.50}],"offers":[]}"#,
    ),
    ("docs/page.html", "<h1>Hi</h1><script>alert(3)</script>"),
    (
        "docs/logo.svg",
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="120" height="40" onload="alert(4)"><script>alert(5)</script></svg>"#,
    ),
];
const ONE_PIXEL_PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGPgL8sDAAGLAPQ8xSAqAAAAAElFTkSuQmCC";

const DOCS: &str = r#"
[plugins.docs]
enabled = true
component = "builtin:files"
allow.dirs = { "/docs" = "docs" }
"#;
const OTHERS: &str = r#"
[plugins.wiki]
enabled = true

[plugins.hello]
enabled = false # until it is reviewed
allow.env = { GREETING = "Hello" }
"#;

#[tokio::test]
#[ignore = "needs Chromium and Node.js: .ci/install-browser"]
async fn the_admin_page_works_in_chromium() {
    let project = site();
    settle().await;
    let admin = Admin::start(&project, &[]).await;
    make_history(&admin).await;

    let mut node = Command::new("node");
    node.arg("tests/external/browser/page.test.js")
        .env("ADMIN_LINK", &admin.link)
        .env("ADMIN_CONFIG", project.path("plugins.toml"));
    Outcome::of(&mut node).success();
}

fn site() -> Project {
    let hostile = r#"configuration.resources = [{ uri = "crm://say/a", name = "<script>alert(2)</script>" }]"#;
    let project = Project::new(&[&accounts(), DOCS, &fixture("crm", hostile), OTHERS].concat());
    for (path, text) in FILES {
        project.write(path, text);
    }
    project.write("docs/dot.png", STANDARD.decode(ONE_PIXEL_PNG).unwrap());
    let hello = std::fs::read(Project::prebuilt("hello")).unwrap();
    project.write("plugins/hello.wasm", &hello);
    project.write("plugins/tickets.wasm", &hello);
    project
}

async fn make_history(admin: &Admin) {
    let ada = admin.server.client_as("ada");
    for _ in 0..10 {
        ada.read("file:///docs/welcome.md").await;
        ada.read("crm://print/%3Cimg%20src=x%20onerror=alert(1)%3E")
            .await;
    }
    ada.read_error("file:///docs/.env").await;
}
