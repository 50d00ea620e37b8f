//! What holds on both transports, in the stateless revision and in the handshake ones.

use serde_json::{Value, json};

use crate::support::{
    HANDSHAKE, Http, MODERN, Project, Rpc, Session, Stdio, assert_contains, fixture,
    initialize_params, modern_params, request, settle,
};

enum Client {
    Http(Http),
    HttpHandshake(Session),
    Stdio(Stdio),
    StdioHandshake(Stdio),
}

impl Client {
    fn is_stateless(&self) -> bool {
        matches!(self, Self::Http(_) | Self::Stdio(_))
    }
}

impl Rpc for Client {
    async fn call(&self, method: &str, params: Value) -> Value {
        match self {
            Self::Http(http) => http.call(method, params).await,
            Self::HttpHandshake(session) => session.call(method, params).await,
            Self::Stdio(stdio) => stdio.call(method, params).await,
            Self::StdioHandshake(stdio) => stdio.exchange(method, params).await,
        }
    }
}

async fn with_every_client(project: &Project, check: impl AsyncFn(&Client)) {
    let server = project.serve().await;
    check(&Client::Http(server.client())).await;
    let session = Session::open(server.client(), HANDSHAKE).await;
    check(&Client::HttpHandshake(session)).await;
    check(&Client::Stdio(project.stdio(&[]))).await;
    let stdio = project.stdio(&[]);
    (stdio.exchange("initialize", initialize_params(HANDSHAKE))).await;
    check(&Client::StdioHandshake(stdio)).await;
}

#[tokio::test]
async fn every_failure_and_denial_looks_the_same() {
    let slow = fixture("slow", "limits.timeout = '1s'");
    let closed = fixture("closed", "roles = ['staff']");
    let project = Project::new(&(fixture("test", "") + &slow + &closed));
    with_every_client(&project, async |client| {
        for uri in [
            "test://say/forbidden",
            "test://say/check-error",
            "test://say/check-traps",
            "test://fail/secret",
            "test://trap/secret",
            "slow://say/a?then_sleep=600000",
            "closed://say/a",
        ] {
            let opaque = json!({ "code": -32603, "message": "Error while reading resource" });
            assert_eq!(client.read_error(uri).await, opaque, "{uri}");
        }
    })
    .await;
}

#[tokio::test]
async fn missing_and_malformed_uris_have_their_own_errors() {
    with_every_client(&Project::new(&fixture("test", "")), async |client| {
        let code = if client.is_stateless() {
            -32602
        } else {
            -32002
        };
        for uri in ["nowhere://a", "test://none", "test://empty"] {
            let missing =
                json!({ "code": code, "message": "Resource not found", "data": { "uri": uri } });
            assert_eq!(client.read_error(uri).await, missing);
        }
        for (params, message) in [
            (json!({ "uri": "test://invalid/too%20odd" }), "too odd"),
            (json!({ "uri": "readme.md" }), "no scheme"),
            (json!({ "uri": "test://say/100%" }), "%25"),
            (json!({ "uri": "test://say/{word}" }), "unexpanded template"),
            (json!({ "uri": 7 }), "expected a string"),
            (json!({}), "`uri` is required"),
        ] {
            let error = client.error("resources/read", params).await;
            assert_eq!(error["code"], -32602);
            assert_contains(error["message"].as_str().unwrap(), message);
        }
    })
    .await;
}

#[tokio::test]
async fn max_reply_counts_the_serialised_reply() {
    let project = Project::new(&(fixture("test", "") + "[server]\nmax_reply = '10 kB'"));
    with_every_client(&project, async |client| {
        assert_eq!(client.text("test://repeat/9000").await.len(), 9000);
        // Base64 and escapes take each of these past the limit.
        for uri in ["test://blob/9000", "test://repeat/6000?with=%22"] {
            let error = client.read_error(uri).await;
            assert_eq!(error["code"], -32603);
            let message = error["message"].as_str().unwrap();
            assert_contains(message, "would be 12");
            assert_contains(message, "`max_reply` under [server] allows 10000");
        }
    })
    .await;
}

#[tokio::test]
async fn only_the_stateless_revision_has_its_members_and_methods() {
    with_every_client(&Project::new(&fixture("test", "")), async |client| {
        for method in [
            "resources/read",
            "resources/list",
            "resources/templates/list",
        ] {
            let result = client
                .result(method, json!({ "uri": "test://say/a" }))
                .await;
            let members = json!([result["resultType"], result["ttlMs"], result["cacheScope"]]);
            match client.is_stateless() {
                true => assert_eq!(members, json!(["complete", 0, "private"])),
                false => assert_eq!(members, json!([null, null, null])),
            }
        }
        for method in [
            "ping",
            "logging/setLevel",
            "resources/subscribe",
            "resources/unsubscribe",
        ] {
            let response = client.call(method, json!({ "uri": "test://say/a" })).await;
            match client.is_stateless() {
                true => assert_eq!(response["error"]["code"], -32601),
                false => assert_eq!(response["result"], json!({})),
            }
        }
        assert_eq!(client.error("no/such", json!({})).await["code"], -32601);
    })
    .await;
}

#[tokio::test]
async fn lists_of_nothing_are_empty_rather_than_errors() {
    with_every_client(&Project::new("server.tools = false"), async |client| {
        for (method, member) in [
            ("tools/list", "tools"),
            ("prompts/list", "prompts"),
            ("resources/list", "resources"),
            ("resources/templates/list", "resourceTemplates"),
        ] {
            assert_eq!(client.result(method, json!({})).await[member], json!([]));
        }
    })
    .await;
}

#[tokio::test]
async fn pages_are_large_and_the_last_has_no_cursor() {
    // Templates, because their pages never run out of time on a busy machine.
    let templates: Vec<_> = (1..2100).map(|n| format!("many://{n}/{{x}}")).collect();
    let entry = fixture("test", &format!("configuration.templates = {templates:?}"));
    let project = Project::new(&entry);
    let stdio = project.stdio(&[]);
    let page = async |cursor: &Value| {
        let params = json!({ "cursor": cursor });
        stdio.call("resources/templates/list", params).await
    };
    let size = |page: &Value| page["resourceTemplates"].as_array().unwrap().len();
    let first = &page(&json!("")).await["result"];
    let last = &page(&first["nextCursor"]).await["result"];
    assert_eq!((size(first), size(last)), (1000, 1100));
    assert_eq!(last.get("nextCursor"), None);
    assert_eq!(page(&json!("junk")).await["error"]["code"], -32602);
}

#[tokio::test]
async fn a_caller_who_may_see_nothing_gets_the_same_capabilities() {
    let entry = fixture("test", "roles = ['staff']\nconfiguration.count = 1");
    let project = Project::new(&(entry + "[accounts.ada]\nroles = ['staff']"));
    let (ada, nobody) = (project.stdio(&["--as", "ada"]), project.stdio(&[]));
    assert_eq!((ada.uris().await.len(), nobody.uris().await.len()), (1, 0));
    let discovered = nobody.result("server/discover", json!({})).await;
    assert_eq!(discovered, ada.result("server/discover", json!({})).await);
    let resources = json!({ "subscribe": true, "listChanged": true });
    let capabilities = json!({ "resources": resources, "completions": {}, "prompts": {}, "tools": { "listChanged": true } });
    assert_eq!(discovered["capabilities"], capabilities);
}

#[tokio::test]
async fn the_handshake_keeps_a_known_revision_and_offers_its_newest_for_others() {
    let project = Project::new("");
    let server = project.serve().await;
    for (asked, agreed) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        (HANDSHAKE, HANDSHAKE),
        (MODERN, HANDSHAKE),
        ("2099-01-01", HANDSHAKE),
    ] {
        let greeting = Session::open(server.client(), asked).await.greeting;
        assert_eq!(greeting["protocolVersion"], agreed);
        assert_eq!(greeting["serverInfo"]["name"], "purvey");
    }
}

#[tokio::test]
async fn an_unknown_revision_is_answered_with_the_known_ones() {
    let project = Project::new("");
    let stdio = project.stdio(&[]);
    let mut params = modern_params(json!({}));
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2099-01-01");
    let error = &stdio.exchange("resources/list", params).await["error"];
    assert_eq!(error["code"], -32022);
    let known = json!([MODERN, HANDSHAKE, "2025-06-18", "2025-03-26", "2024-11-05"]);
    let data = json!({ "supported": known, "requested": "2099-01-01" });
    assert_eq!(error["data"], data);
    let discovered = stdio.result("server/discover", json!({})).await;
    assert_eq!(discovered["supportedVersions"], known);
}

#[tokio::test]
async fn only_revision_2025_03_26_has_batches() {
    let project = Project::new(&fixture("test", ""));
    let server = project.serve().await;
    let batch = json!([
        request(1, "resources/read", json!({ "uri": "test://say/a" })),
        { "jsonrpc": "2.0", "method": "notifications/initialized" },
        request(2, "initialize", initialize_params(HANDSHAKE)),
        "junk",
    ]);
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", HANDSHAKE] {
        let stdio = project.stdio(&[]);
        (stdio.exchange("initialize", initialize_params(revision))).await;
        stdio.write(format!("{batch}\n"));
        let session = Session::open(server.client(), revision).await;
        let over_http = session.post(&batch).send().await.unwrap().json().await;
        for reply in [stdio.receive().await.unwrap(), over_http.unwrap()] {
            if revision != "2025-03-26" {
                assert_contains(&reply["error"]["message"].to_string(), "no batches");
                continue;
            }
            let [read, initialize, junk] = &reply.as_array().unwrap()[..] else {
                panic!("{reply}")
            };
            assert_eq!(read["result"]["contents"][0]["text"], "a");
            assert_eq!(initialize["id"], 2);
            assert_eq!(initialize["error"]["code"], -32600);
            assert_eq!(junk["error"]["code"], -32600);
        }
    }
}

#[tokio::test]
async fn freshness_does_not_depend_on_subscribing() {
    let project = Project::new(&fixture("test", ""));
    with_every_client(&project, async |client| {
        project.write("data/a.txt", "before");
        settle().await;
        assert!(client.is_cached("test://file/a.txt").await);
        project.write("data/a.txt", "behind");
        assert_eq!(client.text("test://file/a.txt").await, "behind");
    })
    .await;
}
