//! The official TypeScript and Python clients, driven by the scripts in `tests/clients`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{HANDSHAKE, MODERN, PATIENCE, Project, fixture};

const FILES: &str = r#"
[plugins.docs]
enabled = true
component = "builtin:files"
allow.dirs = { "/docs" = "data" }
"#;
/// More than a page.
const LISTED: usize = 1200;
/// A client's mode, and the revision that it must arrive at.
const BOTH_ERAS: [(&str, &str); 2] = [("legacy", HANDSHAKE), ("auto", MODERN)];

#[tokio::test]
#[ignore = "needs .ci/install-clients"]
async fn typescript_1() {
    tour("node", "typescript1.ts", &BOTH_ERAS[..1]).await;
}

#[tokio::test]
#[ignore = "needs .ci/install-clients"]
async fn typescript_2() {
    tour("node", "typescript2.ts", &BOTH_ERAS).await;
}

#[tokio::test]
#[ignore = "needs .ci/install-clients"]
async fn python() {
    let python = installed("python/bin/python");
    tour(python.to_str().unwrap(), "tour.py", &BOTH_ERAS).await;
}

pub fn installed(relative: &str) -> PathBuf {
    let home = std::env::home_dir().unwrap();
    let path = home.join(".cache/purvey-ci/clients").join(relative);
    assert!(path.exists(), "no {path:?}; run .ci/install-clients");
    path
}

async fn tour(interpreter: &str, script: &str, eras: &[(&str, &str)]) {
    for (mode, revision) in eras {
        for is_http in [false, true] {
            let project = project_with_scripts();
            let server = match is_http {
                true => Some(project.serve().await),
                false => None,
            };
            let binary = env!("CARGO_BIN_EXE_purvey");
            let target = server.as_ref().map_or(binary, |server| &server.url);
            eprintln!("{script} {mode} {target}");
            let arguments = [script, mode, target];
            let command = project.command_for(interpreter, &arguments);
            assert_eq!(report_of(command).await, expected(revision));
        }
    }
}

/// Node.js looks for packages only beside and above a script.
fn project_with_scripts() -> Project {
    let listed = format!("configuration.count = {LISTED}");
    let project = Project::new(&(FILES.to_owned() + &fixture("test", &listed)));
    project.write("data/note.md", "first");
    project.write("data/café #1.png", [0, 1, 2, 255]);
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients");
    for entry in fs::read_dir(scripts).unwrap().flatten() {
        fs::copy(entry.path(), project.path(entry.file_name())).ok();
    }
    symlink(installed("node_modules"), project.path("node_modules")).unwrap();
    project
}

async fn report_of(command: Command) -> Value {
    let mut command = tokio::process::Command::from(command);
    let output = tokio::time::timeout(2 * PATIENCE, command.kill_on_drop(true).output()).await;
    let output = output.expect("the client finishes").unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    serde_json::from_slice(&output.stdout).unwrap()
}

fn expected(revision: &str) -> Value {
    let (note, image) = ("file:///docs/note.md", "file:///docs/caf%C3%A9%20%231.png");
    let files = ["file:///docs/", image, note].map(str::to_owned);
    let numbered = (0..LISTED).map(|number| format!("test://say/{number:06}"));
    json!({
        "revision": revision,
        "uris": files.into_iter().chain(numbered).collect::<Vec<_>>(),
        "template": "file:///docs/{+path}",
        "completion": ["note.md"],
        "tools": ["list_resources", "read_resource", "search"],
        "tool": [{ "type": "text", "text": "first" }],
        "text": { "uri": note, "mimeType": "text/markdown", "text": "first" },
        "blob": { "uri": image, "mimeType": "image/png", "blob": "AAEC/w==" },
        "denied": -32603,
        "updated": note,
        "edited": { "uri": note, "mimeType": "text/markdown", "text": "second" },
    })
}
