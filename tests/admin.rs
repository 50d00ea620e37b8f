//! The admin listener and its JSON API. `external/browser.rs` tests the page.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    Admin, Project, Rpc, accounts, assert_contains, call_id, eventually, fixture, settle, token,
};

const OPERATOR: &str = "the-token-of-the-operator";
const WEBHOOK: &str = "the-token-of-the-webhook";
const SCRAPER: &str = "the-token-of-the-scraper";

async fn serving(config: &str) -> (Project, Admin) {
    let project = Project::new(config);
    let admin = Admin::start(&project, &[]).await;
    (project, admin)
}

async fn becomes(admin: &Admin, id: &str, status: &str) {
    let holds = async || admin.plugin(id).await["status"] == status;
    eventually(&format!("`{id}` is {status}"), holds).await;
}

#[tokio::test]
async fn it_is_off_by_default_and_never_on_the_mcp_listener() {
    let project = Project::new(&fixture("test", ""));
    let server = project.serve().await;
    assert!(!server.log().contains("admin page"));
    for path in ["/", "/api/status", "/metrics"] {
        let client = crate::support::Http::new(&server.url.replace("/mcp", path), None);
        assert_eq!(client.bare(Method::GET).send().await.unwrap().status(), 404);
    }
}

#[tokio::test]
async fn each_token_has_only_its_own_rights() {
    let tokens = format!("[admin]\ninvalidate_token = {WEBHOOK:?}\nmetrics_token = {SCRAPER:?}\n");
    let (_project, admin) = serving(&(tokens + &accounts() + &fixture("test", ""))).await;
    let account = token("ada");
    let cases = [
        (admin.token.as_deref(), [200, 200, 200, 200]),
        (Some(WEBHOOK), [403, 403, 403, 200]),
        (Some(SCRAPER), [403, 200, 403, 403]),
        (Some(&account), [401; 4]),
        (Some(""), [401; 4]),
        (None, [401; 4]),
    ];
    for (token, expected) in cases {
        let (read, tags) = (json!({ "uri": "test://say/a" }), json!({ "tags": ["a"] }));
        let statuses = [
            admin.get("/api/status", token).await.status().as_u16(),
            admin.get("/metrics", token).await.status().as_u16(),
            admin.post("read", token, read).await.0,
            admin.post("invalidate", token, tags).await.0,
        ];
        assert_eq!(statuses, expected, "for {token:?}");
    }
}

#[tokio::test]
async fn tokens_follow_a_reload_and_a_configured_one_is_never_logged() {
    let (project, admin) = serving(&fixture("test", "")).await;
    let configured = format!("[admin]\ntoken = {OPERATOR:?}\n{}", fixture("test", ""));
    project.replace("plugins.toml", configured);
    let status = async |token| admin.get("/api/status", token).await.status();
    eventually("it is taken", async || status(Some(OPERATOR)).await == 200).await;
    assert_eq!(status(admin.token.as_deref()).await, 401);

    let restarted = Admin::start(&project, &[]).await;
    assert_eq!(restarted.token, None);
    assert!(!restarted.server.log().contains(OPERATOR));
}

#[test]
fn weak_and_shared_tokens_are_refused() {
    let shared = format!("[admin]\ntoken = {:?}\n{}", token("ada"), accounts());
    let cases = [
        ("[admin]\ninvalidate_token = \"short\"", "at least 16"),
        (&shared, "`ada` has the same token"),
    ];
    for (config, cause) in cases {
        assert_contains(&Project::new(config).run(&["check"]).failure(3), cause);
    }
}

#[tokio::test]
async fn other_hosts_and_origins_are_refused_even_with_the_token() {
    let allowed = "[server]\nallowed_hosts = [\"admin.test\"]\n\
        allowed_origins = [\"https://app.test\"]\n";
    let (_project, admin) = serving(allowed).await;
    let own = admin.url.trim_start_matches("http://");
    let cases = [
        (own, admin.url.as_str(), 200),
        ("admin.test", "https://admin.test", 200),
        ("rebound.test", "http://rebound.test", 403),
        (own, "http://127.0.0.1:1", 403),
        (own, "https://app.test", 403),
        (own, "null", 403),
    ];
    for (host, origin, expected) in cases {
        let request = admin.request(Method::GET, "/api/status", admin.token.as_deref());
        let request = request.header("host", host).header("origin", origin);
        let status = request.send().await.unwrap().status();
        assert_eq!(status, expected, "{host} from {origin}");
    }
    let page = admin.get("/", None).await;
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert_contains(policy, "default-src 'none'");
}

#[tokio::test]
async fn the_status_has_every_plugin_with_its_activity_and_log() {
    let broken = fixture("broken", "configuration.fail = \"no catalog today\"");
    let (project, admin) = serving(&(fixture("test", "allow.env.KEY = \"hush\"") + &broken)).await;
    project.write("plugins/dropped.wasm", "never opened");
    project.write("plugins/test.wasm", "nor is this");
    let client = admin.server.client();
    client.read("test://print/from-the-provider").await;
    client.read("test://print/from-the-provider").await;
    client.read_error("test://none").await;

    let test = admin.plugin("test").await;
    assert_eq!(test["digest"].as_str().unwrap().len(), 64);
    assert_eq!(
        test["grants"],
        json!(["folder data as /data", "variable KEY"])
    );
    let reads = ["hit", "miss", "not_found", "failed"].map(|name| &test["activity"]["reads"][name]);
    assert_eq!(json!(reads), json!([1, 1, 1, 0]));
    assert!(test["activity"]["missSeconds"]["p50"].is_f64());
    let log = admin.call("log", json!({ "plugin": "test" })).await;
    assert_contains(&log.to_string(), "from-the-provider");

    let problems = admin.plugin("broken").await["problems"].to_string();
    assert_contains(&problems, "no catalog today");
    let log = admin.call("log", json!({ "plugin": "broken" })).await;
    assert_eq!(log["lines"][0]["level"], "ERROR");

    let status = admin.status().await;
    assert!(!status.to_string().contains("hush"));
    let summary = |plugin: &Value| json!([plugin["id"], plugin["status"], plugin["canSwitch"]]);
    let plugins: Value = status["plugins"]
        .as_array()
        .unwrap()
        .iter()
        .map(summary)
        .collect();
    let expected = json!([
        ["test", "serving", true],
        ["broken", "failed", true],
        ["dropped", "not-enabled", true],
        ["test", "not-enabled", false],
    ]);
    assert_eq!(plugins, expected);
}

#[tokio::test]
async fn switching_keeps_comments_and_concurrent_edits() {
    let original = format!("# Mine.\n{}", fixture("test", "")).replace("true", "true # for now");
    let (project, admin) = serving(&original).await;
    let hello = std::fs::read(Project::prebuilt("hello")).unwrap();
    project.write("plugins/hello.wasm", hello);
    project.replace("plugins.toml", format!("# Saved meanwhile.\n{original}"));
    tokio::join!(
        admin.call("disable", json!({ "plugin": "test" })),
        admin.call("enable", json!({ "plugin": "hello", "grants": [] })),
    );
    let file = project.read("plugins.toml");
    assert_contains(&file, "# Saved meanwhile.\n# Mine.\n");
    assert_contains(&file, "enabled = false # for now");
    becomes(&admin, "hello", "serving").await;
    becomes(&admin, "test", "not-enabled").await;
    assert_eq!(admin.server.client().try_text("test://say/a").await, None);
}

#[tokio::test]
async fn a_plugin_is_not_enabled_with_grants_that_the_operator_has_not_seen() {
    let off = |extra| fixture("test", extra).replace("enabled = true", "enabled = false");
    let (project, admin) = serving(&off("")).await;
    let seen = json!({ "plugin": "test", "grants": admin.plugin("test").await["grants"] });
    let widened = off("allow.env.MORE = \"1\"");
    project.replace("plugins.toml", &widened);
    assert_contains(&admin.refusal("enable", seen, 409).await, "have changed");
    let typo = admin
        .refusal("enable", json!({ "plugin": "tesst" }), 409)
        .await;
    assert_contains(&typo, "did you mean `test`?");
    assert_eq!(project.read("plugins.toml"), widened);
}

#[tokio::test]
async fn reads_are_made_as_any_account_and_explained() {
    let (project, admin) = serving(&(accounts() + &fixture("test", ""))).await;
    project.write("data/ada", "hers");
    settle().await;
    let as_ada = json!({ "account": "ada", "uri": "test://own-file" });
    let first = admin.call("read", as_ada.clone()).await;
    assert_eq!(first["contents"][0]["text"], "hers");
    assert_eq!(first["explanation"]["fromCache"], false);
    let why = &admin.call("read", as_ada).await["explanation"];
    assert_eq!(why["fromCache"], true);
    assert_contains(why["sharedWith"].as_str().unwrap(), "id is \"ada\"");
    assert_contains(&why["dependsOn"].to_string(), "data/ada");

    let described = json!({ "id": "someone", "claims": { "team": "red" } });
    let read = json!({ "account": described, "uri": "test://claim/team" });
    assert_eq!(admin.call("read", read).await["contents"][0]["text"], "red");

    let refusals = [
        ("eve", "test://say/staff-only", 403, "said forbidden"),
        ("ada", "test://fail/the-cause", 502, "the-cause"),
        ("ada", "test://none", 404, "no such resource"),
        ("adda", "test://say/a", 400, "did you mean `ada`?"),
    ];
    for (account, uri, status, cause) in refusals {
        let read = json!({ "account": account, "uri": uri });
        assert_contains(&admin.refusal("read", read, status).await, cause);
    }
}

#[tokio::test]
async fn lists_are_searched_paged_and_checked_for_the_account() {
    let entry = "configuration.count = 150\n\
        configuration.resources = [{ uri = \"test://say/staff-only\" }]";
    let (_project, admin) = serving(&(accounts() + &fixture("test", entry))).await;
    let list = async |body| admin.call("resources", body).await;
    let count = |page: &Value| page["items"].as_array().unwrap().len();
    let first = list(json!({})).await;
    let second = list(json!({ "cursor": first["nextCursor"] })).await;
    assert_eq!((count(&first), count(&second)), (100, 50));
    for (account, expected) in [("ada", 1), ("eve", 0)] {
        let page = list(json!({ "account": account, "search": "STAFF" })).await;
        assert_eq!(count(&page), expected);
    }
}

#[tokio::test]
async fn templates_are_completed_and_expanded() {
    let entry = "configuration.templates = [\"pets://{kind}{?age}\"]\n\
        configuration.resources = [{ uri = \"pets://cat\", template = \"0\" }]";
    let (_project, admin) = serving(&fixture("test", entry)).await;
    let found = admin.call("templates", json!({ "search": "pets" })).await;
    let (template, variables) = (
        &found["items"][0]["uriTemplate"],
        &found["items"][0]["variables"],
    );
    let expected =
        json!([{ "name": "kind", "required": true }, { "name": "age", "required": false }]);
    assert_eq!(variables, &expected);
    let typed = json!({ "template": template, "name": "kind", "variables": { "kind": "c" } });
    assert_eq!(
        admin.call("complete", typed).await["values"],
        json!(["cat"])
    );
    let filled = json!({ "template": template, "variables": { "kind": "sea cow", "age": "" } });
    assert_eq!(
        admin.call("expand", filled).await["uri"],
        "pets://sea%20cow"
    );
}

#[tokio::test]
async fn a_webhook_invalidates_only_its_tags() {
    let config = format!(
        "[admin]\ninvalidate_token = {WEBHOOK:?}\n{}",
        fixture("test", "")
    );
    let (_project, admin) = serving(&config).await;
    let client = admin.server.client();
    let (tagged, other) = ("test://say/a?tag=node:1", "test://say/b?tag=node:2");
    let before = [client.read(tagged).await, client.read(other).await];
    let reply = admin
        .post("invalidate", Some(WEBHOOK), json!({ "tags": ["node:1"] }))
        .await;
    assert_eq!(reply, (200, json!({ "invalidated": 1 })));
    assert_ne!(call_id(&client.read(tagged).await), call_id(&before[0]));
    assert_eq!(call_id(&client.read(other).await), call_id(&before[1]));

    let mistakes = [
        (json!({ "tags": [] }), "at least one"),
        (json!({ "tag": "a" }), "expected `tags`"),
    ];
    for (body, cause) in mistakes {
        assert_contains(&admin.refusal("invalidate", body, 400).await, cause);
    }
}
