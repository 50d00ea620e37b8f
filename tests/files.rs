//! `builtin:files` and `hello`, through the real binary.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::time::{Duration, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Project, Rpc, Stdio, assert_contains, settle};

const BASE: &str = "file:///docs/";
const NOT_FOUND: &str = "Resource not found";
const DENIED: &str = "Error while reading resource";

/// Grants `docs/`, in which each of `files` holds its own path.
fn project(files: &[&str], settings: &str) -> Project {
    let project = Project::new(&format!(
        r#"
        [plugins.docs]
        enabled = true
        component = "builtin:files"
        allow.dirs = {{ "/docs" = "./docs" }}
        [plugins.docs.configuration]
        {settings}
        "#
    ));
    fs::create_dir(project.path("docs")).unwrap();
    for path in files {
        project.write(format!("docs/{path}"), path);
    }
    project
}

/// A client that names resources by what follows [`BASE`].
struct Docs {
    client: Stdio,
    project: Project,
}

impl Docs {
    fn start(project: Project) -> Self {
        Self {
            client: project.stdio(&[]),
            project,
        }
    }

    /// The content, or the error's message.
    async fn read(&self, path: &str) -> Result<Value, String> {
        let mut response = self
            .client
            .call("resources/read", json!({ "uri": format!("{BASE}{path}") }))
            .await;
        match response["error"]["message"].as_str() {
            Some(message) => Err(message.to_owned()),
            None => Ok(response["result"]["contents"][0].take()),
        }
    }

    async fn text(&self, path: &str) -> String {
        self.client.text(&format!("{BASE}{path}")).await
    }

    /// What is listed beneath [`BASE`], sorted.
    async fn paths(&self) -> Vec<String> {
        let uris = self.client.uris().await;
        let mut paths: Vec<_> = uris
            .iter()
            .map(|uri| uri.strip_prefix(BASE).unwrap().to_owned())
            .collect();
        paths.sort();
        assert_eq!(paths.remove(0), "", "the granted folder is listed");
        paths
    }

    async fn complete(&self, typed: &str) -> Value {
        self.client
            .complete("file:///docs/{+path}", "path", typed, json!({}))
            .await["values"]
            .take()
    }

    /// Reads every listed URI; each file holds its own path.
    async fn assert_serves_exactly(&self, files: &[&str]) {
        let mut served = Vec::new();
        for path in self.paths().await {
            served.push(self.text(&path).await);
        }
        let mut expected = files.to_vec();
        served.sort();
        expected.sort();
        assert_eq!(served, expected);
    }

    async fn assert_refuses(&self, message: &str, paths: &[&str]) {
        for path in paths {
            assert_eq!(self.read(path).await, Err(message.to_owned()), "{path}");
        }
    }
}

#[tokio::test]
async fn hello_greets() {
    let project = Project::new("[plugins.hello]\nenabled = true\n");
    project.write(
        "plugins/hello.wasm",
        include_bytes!("../plugins/hello.wasm"),
    );
    let content = &project.stdio(&[]).read("test://hello").await["contents"][0];
    assert_eq!(content["text"], r#"{"hello":"world"}"#);
    assert_eq!(content["mimeType"], "application/json");
}

#[tokio::test]
async fn the_list_gives_sizes_types_and_times() {
    let project = project(&["guide/intro.md", "app.ts", "LICENSE"], "");
    let file = File::options()
        .write(true)
        .open(project.path("docs/app.ts"))
        .unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000))
        .unwrap();
    let resources = project.stdio(&[]).resources().await;
    let named = |name: &str| {
        resources
            .iter()
            .find(|resource| resource["name"] == name)
            .unwrap()
    };

    assert_eq!(named("guide/intro.md")["mimeType"], "text/markdown");
    assert_eq!(named("guide/intro.md")["size"], "guide/intro.md".len());
    assert_eq!(named("app.ts")["mimeType"], "text/x-typescript");
    assert_eq!(
        named("app.ts")["annotations"]["lastModified"],
        "2001-09-09T01:46:40Z"
    );
    assert_eq!(named("LICENSE").get("mimeType"), None);
}

#[tokio::test]
async fn every_listed_uri_reads_back() {
    let names = [
        "q#1?.md",
        "100%.txt",
        "a%2Fb",
        "a+b c.txt",
        "re\u{301}sume\u{301}.txt",
        "日本/語.txt",
        "{braces}",
        "back\\slash",
        "new\nline",
        "a@b;c=d&e,f'[g]*!$():",
        "trailing.",
        " lead",
        "v1..v2",
        "-",
        "~",
    ];
    let project = project(&names, "");
    project.write("docs/.gitignore", "*.log\n");
    let docs = Docs::start(project);
    docs.assert_serves_exactly(&names).await;
    assert_eq!(docs.text("a+b c.txt").await, "a+b c.txt");
}

#[tokio::test]
async fn text_is_told_from_blobs() {
    let texts: [(&str, &[u8], &str, &str); 6] = [
        ("empty", b"", "", "text/plain"),
        ("data.json", b"{}", "{}", "application/json"),
        ("bom.txt", b"\xEF\xBB\xBFa\r\nb", "a\r\nb", "text/plain"),
        (
            "little.txt",
            b"\xFF\xFE\xE9\0\x3D\xD8\x00\xDE",
            "é😀",
            "text/plain",
        ),
        ("big.txt", b"\xFE\xFF\0\xE9", "é", "text/plain"),
        (
            "long.txt",
            &[b'x'; 3_000_000],
            &"x".repeat(3_000_000),
            "text/plain",
        ),
    ];
    let blobs: [(&str, &[u8], &str); 5] = [
        (
            "log.gz",
            b"\x1F\x8B\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0",
            "application/gzip",
        ),
        ("latin.txt", b"caf\xE9", "text/plain"),
        ("unmarked-utf16", b"a\0b\0", "application/octet-stream"),
        ("odd-length", b"\xFF\xFEa", "application/octet-stream"),
        (
            "lone-surrogate",
            b"\xFF\xFE\x3D\xD8",
            "application/octet-stream",
        ),
    ];
    let docs = Docs::start(project(&[], ""));
    for (name, bytes, text, mime_type) in texts {
        docs.project.write(format!("docs/{name}"), bytes);
        let content = docs.read(name).await.unwrap();
        assert!(content["text"] == text, "{name}");
        assert_eq!(content["mimeType"], mime_type, "{name}");
    }
    for (name, bytes, mime_type) in blobs {
        docs.project.write(format!("docs/{name}"), bytes);
        let content = docs.read(name).await.unwrap();
        assert_eq!(content["blob"], BASE64_STANDARD.encode(bytes), "{name}");
        assert_eq!(content["mimeType"], mime_type, "{name}");
    }
}

#[tokio::test]
async fn a_folder_reads_as_its_listing() {
    let project = project(
        &[
            "a b.md",
            "sub/one",
            "sub/deep/two",
            "sub/.hidden",
            "sub/x.log",
        ],
        "",
    );
    project.write("docs/.gitignore", "*.log\n");
    let docs = Docs::start(project);

    assert_eq!(
        docs.text("").await,
        "file:///docs/a%20b.md\r\nfile:///docs/sub/\r\n"
    );
    for spelling in ["sub", "sub/"] {
        assert_eq!(
            docs.text(spelling).await,
            "file:///docs/sub/deep/\r\nfile:///docs/sub/one\r\n"
        );
    }
    assert_eq!(docs.read("sub").await.unwrap()["mimeType"], "text/uri-list");
    docs.assert_refuses(
        NOT_FOUND,
        &[
            "missing",
            "missing/",
            "sub/one/",
            "sub/one/more",
            "sub//one",
            "/sub/one",
        ],
    )
    .await;
}

#[tokio::test]
async fn dotfiles_are_out_of_reach() {
    let docs = Docs::start(project(&["open", ".env", ".git/config", "sub/.secret"], ""));
    docs.assert_serves_exactly(&["open"]).await;
    docs.assert_refuses(
        DENIED,
        &[
            ".env",
            "%2Eenv",
            ".git",
            ".git/",
            ".git/config",
            "sub/.secret",
            ".absent",
        ],
    )
    .await;
}

#[tokio::test]
async fn gitignore_files_apply_as_in_git() {
    let served = [
        "keep.log",
        "sub/top.txt",
        "sub/again.log",
        "other/local",
        "BUILD",
        "sub/build",
    ];
    let ignored = [
        "a.log",
        "top.txt",
        "build/out",
        "build/keep.log",
        "sub/deep/b.log",
        "sub/local",
        "clé",
    ];
    let project = project(&[&served[..], &ignored[..]].concat(), "");
    project.write(
        "docs/.gitignore",
        "\u{feff}*.log\r\n# a comment\r\n!keep.log\r\n/top.txt\r\nbuild/\r\nclé\r\n",
    );
    project.write("docs/sub/.gitignore", "!again.log\nlocal");
    let docs = Docs::start(project);

    docs.assert_serves_exactly(&served).await;
    docs.assert_refuses(NOT_FOUND, &ignored).await;
    docs.assert_refuses(
        NOT_FOUND,
        &["build", "build/", "%61.log", "A.LOG", "cle\u{301}"],
    )
    .await;
}

#[tokio::test]
async fn a_new_gitignore_hides_a_file_that_was_read() {
    let docs = Docs::start(project(&["sub/key"], ""));
    settle().await;
    assert_eq!(docs.text("sub/key").await, "sub/key");
    docs.project.write("docs/sub/.gitignore", "key");
    docs.assert_refuses(NOT_FOUND, &["sub/key"]).await;
}

#[tokio::test]
async fn a_read_depends_on_no_folders_entries() {
    let project = project(&["sub/file"], "");
    project.write("docs/.gitignore", "*.log\n");
    settle().await;
    project.write("docs/sibling", "");
    project.write("docs/sub/sibling", "");
    // Both folders have just changed, so a result that depended on either would not be stored.
    let explained = project
        .run(&["read", "file:///docs/sub/file", "--explain", "--json"])
        .success();
    assert_contains(&explained.replace(' ', ""), r#""notStoredBecause":null"#);
}

#[tokio::test]
async fn links_reach_only_what_is_served_anyway() {
    let project = project(
        &["real/file", ".env", "build/out", "private/key"],
        r#"exclude = ["private/"]"#,
    );
    project.write("docs/.gitignore", "build\nignored-link\n");
    project.write("outside", "outside");
    let absolute = project.path("docs/real/file");
    let bad_links = [
        ("dangles", "nowhere"),
        ("loops", "loops"),
        ("leaves", "../outside"),
        ("absolute", absolute.to_str().unwrap()),
        ("to-dotfile", ".env"),
        ("to-ignored", "real/../build/out"),
        ("to-ignored-folder", "build"),
        ("to-excluded", "private/key"),
        ("to-bad-link", "to-dotfile"),
        ("ignored-link", "real/file"),
    ];
    let good_links = [("good", "real/file"), ("folder", "real"), ("real/up", "..")];
    for (name, target) in bad_links.iter().chain(&good_links) {
        symlink(target, project.path(format!("docs/{name}"))).unwrap();
    }
    let docs = Docs::start(project);

    assert_eq!(docs.paths().await, ["good", "real/file"]);
    assert_eq!(
        docs.text("").await,
        "file:///docs/folder/\r\nfile:///docs/good\r\nfile:///docs/real/\r\n"
    );
    for path in ["good", "folder/file", "real/up/folder/file"] {
        assert_eq!(docs.text(path).await, "real/file");
    }
    docs.assert_refuses(NOT_FOUND, &bad_links.map(|(name, _)| name))
        .await;
    docs.assert_refuses(NOT_FOUND, &["to-ignored-folder/out", "real/up/build/out"])
        .await;
}

#[tokio::test]
async fn the_granted_folder_may_be_a_link() {
    let project = project(&["file"], "");
    fs::rename(project.path("docs"), project.path("release")).unwrap();
    symlink("release", project.path("docs")).unwrap();
    Docs::start(project).assert_serves_exactly(&["file"]).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn odd_entries_do_not_spoil_the_rest() {
    use std::os::unix::ffi::OsStrExt;

    let project = project(&["ancient", "plain", "sub/file", "sub/.gitignore/file"], "");
    let folder = project.path("docs");
    fs::write(folder.join(std::ffi::OsStr::from_bytes(b"caf\xE9")), "").unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, folder.join("pipe"), rustix::fs::Mode::RWXU).unwrap();
    File::open(folder.join("ancient"))
        .unwrap()
        .set_modified(UNIX_EPOCH - Duration::from_secs(86_400))
        .unwrap();
    let docs = Docs::start(project);

    docs.assert_serves_exactly(&["ancient", "plain", "sub/file"])
        .await;
    docs.assert_refuses(NOT_FOUND, &["pipe"]).await;
}

#[tokio::test]
async fn include_reveals_only_what_it_names() {
    let served = [
        "plain",
        ".github/workflows/ci.yml",
        ".env.example",
        "dist/a.json",
        "gen/deep/b",
        "conf/c.log",
    ];
    let hidden = [
        ".github/.token",
        ".env",
        "dist/a.js",
        "gen/.cache",
        "conf/.env",
        "vendor/.env.example",
        "gen/x.pem",
    ];
    let settings = r#"
        include = [".github/", ".env.example", "dist/*.json", "gen", "conf/**"]
        exclude = ["*.{pem,key}"]
    "#;
    let project = project(&[&served[..], &hidden[..]].concat(), settings);
    project.write("docs/.gitignore", "dist/\ngen/\nvendor/\n*.log\n");
    let docs = Docs::start(project);

    docs.assert_serves_exactly(&served).await;
    for path in hidden {
        assert!(docs.read(path).await.is_err(), "{path}");
    }
}

#[tokio::test]
async fn exclude_and_only_narrow_what_is_served() {
    let served = [
        "a.md",
        "sub/b.md",
        "sub/drafts/c.md",
        "data/d.csv",
        "old-but-good.md",
    ];
    let settings = r#"
        exclude = ["/drafts/", "old*", "!old-but-good.md"]
        only = ["*.md", "data/"]
    "#;
    let docs = Docs::start(project(
        &[&served[..], &["drafts/e.md", "old.md", "f.rs"]].concat(),
        settings,
    ));

    docs.assert_serves_exactly(&served).await;
    docs.assert_refuses(DENIED, &["drafts/e.md", "drafts/", "old.md"])
        .await;
    docs.assert_refuses(NOT_FOUND, &["f.rs", "drafts"]).await;
}

#[tokio::test]
async fn a_file_that_is_too_large_says_so() {
    let project = project(&[], "");
    File::create(project.path("docs/huge"))
        .unwrap()
        .set_len(5 << 30)
        .unwrap();
    let message = Docs::start(project).read("huge").await.unwrap_err();
    assert_contains(&message, "5368709120 bytes");

    let docs = Docs::start(self::project(&["four", "seven77"], r#"max_size = "4 B""#));
    assert_eq!(docs.text("four").await, "four");
    assert!(docs.read("seven77").await.unwrap_err().contains("max_size"));
}

#[tokio::test]
async fn paths_complete_a_segment_at_a_time() {
    let project = project(
        &[
            "guide/intro.md",
            "guide/Install me.md",
            "guide/in.log",
            "guide/.in",
            "go.md",
            "z",
        ],
        "",
    );
    project.write("docs/.gitignore", "*.log\n");
    let docs = Docs::start(project);

    assert_eq!(docs.complete("").await, json!(["go.md", "guide/", "z"]));
    assert_eq!(docs.complete("gu").await, json!(["guide/"]));
    assert_eq!(
        docs.complete("guide/in").await,
        json!(["guide/Install me.md", "guide/intro.md"])
    );
    for nothing in ["guide/.", "../", "/", "z/", "missing/"] {
        assert_eq!(docs.complete(nothing).await, json!([]), "{nothing}");
    }
}

#[tokio::test]
async fn an_inner_grant_answers_for_its_own_uris() {
    let project = Project::new(
        r#"
        [plugins.docs]
        enabled = true
        component = "builtin:files"
        allow.dirs = { "/docs" = "./docs", "/docs/my api" = "./api" }
        "#,
    );
    project.write("docs/top", "top");
    project.write("docs/my api/covered", "");
    project.write("api/index", "index");
    let docs = Docs::start(project);

    assert_eq!(docs.paths().await, ["my%20api/", "my%20api/index", "top"]);
    assert_eq!(docs.text("my api/index").await, "index");
    docs.assert_refuses(NOT_FOUND, &["my api/covered"]).await;
}

#[test]
fn a_bad_configuration_is_reported_on_loading() {
    let cases = [
        (r#"exlude = ["*.key"]"#, "unknown field `exlude`"),
        (r#"exclude = "*.key""#, "exclude: invalid type"),
        (r#"exclude = ["*.{pem"]"#, "never closed"),
        (r#"only = ["[a"]"#, "never closed"),
        (r#"exclude = ["./private"]"#, "start a glob with `/`"),
        (r#"include = ["!a"]"#, "put it in `exclude`"),
        (r#"max_size = "big""#, "max_size"),
    ];
    for (settings, expected) in cases {
        assert_contains(&project(&[], settings).run(&["check"]).failure(1), expected);
    }
    let ungranted = Project::new("[plugins.docs]\nenabled = true\ncomponent = \"builtin:files\"\n");
    assert_contains(&ungranted.run(&["check"]).failure(1), "allow.dirs");
}
