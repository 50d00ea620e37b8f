//! Which `Host` and `Origin` a request may have, and CORS.

use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::http::{outcome, over_http2};
use crate::support::{Http, Project, Server, accounts, assert_contains};

const BEHIND_A_PROXY: &str = r#"
[server]
allowed_hosts = ["mcp.example.com"]
allowed_origins = ["https://app.example.com"]
"#;

fn list(http: &Http) -> RequestBuilder {
    http.request("resources/list", json!({}))
}

async fn assert_forbidden(request: RequestBuilder, remedy: &str) {
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), 403);
    assert!(
        !response
            .headers()
            .contains_key("access-control-allow-origin")
    );
    assert_contains(&response.text().await.unwrap(), remedy);
}

/// Connects to the server on loopback, and sends `name` as `:authority`.
fn over_http2_as(server: &Server, name: &str) -> Http {
    let mut http = Http::new(&server.url.replace("127.0.0.1", name), None);
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let builder = builder.resolve(name, ([127, 0, 0, 1], 0).into());
    http.client = builder.http2_prior_knowledge().build().unwrap();
    http
}

#[tokio::test]
async fn a_host_is_loopback_or_one_that_was_allowed() {
    let project = Project::new(BEHIND_A_PROXY);
    let server = project.serve().await;
    let from = |host: &str| list(&server.client()).header("host", host);
    for host in ["localhost", "127.0.0.1", "[::1]:80", "MCP.example.com:443"] {
        assert_eq!(outcome(from(host)).await, (200, None), "{host}");
    }
    for host in ["other.example", "localhost.other.example", "example.com"] {
        assert_forbidden(from(host), "`allowed_hosts`").await;
    }
    let forwarded = from("other.example").header("x-forwarded-host", "mcp.example.com");
    assert_forbidden(forwarded, "`allowed_hosts`").await;
}

#[tokio::test]
async fn over_http2_the_authority_is_the_host() {
    let project = Project::new(BEHIND_A_PROXY);
    let server = project.serve().await;
    for http in [
        over_http2(&server.url),
        over_http2_as(&server, "mcp.example.com"),
    ] {
        assert_eq!(outcome(list(&http)).await, (200, None));
    }
    let foreign = list(&over_http2_as(&server, "other.example"));
    assert_forbidden(foreign, "`allowed_hosts`").await;
}

#[tokio::test]
async fn an_origin_is_loopback_or_one_that_was_allowed() {
    let project = Project::new(BEHIND_A_PROXY);
    let server = project.serve().await;
    let from = |origin: &str| list(&server.client()).header("origin", origin);
    for origin in ["http://localhost:6274", "https://app.example.com"] {
        let response = from(origin).send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["access-control-allow-origin"], origin);
        assert_eq!(response.headers()["vary"], "Origin");
    }
    for origin in [
        "null",
        "http://app.example.com",
        "https://app.example.com:8443",
        "https://app.example.com.other.example",
    ] {
        assert_forbidden(from(origin), "`allowed_origins`").await;
    }
    let local_page = from("http://localhost:6274").header("host", "mcp.example.com");
    assert_forbidden(local_page, "`allowed_origins`").await;
}

#[tokio::test]
async fn a_page_can_preflight_without_a_token_and_read_the_challenge() {
    let project = Project::new(&(BEHIND_A_PROXY.to_owned() + &accounts()));
    let server = project.serve().await;
    let (page, wanted) = ("https://app.example.com", "authorization,mcp-method");
    let preflight = |origin: &str| {
        (server.client().bare(Method::OPTIONS))
            .header("origin", origin)
            .header("access-control-request-method", "POST")
            .header("access-control-request-headers", wanted)
    };
    assert_forbidden(preflight("https://other.example"), "`allowed_origins`").await;
    let allowed = preflight(page).send().await.unwrap();
    assert_eq!(allowed.status(), 204);
    let headers = allowed.headers();
    assert_eq!(headers["access-control-allow-origin"], page);
    assert_eq!(headers["access-control-allow-headers"], wanted);
    assert_eq!(headers["access-control-allow-methods"], "POST, GET, DELETE");

    let challenged = list(&server.client()).header("origin", page).send();
    let challenged = challenged.await.unwrap();
    assert_eq!(challenged.status(), 401);
    let exposed = &challenged.headers()["access-control-expose-headers"];
    assert_eq!(exposed, "Mcp-Session-Id, WWW-Authenticate");
}
