//! The stdio transport.

use serde_json::{Value, json};

use crate::support::{
    HANDSHAKE, Project, Rpc, Stdio, fixture, initialize_params, modern_params, request, text,
};

/// With one instance and no timeout to speak of, a guest that runs on blocks every read.
pub const ONE_AT_A_TIME: &str = "limits = { concurrency = 1, timeout = '1h' }";

pub fn cancellation(id: u64) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}

fn start_read(stdio: &Stdio, id: u64, uri: &str) {
    stdio.send(id, "resources/read", modern_params(json!({ "uri": uri })));
}

async fn listen(stdio: &Stdio, id: u64, uri: &str) {
    let filter = json!({ "notifications": { "resourceSubscriptions": [uri] } });
    stdio.send(id, "subscriptions/listen", modern_params(filter));
    let first = stdio.receive().await.unwrap();
    assert_eq!(first["method"], "notifications/subscriptions/acknowledged");
    assert_eq!(subscription_of(&first["params"]), id);
}

fn subscription_of(body: &Value) -> &Value {
    &body["_meta"]["io.modelcontextprotocol/subscriptionId"]
}

#[tokio::test]
async fn the_request_after_junk_is_answered() {
    let project = Project::new("");
    let stdio = project.stdio(&[]);
    let cases: [(&[u8], Option<i32>); 12] = [
        (b"", None),
        (b" \t\r", None),
        (b"\xef\xbb\xbf", None),
        (br#"{"jsonrpc":"2.0","id":1,"result":{}}"#, None),
        (br#"{"jsonrpc":"2.0","method":"notifications/odd"}"#, None),
        (b"Content-Length: 52\r", Some(-32700)),
        (b"\xff\xfe\0", Some(-32700)),
        (br#"{"jsonrpc":"2.0","id":1,"meth"#, Some(-32700)),
        (b"42", Some(-32600)),
        (b"[]", Some(-32600)),
        (b"{}", Some(-32600)),
        (
            br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#,
            Some(-32600),
        ),
    ];
    for (junk, code) in cases {
        stdio.write([junk, b"\n"].concat());
        if let Some(code) = code {
            let reply = stdio.receive().await.unwrap();
            assert_eq!(reply["error"]["code"], code, "{}", junk.escape_ascii());
            assert_eq!(reply.get("id"), Some(&Value::Null));
        }
        assert_eq!(stdio.exchange("ping", json!({})).await["result"], json!({}));
    }
}

#[tokio::test]
async fn a_bom_crlf_and_a_last_line_without_an_end_are_read() {
    let project = Project::new(&fixture("test", ""));
    let stdio = project.stdio(&[]);
    let read = request("é", "resources/read", json!({ "uri": "test://say/last" }));
    stdio.write(format!(
        "\u{feff}{}\r\n{read}",
        request(1, "ping", json!({}))
    ));
    stdio.close_input();
    assert_eq!(stdio.receive().await.unwrap()["id"], 1);
    let last = stdio.receive().await.unwrap();
    assert_eq!((&last["id"], text(&last["result"])), (&json!("é"), "last"));
    assert_eq!(stdio.receive().await, None);
    assert!(stdio.server.exit_status().await.success());
}

#[tokio::test]
async fn guests_and_logs_stay_off_the_protocols_pipes() {
    let project = Project::new(&fixture("test", ""));
    let mut command = project.command(&["serve"]);
    command.env("PURVEY_LOG", "purvey=trace");
    let stdio = Stdio::start(command);
    assert_eq!(stdio.text("test://print/chatter").await, "printed");
    stdio.server.logged("chatter").await;
    assert_eq!(stdio.text("test://stdin").await, "Some(0)");
    stdio.close_input();
    assert_eq!(stdio.receive().await, None);
}

#[tokio::test]
async fn a_slow_request_holds_up_no_other() {
    let project = Project::new(&fixture("test", "limits.timeout = '1h'"));
    let stdio = project.stdio(&[]);
    start_read(&stdio, 0, "test://say/slow?then_sleep=3000000");
    stdio.server.logged("sleeping").await;
    (1..=50).for_each(|id| start_read(&stdio, id, &format!("test://say/{id}")));
    let mut answered = Vec::new();
    while answered.len() < 50 {
        let reply = stdio.receive().await.unwrap();
        assert_eq!(text(&reply["result"]), reply["id"].to_string());
        answered.push(reply["id"].as_u64().unwrap());
    }
    answered.sort();
    assert_eq!(answered, Vec::from_iter(1..=50));
}

#[tokio::test]
async fn cancelling_stops_the_guest_and_gets_no_response() {
    let project = Project::new(&fixture("test", ONE_AT_A_TIME));
    let stdio = project.stdio(&[]);
    start_read(&stdio, 1, "test://spin");
    stdio.server.logged("spinning").await;
    stdio.write(format!("{}\n{}\n", cancellation(99), cancellation(1)));
    assert_eq!(stdio.text("test://say/next").await, "next");
    stdio.close_input();
    assert_eq!(stdio.receive().await, None);
}

#[tokio::test]
async fn streams_share_the_pipe_and_are_cancelled_one_by_one() {
    let project = Project::new(&fixture("test", ""));
    let stdio = project.stdio(&[]);
    listen(&stdio, 1, "test://file/a.txt").await;
    listen(&stdio, 2, "test://file/a.txt").await;
    stdio.write(format!("{}\n", cancellation(1)));
    stdio.exchange("ping", json!({})).await;

    project.replace("data/a.txt", "new");
    let update = stdio.receive().await.unwrap();
    assert_eq!(update["params"]["uri"], "test://file/a.txt");
    assert_eq!(subscription_of(&update["params"]), 2);
    stdio.close_input();
    while let Some(message) = stdio.receive().await {
        let body = message.get("result").unwrap_or(&message["params"]);
        assert_eq!(subscription_of(body), 2, "{message}");
    }
}

#[tokio::test]
async fn a_signal_lets_requests_finish_and_ends_streams_with_a_result() {
    let project = Project::new(&fixture("test", ""));
    let stdio = project.stdio(&[]);
    listen(&stdio, 1, "test://say/a").await;
    start_read(&stdio, 2, "test://say/late?then_sleep=500");
    stdio.server.logged("sleeping").await;
    stdio.server.terminate();
    let mut last = [stdio.receive().await, stdio.receive().await].map(Option::unwrap);
    last.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!(subscription_of(&last[0]["result"]), 1);
    assert_eq!(text(&last[1]["result"]), "late");
    assert!(stdio.server.exit_status().await.success());
}

#[tokio::test]
async fn subscribing_thousands_of_times_is_one_subscription() {
    let project = Project::new(&fixture("test", ""));
    let stdio = project.stdio(&[]);
    let params = json!({ "uri": "test://file/a.txt" });
    (stdio.exchange("initialize", initialize_params(HANDSHAKE))).await;
    for _ in 0..2000 {
        let response = stdio.exchange("resources/subscribe", params.clone()).await;
        assert_eq!(response["result"], json!({}));
    }
    stdio.exchange("resources/unsubscribe", params).await;
    let other = json!({ "uri": "test://file/b.txt" });
    stdio.exchange("resources/subscribe", other.clone()).await;
    project.replace("data/a.txt", "new");
    project.replace("data/b.txt", "new");
    assert_eq!(stdio.receive().await.unwrap()["params"], other);
    stdio.close_input();
    while let Some(notification) = stdio.receive().await {
        assert_eq!(notification["params"], other);
    }
}

#[tokio::test]
async fn the_handshake_does_not_wait_for_loading_but_the_first_list_does() {
    let project = Project::new("[plugins.slow]\nenabled = true\nconfiguration.count = 1");
    // A component that cannot be read until the test writes it.
    std::fs::create_dir(project.path("plugins")).unwrap();
    let mut pipe = project.command_for("mkfifo", &["plugins/slow.wasm"]);
    assert!(pipe.status().unwrap().success());
    let stdio = project.stdio(&[]);
    stdio.send(1, "resources/list", json!({}));
    let greeting = stdio.exchange("initialize", initialize_params(HANDSHAKE));
    assert_eq!(greeting.await["result"]["protocolVersion"], HANDSHAKE);
    stdio.result("server/discover", json!({})).await;

    let component = std::fs::read(Project::prebuilt("fixture")).unwrap();
    let path = project.path("plugins/slow.wasm");
    std::thread::spawn(move || std::fs::write(path, component));
    let list = stdio.receive().await.unwrap();
    assert_eq!(list["result"]["resources"][0]["uri"], "test://say/000000");
}
