//! `builtin:http` in front of an upstream on loopback.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use crate::support::{
    Mock, MockReply, Project, Rpc, accounts, assert_contains, property_config, text,
};

/// `routes` may write `API` for the granted URL.
fn project(upstream: &Mock, routes: &str) -> Project {
    let api = format!("{}/api", upstream.url);
    Project::new(&format!(
        "{}[plugins.web]\nenabled = true\ncomponent = 'builtin:http'\n\
         allow.http = [{{ url = '{api}', headers = {{ api-key = 'the-key' }} }}]\n\
         [plugins.web.configuration.routes]\n{}",
        accounts(),
        routes.replace("API", &api)
    ))
}

async fn echo() -> Mock {
    Mock::start(|request| MockReply::new(200, request.uri.to_string())).await
}

#[tokio::test]
async fn routes_are_listed_and_read_with_the_hosts_key() {
    let upstream = Mock::start(|request| match request.uri.path() {
        "/api/logo" => MockReply::new(200, vec![0x89, 0]).header("content-type", "image/png"),
        _ => MockReply::new(200, "{}").header("content-type", "text/plain"),
    })
    .await;
    let project = project(
        &upstream,
        "logo = { uri = 'web://logo', url = 'API/logo', title = 'Logo' }
         user = { uri = 'web://users/{id}', url = 'API/users/{id}', description = 'A user.', \
                  mime_type = 'application/json', roles = ['staff'] }",
    );
    let server = project.serve().await;
    let (ada, eve) = (server.client_as("ada"), server.client_as("eve"));
    assert_eq!(
        ada.resources().await,
        [json!({ "uri": "web://logo", "name": "logo", "title": "Logo" })]
    );
    let templates = ada.result("resources/templates/list", json!({})).await;
    assert_eq!(templates["resourceTemplates"][0]["description"], "A user.");
    assert_eq!(eve.read_error("web://users/1").await["code"], -32603);
    assert!(upstream.received().is_empty());

    assert_eq!(
        ada.read("web://users/1").await["contents"][0]["mimeType"],
        "application/json"
    );
    let [request] = &upstream.received()[..] else {
        panic!("one read is one request");
    };
    assert_eq!(request.headers()["api-key"], "the-key");
    assert_eq!(request.headers()["accept"], "application/json");
    let logo = eve.read("web://logo").await;
    assert_eq!(
        logo["contents"],
        json!([{ "uri": "web://logo", "mimeType": "image/png", "blob": "iQA=" }])
    );
}

#[tokio::test]
async fn variables_are_encoded_for_their_place() {
    let upstream = echo().await;
    let project = project(
        &upstream,
        "file = { uri = 'web://file/{+path}', url = 'API/é/{+path}?raw' }
         tree = { uri = 'web://tree{/parts*}{?as}', url = 'API/tree{/parts*}{.as}' }
         find = { uri = 'web://find{?title,tag*}', url = 'API/find?filter[title]={title}{&tag*}' }
         user = { uri = 'web://user{?name}', url = 'API/users/{name}/profile' }",
    );
    let client = project.stdio(&[]);
    for (uri, sent) in [
        (
            "web://file/a b/c%3F%23%252F",
            "/api/%C3%A9/a%20b/c%3F%23%252F?raw",
        ),
        ("web://tree/a/b?as=csv", "/api/tree/a/b.csv"),
        ("web://tree", "/api/tree"),
        (
            "web://find?title=a%26b=c+d",
            "/api/find?filter%5Btitle%5D=a%26b%3Dc%2Bd",
        ),
        ("web://find?tag=a&tag=b", "/api/find?tag=a&tag=b"),
        ("web://find", "/api/find"),
    ] {
        assert_eq!(client.text(uri).await, sent);
    }
    for query in [
        "",
        "?name=",
        "?name=..",
        "?name=..%2Fadmin",
        "?name=..%5Cadmin",
        "?name=..;x",
    ] {
        assert_eq!(
            client.read_error(&format!("web://user{query}")).await["code"],
            -32602,
            "{query}"
        );
    }

    let mut runner = TestRunner::new(property_config(1));
    let names = prop::collection::vec("x[%/?#&=;+ é{}2F\\r\\n]{0,8}", 50);
    for name in names.new_tree(&mut runner).unwrap().current() {
        let sent = client
            .text(&format!(
                "web://user?name={}",
                utf8_percent_encode(&name, NON_ALPHANUMERIC)
            ))
            .await;
        let ["", "api", "users", segment, "profile"] =
            sent.split(['/', '?', '#']).collect::<Vec<_>>()[..]
        else {
            panic!("{name:?} left its segment: {sent}");
        };
        assert_eq!(percent_decode_str(segment).decode_utf8_lossy(), name);
    }
}

#[tokio::test]
async fn an_error_is_one_request_whose_body_goes_nowhere() {
    let upstream = Mock::start(|request| {
        let status = request
            .uri
            .path()
            .trim_start_matches("/api/")
            .parse()
            .unwrap();
        MockReply::new(status, "a stack trace").header("cache-control", "max-age=600")
    })
    .await;
    let project = project(
        &upstream,
        "status = { uri = 'web://{code}', url = 'API/{code}', max_age = 600 }",
    );
    let client = project.stdio(&[]);
    for status in [404, 410] {
        assert_eq!(
            client.read_error(&format!("web://{status}")).await["message"],
            "Resource not found"
        );
    }
    for status in [401, 401, 403, 400, 302, 500, 500] {
        let error = client.read_error(&format!("web://{status}")).await;
        assert_eq!(
            error,
            json!({ "code": -32603, "message": "Error while reading resource" })
        );
    }
    assert_eq!(upstream.received().len(), 9);
    assert!(
        !client
            .server
            .logged("status 500")
            .await
            .contains("stack trace")
    );
}

#[tokio::test]
async fn redirects_are_followed_within_the_grant() {
    let elsewhere = echo().await;
    let away = format!("{}/api/new", elsewhere.url);
    let upstream = Mock::start(move |request| {
        let location = match request.uri.path() {
            "/api/old/near" => "../new?page[size]=2#top",
            "/api/old/loop" => "loop",
            "/api/old/outside" => "/private",
            "/api/old/away" => &away,
            _ => return MockReply::new(200, request.uri.to_string()),
        };
        MockReply::new(302, "").header("location", location)
    })
    .await;
    let project = project(
        &upstream,
        "old = { uri = 'web://{name}', url = 'API/old/{name}' }",
    );
    let client = project.stdio(&[]);
    assert_eq!(
        text(&client.read("web://near").await),
        "/api/new?page%5Bsize%5D=2"
    );
    for name in ["loop", "outside", "away"] {
        assert_eq!(
            client.read_error(&format!("web://{name}")).await["code"],
            -32603
        );
    }
    assert!(elsewhere.received().is_empty());
    assert!(
        upstream
            .received()
            .iter()
            .all(|request| request.uri().path().starts_with("/api/"))
    );
}

#[tokio::test]
async fn max_age_keeps_a_result_until_its_tag_is_invalidated() {
    let upstream = echo().await;
    let project = project(
        &upstream,
        "kept = { uri = 'web://kept/{id}', url = 'API/{id}', max_age = 600, tags = ['node:{id}'] }
         live = { uri = 'web://live', url = 'API/live' }",
    );
    let client = project.stdio(&[]);
    let requests_for = async |uri| {
        let before = upstream.received().len();
        client.read(uri).await;
        client.read(uri).await;
        upstream.received().len() - before
    };
    assert_eq!(requests_for("web://live").await, 2);
    assert_eq!(requests_for("web://kept/1").await, 1);
    assert_eq!(requests_for("web://kept/2").await, 1);
    project.run(&["invalidate", "node:1"]).success();
    assert_eq!(requests_for("web://kept/1").await, 1);
    assert_eq!(requests_for("web://kept/2").await, 0);
}

#[tokio::test]
async fn a_bad_route_is_named_at_load() {
    let upstream = echo().await;
    for (rest, cause) in [
        ("url = 'API/{name}'", "`uri` has no variable {name}"),
        (
            "url = 'API/', tags = ['{name}']",
            "`uri` has no variable {name}",
        ),
        ("url = 'API/{id'", "never closed"),
        ("url = '/users/{id}'", "must start with https://"),
        (
            "url = 'https://{id}.example.com/'",
            "may not go in the host",
        ),
        ("url = 'API/', maxage = 5", "unknown field `maxage`"),
    ] {
        let project = project(
            &upstream,
            &format!("user = {{ uri = 'web://{{id}}', {rest} }}"),
        );
        let output = project.run(&["check"]).failure(1);
        assert_contains(&output, "routes.user");
        assert_contains(&output, cause);
    }
}
