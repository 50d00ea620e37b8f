//! The limits in `docs/protocol.md`, each at its value and just past it.

use futures::future::join_all;
use reqwest::{Body, Method};
use serde_json::{Value, json};

use crate::http::{outcome, over_http2};
use crate::support::{
    HANDSHAKE, Project, Rpc, Session, assert_contains, fixture, modern_params, request,
};

const MESSAGE_BYTES: usize = 4 << 20;

/// A message of some size, depth or length.
type MessageOf<'a> = &'a dyn Fn(usize) -> String;

fn ping_of_size(bytes: usize) -> String {
    let ping = |padding: &str| request(1, "ping", json!({ "padding": padding })).to_string();
    ping(&"x".repeat(bytes - ping("").len()))
}

#[track_caller]
fn assert_refused(response: &Value, reason: &str) {
    assert_contains(&response["error"]["message"].to_string(), reason);
}

#[tokio::test]
async fn size_nesting_batch_and_id_on_stdio() {
    let project = Project::new("");
    let stdio = project.stdio(&[]);
    let ping = |id: Value, params| request(id, "ping", params).to_string();
    let nested = |depth| {
        let arrays = (2..depth).fold(json!(0), |inner, _| json!([inner]));
        ping(json!(1), json!({ "x": arrays }))
    };
    let batch = |count| json!(vec![request(1, "ping", json!({})); count]).to_string();
    let with_id = |bytes: usize| ping(json!("x".repeat(bytes - 2)), json!({}));
    let cases: [(MessageOf<'_>, usize, &str); 4] = [
        (&ping_of_size, MESSAGE_BYTES, "limit of 4194304 bytes"),
        (&nested, 64, "more than 64 deep"),
        (&batch, 100, "1 to 100 messages"),
        (&with_id, 1024, "short string"),
    ];
    for (message, limit, reason) in cases {
        for past in [limit + 1, limit * 2] {
            stdio.write(message(past) + "\n");
            assert_refused(&stdio.receive().await.unwrap(), reason);
        }
        stdio.write(message(limit) + "\r\n");
        let reply = stdio.receive().await.unwrap();
        assert_eq!(reply.get(0).unwrap_or(&reply)["result"], json!({}));
    }
}

#[tokio::test]
async fn size_over_http_whether_declared_or_not() {
    let project = Project::new("");
    let server = project.serve().await;
    let post = |body: Body| {
        let post = server.client().bare(Method::POST);
        post.header("content-type", "application/json").body(body)
    };
    let chunked = |text: String| Body::wrap_stream(futures::stream::iter([anyhow::Ok(text)]));
    let at_limit = post(ping_of_size(MESSAGE_BYTES).into());
    assert_eq!(outcome(at_limit).await, (200, None));
    let past_limit = post(chunked(ping_of_size(MESSAGE_BYTES + 1)));
    assert_eq!(outcome(past_limit).await, (413, Some(-32600)));

    // The answer comes although the body never does.
    let endless = Body::wrap_stream(futures::stream::pending::<anyhow::Result<String>>());
    let declared = post(endless).header("content-length", MESSAGE_BYTES + 1);
    assert_eq!(outcome(declared).await, (413, Some(-32600)));
}

#[tokio::test]
async fn uri_length_in_the_body_and_its_header() {
    let project = Project::new(&fixture("test", ""));
    let server = project.serve().await;
    let longest = format!("{:x<16384}", "test://say/");
    for http in [server.client(), over_http2(&server.url)] {
        assert!(longest.ends_with(&http.text(&longest).await));
        let response = http.call("resources/read", json!({ "uri": format!("{longest}x") }));
        assert_refused(&response.await, "limit of 16384 bytes");
        let start = "test://say/it?path=";
        let query = start.to_owned() + &"x".repeat(131_072 - start.len());
        assert_eq!(http.text(&query).await, "it");
        let response = http.call("resources/read", json!({ "uri": format!("{query}x") }));
        assert_refused(&response.await, "131072 with its query");
    }
}

#[tokio::test]
async fn the_default_reply_stays_below_what_clients_drop() {
    let project = Project::new(&fixture("test", ""));
    let stdio = project.stdio(&[]);
    let uri = format!("test://blob/{}", 8 << 20);
    let response = stdio.call("resources/read", json!({ "uri": uri })).await;
    assert_refused(&response, "`max_reply` under [server] allows 10000000");
}

#[tokio::test]
async fn max_reply_covers_a_whole_batch() {
    let project = Project::new(&(fixture("test", "") + "[server]\nmax_reply = '10 kB'"));
    let stdio = project.stdio(&[]);
    let read = request(1, "resources/read", json!({ "uri": "test://repeat/6000" }));
    stdio.write(format!("[{read},{read}]\n"));
    let replies = stdio.receive().await.unwrap();
    assert!(replies[0]["result"].is_object());
    assert_refused(&replies[1], "`max_reply`");
}

#[tokio::test]
async fn subscriptions_of_one_client() {
    let project = Project::new(&fixture("test", ""));
    let stdio = project.stdio(&[]);
    let uris: Vec<_> = (0..=1000).map(|n| format!("test://say/{n}")).collect();
    let filter = json!({ "notifications": { "resourceSubscriptions": uris } });
    let response = stdio.call("subscriptions/listen", filter).await;
    assert_refused(&response, "1000 URIs for a client");

    let change = async |method, uri: &str| stdio.exchange(method, json!({ "uri": uri })).await;
    for uri in &uris[1..] {
        assert_eq!(
            change("resources/subscribe", uri).await["result"],
            json!({})
        );
    }
    let response = change("resources/subscribe", &uris[0]).await;
    assert_refused(&response, "1000 URIs for a client");
    change("resources/unsubscribe", &uris[1]).await;
    let response = change("resources/subscribe", &uris[0]).await;
    assert_eq!(response["result"], json!({}));
}

#[tokio::test]
async fn streams_on_stdio() {
    let project = Project::new("");
    let stdio = project.stdio(&[]);
    let filter = json!({ "notifications": {} });
    for id in 0..256 {
        stdio.send(id, "subscriptions/listen", modern_params(filter.clone()));
        let first = stdio.receive().await.unwrap();
        assert_eq!(first["method"], "notifications/subscriptions/acknowledged");
    }
    let response = stdio.call("subscriptions/listen", filter).await;
    assert_refused(&response, "the limit is 256");
}

#[tokio::test]
async fn streams_over_http() {
    let project = Project::new("");
    let server = project.serve().await;
    let mut open = Vec::new();
    for _ in 0..100 {
        let connection = over_http2(&server.url);
        open.extend(join_all((0..100).map(|_| connection.listen(json!({})))).await);
    }
    let filter = json!({ "notifications": {} });
    let one_more = server.client().request("subscriptions/listen", filter);
    let response = one_more.send().await.unwrap();
    assert_eq!(response.status(), 503);
    let response: Value = response.json().await.unwrap();
    assert_refused(&response, "the limit is 10000");
    assert_eq!(response["id"], 1);
}

#[tokio::test]
async fn the_session_idle_for_longest_makes_room() {
    let project = Project::new("");
    let server = project.serve().await;
    let http = server.client();
    let open = || Session::open(http.clone(), HANDSHAKE);
    let (streaming, oldest, newer) = (open().await, open().await, open().await);
    let _events = streaming.events().await;
    for _ in 3..=10_000 {
        open().await;
    }
    for (session, status) in [(streaming, 200), (oldest, 404), (newer, 200)] {
        let ping = session.post(&request(1, "ping", json!({})));
        assert_eq!(outcome(ping).await.0, status);
    }
}
