//! A site with every kind of rule, whose hidden data a test chooses.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::{Connection, params};
use serde_json::json;

use crate::support::{Mock, MockReply, Project, Server, accounts, fixture, lenient_path};

/// Few, so that guesses often name something.
pub const NAMES: [&str; 5] = ["a", "b", "Cé", "d", "e"];

/// What only staff may see: each name that is present, with its contents.
pub type Secrets = BTreeSet<(&'static str, u8)>;

pub struct Site {
    pub server: Server,
    project: Project,
    _upstream: Mock,
}

const CONFIG: &str = r#"
[plugins.team]
enabled = true
component = "builtin:files"
allow.dirs = { "/team" = "team" }
configuration.exclude = ["drafts/"]
configuration.roles = { "/board/" = ["staff"] }
limits.result = "4 KiB"

[plugins.office]
enabled = true
component = "builtin:files"
roles = ["staff"]
uris = ["file:///team/office/"]
allow.dirs = { "/team/office" = "team/office" }

[plugins.vault]
roles = ["staff"]
uris = ["file:///team/vault/"]

[plugins.db]
enabled = true
component = "builtin:entities"
allow.databases = { main = "sqlite:team/app.db" }

[plugins.db.configuration]
require_canonical_url = false
sql = true
queries.note = { sql = "SELECT * FROM notes WHERE id = :id", parameters.id = {} }
types.notes = { view = "owner = :account", hidden = ["remark"] }
types.salaries = { roles = ["staff"] }

[plugins.wiki]
enabled = true
component = "builtin:http"
allow.http = ["UPSTREAM"]

[plugins.wiki.configuration.routes]
open = { uri = "wiki://{+path}", url = "UPSTREAM/{+path}" }
office = { uri = "wiki://office/{+path}", url = "UPSTREAM/office/{+path}", roles = ["staff"] }
"#;

const FIXTURE: &str = r#"
configuration.list_file = "/data/list"
configuration.more = "/data/tools"
"#;

const BOARD: &str = r#"
roles = ["staff"]
uris = ["board:", "board-tool:"]
configuration.more = "/data/board"
"#;

impl Site {
    pub async fn new(open: &BTreeSet<&'static str>, secrets: &Secrets) -> Self {
        let pages = Arc::new(format!("{secrets:?}"));
        let upstream = Mock::start(move |request| {
            let path = lenient_path(request.uri.path());
            let is_secret = path.split('/').next() == Some("office");
            MockReply::new(200, if is_secret { pages.to_string() } else { path })
        })
        .await;
        let project = Project::new(
            &(accounts()
                + &CONFIG.replace("UPSTREAM", &upstream.url)
                + &fixture("test", FIXTURE)
                + &fixture("board", BOARD)),
        );
        for folder in ["team/office", "team/vault", "team/drafts", "team/board"] {
            std::fs::create_dir_all(project.path(folder)).unwrap();
        }
        write(&project, "team/.gitignore", "*.key");
        write(&project, "data/list", "");
        symlink("office", project.path("team/shortcut")).unwrap();
        let database = Connection::open(project.path("team/app.db")).unwrap();
        let schema = "CREATE TABLE notes (id TEXT PRIMARY KEY, owner TEXT, remark TEXT);
                      CREATE TABLE salaries (id TEXT PRIMARY KEY, amount INTEGER)";
        database.execute_batch(schema).unwrap();
        for name in open {
            write(&project, &format!("team/{name}"), &format!("{name} shared"));
            list(&project, name);
            let insert = "INSERT INTO notes VALUES (?, 'eve', '')";
            database.execute(insert, [name]).unwrap();
        }
        hide(&project, secrets);
        Self {
            server: project.serve().await,
            project,
            _upstream: upstream,
        }
    }

    pub fn hide(&self, secrets: &Secrets) {
        hide(&self.project, secrets);
    }

    pub fn invalidate(&self, tag: &str) {
        self.project.run(&["invalidate", tag]).success();
    }
}

fn hide(project: &Project, secrets: &Secrets) {
    offer_tools(project, secrets);
    let database = Connection::open(project.path("team/app.db")).unwrap();
    for (name, value) in secrets {
        for place in [
            "office/{}",
            "vault/{}",
            "drafts/{}",
            "board/{}",
            ".{}",
            "{}.key",
        ] {
            let path = format!("team/{}", place.replace("{}", name));
            // Most are read whole, and some only in ranges.
            let lines = if *value == 2 { 3000 } else { 1 };
            write(
                project,
                &path,
                &format!("{value}\nshared {name}\n").repeat(lines),
            );
        }
        symlink(
            format!("board/{name}"),
            project.path(format!("team/{name}.minutes")),
        )
        .ok();
        symlink(
            format!("office/{name}"),
            project.path(format!("team/{name}.link")),
        )
        .ok();
        list(project, &format!("{name}-staff-only"));
        for statement in [
            "INSERT INTO notes VALUES (?1, 'ada', ?2) ON CONFLICT DO UPDATE SET remark = ?2",
            "REPLACE INTO salaries VALUES (?1, ?2)",
        ] {
            database.execute(statement, params![name, value]).unwrap();
        }
    }
}

/// One tool for anyone, and for each secret one that its own `roles` hide, and one that its plugin's do.
fn offer_tools(project: &Project, secrets: &Secrets) {
    let tools = |scheme: &'static str, roles: &'static [&str]| {
        secrets.iter().map(move |(name, value)| {
            let uri = format!("{scheme}-tool://{name}/{value}{{?word}}");
            json!({ "name": format!("{name}{value}"), "uri": uri, "roles": roles })
        })
    };
    let open = json!({ "name": "action" });
    let own: Vec<_> = tools("test", &["staff"]).chain([open]).collect();
    project.replace("data/tools", json!({ "tools": own }).to_string());
    let board: Vec<_> = tools("board", &[]).collect();
    project.replace("data/board", json!({ "tools": board }).to_string());
}

fn list(project: &Project, name: &str) {
    let listed = project.read("data/list") + &format!("test://say/{name}\n");
    project.replace("data/list", listed);
}

/// Lists show a file's time, so both sites give it the same.
fn write(project: &Project, path: &str, text: &str) {
    project.write(path, text);
    let file = File::open(project.path(path)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
}
