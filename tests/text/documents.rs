//! `builtin:documents`, and how the host keeps what it gives.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tokio::sync::OnceCell;

use super::{DOCUMENTS, files, project, sample, samples};
use crate::support::{Outcome, Project, Rpc, accounts, assert_contains};

/// With this, the converter cannot even start.
const CRIPPLED: &str = "limits.memory = '64 KiB'";

/// `extra` is more keys of the converter's entry. Texts are kept in `kept/`.
fn config(extra: &str) -> String {
    format!("cache.dir = 'kept'\n{}{DOCUMENTS}{extra}\n", files(""))
}

/// The first caller compiles the converter for all.
pub async fn with_converter(config: &str) -> Project {
    static COMPILED: OnceCell<String> = OnceCell::const_new();
    let compile = async || Project::new(DOCUMENTS).run(&["test"]).success();
    assert_contains(COMPILED.get_or_init(compile).await, "documents: ok");
    Project::new(config)
}

fn text(project: &Project, name: &str) -> Outcome {
    project.run(&["read", "--text", &format!("file:///d/{name}")])
}

fn expected(name: &str) -> String {
    String::from_utf8(sample(&format!("{name}.md"))).unwrap()
}

fn kept(project: &Project) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(project.path("kept/converted")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn each_sample_gives_its_text_or_the_cause() {
    let project = with_converter(&config("")).await;
    let (client, mut seen) = (project.stdio(&[]), 0);
    for entry in fs::read_dir(samples()).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let (name, kind) = file.rsplit_once('.').unwrap();
        if !["md", "error"].contains(&kind) || name == "README" {
            continue;
        }
        // Letter case is not part of a type.
        let saved_as = name.to_uppercase();
        project.write(format!("data/{saved_as}"), sample(name));
        let read = client.read_tool(json!({ "uri": format!("file:///d/{saved_as}") }));
        let wanted = String::from_utf8(sample(&file)).unwrap();
        match read.await {
            Ok(blocks) => assert_eq!((kind, &blocks[0]), ("md", &wanted), "{name}"),
            Err(message) => assert!(
                kind == "error" && message.contains(wanted.trim()),
                "{name}: {message}"
            ),
        }
        seen += 1;
    }
    assert!(seen > 25);

    for name in ["report.docx", "report.pdf", "sales.xls"] {
        let bytes = sample(name);
        project.write(format!("data/{name}"), &bytes[..bytes.len() / 2]);
        let read = client.read_tool(json!({ "uri": format!("file:///d/{name}") }));
        assert_contains(&read.await.unwrap_err(), "damaged");
    }
}

#[tokio::test]
async fn raw_and_resources_read_give_the_source() {
    let project = with_converter(&config("")).await;
    project.write("data/a.html", "<h1>Title</h1>");
    let (client, uri) = (project.stdio(&[]), "file:///d/a.html");
    let blocks = client.read_tool(json!({ "uri": uri })).await.unwrap();
    assert_eq!(
        blocks,
        [
            "# Title\n",
            "[Converted from text/html; `raw` gives its source.]"
        ]
    );
    let blocks = client.read_tool(json!({ "uri": uri, "raw": true })).await;
    assert_eq!(blocks.unwrap(), ["<h1>Title</h1>"]);
    assert_eq!(client.text(uri).await, "<h1>Title</h1>");

    project.write("data/export.xls", "town\tcups\n");
    let refused = client
        .read_tool(json!({ "uri": "file:///d/export.xls" }))
        .await;
    assert_contains(&refused.unwrap_err(), "`raw` gives its source");

    project.write("data/a.html", "<h1>Other</h1>");
    let blocks = client.read_tool(json!({ "uri": uri })).await.unwrap();
    assert_eq!(blocks[0], "# Other\n");
}

#[tokio::test]
async fn a_document_is_converted_once_and_a_damaged_text_is_not_served() {
    let project = with_converter(&config("")).await;
    project.write("data/a.docx", sample("report.docx"));
    assert_eq!(text(&project, "a.docx").success(), expected("report.docx"));
    let folder = fs::metadata(project.path("kept/converted")).unwrap();
    assert_eq!(folder.permissions().mode() & 0o777, 0o700);

    project.write("plugins.toml", config(CRIPPLED));
    project.write("data/copy.docx", sample("report.docx"));
    assert_eq!(
        text(&project, "copy.docx").success(),
        expected("report.docx")
    );
    let [file] = &kept(&project)[..] else {
        panic!("one text is kept")
    };
    let mut stored = fs::read(file).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("flour"));
    stored[60] ^= 1;
    fs::write(file, stored).unwrap();
    assert_contains(
        &text(&project, "a.docx").failure(1),
        "`limits.memory` under [plugins.documents]",
    );

    project.write("plugins.toml", config(""));
    assert_eq!(text(&project, "a.docx").success(), expected("report.docx"));
}

#[tokio::test]
async fn the_disk_is_bounded_off_limits_and_never_needed() {
    let settings = format!(
        "cache = {{ dir = 'data', disk = '48 KiB' }}\n{}{DOCUMENTS}",
        files("search = false")
    );
    let project = with_converter(&settings).await;
    let client = project.stdio(&[]);
    let convert = async |number: u32| {
        project.write("data/a.html", format!("<p>{number}</p>"));
        let blocks = client.read_tool(json!({ "uri": "file:///d/a.html" })).await;
        assert_eq!(blocks.unwrap()[0], format!("{number}\n"));
    };
    for number in 0..6 {
        convert(number).await;
    }
    let folder = project.path("data/converted");
    assert!((1..=3).contains(&fs::read_dir(&folder).unwrap().count()));
    assert_eq!(client.text("file:///d/").await, "file:///d/a.html\r\n");

    fs::remove_dir_all(&folder).unwrap();
    convert(6).await;
    fs::remove_dir_all(&folder).unwrap();
    fs::write(&folder, "not a folder").unwrap();
    convert(7).await;
}

#[tokio::test]
async fn a_document_that_is_too_large_to_send_is_converted_from_ranges() {
    let project = with_converter(&(files("limits.result = '1 KiB'") + DOCUMENTS)).await;
    project.write("data/a.pdf", sample("report.pdf"));
    assert_eq!(text(&project, "a.pdf").success(), expected("report.pdf"));
    let huge = fs::File::create(project.path("data/huge.pdf")).unwrap();
    huge.set_len(1 << 30).unwrap();
    assert_contains(&text(&project, "huge.pdf").failure(1), "`limits.memory`");
}

#[tokio::test]
async fn a_kept_text_is_given_only_to_those_who_may_read_the_document() {
    let roles = "configuration.roles = { '/a.docx' = ['staff'] }";
    let project = with_converter(&(accounts() + &files(roles) + DOCUMENTS)).await;
    project.write("data/a.docx", sample("report.docx"));
    let (server, arguments) = (project.serve().await, json!({ "uri": "file:///d/a.docx" }));
    let blocks = server.client_as("ada").read_tool(arguments.clone()).await;
    assert_eq!(blocks.unwrap(), [expected("report.docx")]);
    let refused = server.client_as("eve").read_tool(arguments).await;
    assert_eq!(refused.unwrap_err(), "Error while reading resource");
}

#[test]
fn it_is_not_compiled_until_a_document_is_read() {
    let compiled = |extra| {
        let project = project(extra);
        project.write("data/a.txt", "plain");
        let mut read = project.command(&["read", "--text", "file:///d/a.txt"]);
        let read = Outcome::of(read.env("XDG_CACHE_HOME", project.path("cache")));
        assert_eq!(read.success(), "plain");
        let compilers = fs::read_dir(project.path("cache/purvey/compiled/modules")).unwrap();
        let files = compilers.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
        files
            .filter(|file| file.as_ref().unwrap().path().extension().is_none())
            .count()
    };
    assert_eq!([compiled(""), compiled(DOCUMENTS)], [1, 1]);
}

#[tokio::test]
async fn init_enables_it_also_for_a_folder_of_its_name() {
    for folder in ["notes", "documents"] {
        let project = with_converter("").await;
        fs::remove_file(project.path("plugins.toml")).unwrap();
        project.write(format!("{folder}/a.odt"), sample("report.odt"));
        project.run(&["init", folder]).success();
        let read = project.run(&["read", "--text", &format!("file:///{folder}/a.odt")]);
        assert_eq!(read.success(), expected("report.odt"));
    }
}
