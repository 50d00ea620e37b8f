//! `notifications/tools/list_changed`.

use serde_json::json;

use super::{offered, shop};
use crate::support::{HANDSHAKE, Project, Rpc, Session, accounts, fixture, initialize_params};

const CHANGED: &str = "notifications/tools/list_changed";

#[tokio::test]
async fn a_listener_hears_when_the_catalog_changes_its_tools_and_only_then() {
    let project = Project::new(&fixture("test", "configuration.more = '/data/more'"));
    let server = project.serve().await;
    let (client, last) = (server.client(), "test://say/x?tag=last");
    let wanted = json!({ "toolsListChanged": true, "resourceSubscriptions": [last] });
    let (mut events, agreed) = client.listen(wanted.clone()).await;
    assert_eq!(agreed, wanted);

    project.replace("data/more", r#"{ "count": 1 }"#);
    assert_eq!(client.uris().await.len(), 1);
    project.run(&["invalidate", "last"]).success();
    assert_eq!(events.updated().await, last);

    project.replace("data/more", r#"{ "tools": [{ "name": "action" }] }"#);
    assert_eq!(events.next().await.unwrap()["method"], CHANGED);
    assert_eq!(offered(&client).await, ["test_action"]);
}

#[tokio::test]
async fn a_session_hears_when_a_reload_gives_its_account_a_role() {
    let config = accounts() + &shop("");
    let project = Project::new(&config);
    let server = project.serve().await;
    let session = Session::open(server.client_as("eve"), HANDSHAKE).await;
    assert_eq!(
        session.greeting["capabilities"]["tools"]["listChanged"],
        true
    );
    let mut events = session.events().await;
    assert_eq!(offered(&session).await.len(), 3);

    project.replace("plugins.toml", config.replace("guest", "staff"));
    while events.next().await.unwrap()["method"] != CHANGED {}
    assert!(offered(&session).await.contains(&"shop_payroll".into()));
}

#[tokio::test]
async fn a_client_on_stdio_hears_when_a_plugin_goes() {
    let project = Project::new(&shop(""));
    let stdio = project.stdio(&[]);
    stdio
        .exchange("initialize", initialize_params(HANDSHAKE))
        .await;
    stdio.write("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
    assert_eq!(offered(&stdio).await.len(), 3);

    project.replace("plugins.toml", "plugins.shop.enabled = false");
    while stdio.receive().await.unwrap()["method"] != CHANGED {}
    stdio.send(1, "tools/list", json!({}));
    let listed = loop {
        if let Some(result) = stdio.receive().await.unwrap().get("result") {
            break result.to_string();
        }
    };
    assert!(
        listed.contains("search") && !listed.contains("shop"),
        "{listed}"
    );
}
