//! Who is offered which tools.

use serde_json::json;

use super::{offered, received, refusal, shop};
use crate::support::{Project, Rpc, accounts, fixture};

#[tokio::test]
async fn without_one_of_its_roles_neither_a_tool_nor_its_template_exists() {
    let listed = "configuration.resources = [{ uri = 'db://payroll', template = 'payroll' }]";
    for extra in ["", listed] {
        let project = Project::new(&(accounts() + &shop(extra)));
        let server = project.serve().await;
        let (ada, eve) = (server.client_as("ada"), server.client_as("eve"));
        assert!(offered(&ada).await.contains(&"shop_payroll".into()));
        assert_eq!(received(&ada, "shop_payroll", json!({})).await, json!([]));

        assert_eq!(
            offered(&eve).await,
            ["shop_action", "shop_query", "shop_orders"]
        );
        assert_eq!(
            refusal(&eve, "shop_payroll").await,
            refusal(&eve, "shop_nothing").await
        );
        assert_eq!(
            eve.read_error("db://payroll").await["message"],
            "Resource not found"
        );
        let everything = [
            eve.result("resources/templates/list", json!({})).await,
            eve.result("resources/list", json!({})).await,
            eve.search(json!({ "query": "payroll" })).await.into(),
        ];
        assert!(!json!(everything).to_string().contains("db://payroll"));
    }
}

#[tokio::test]
async fn a_plugins_roles_hide_its_tools_and_whether_it_is_down() {
    let down = fixture(
        "down",
        "roles = ['staff']\nconfiguration.fail = 'no catalog'",
    );
    let project = Project::new(&(accounts() + &down + &shop("roles = ['staff']")));
    let server = project.serve().await;
    let eve = server.client_as("eve");
    assert_eq!(offered(&server.client_as("ada")).await.len(), 4);
    assert_eq!(offered(&eve).await, [""; 0]);
    for tool in ["shop_query", "down_query"] {
        assert_eq!(refusal(&eve, tool).await, refusal(&eve, "nothing").await);
    }
}

#[tokio::test]
async fn a_callers_own_catalog_gives_their_own_tools() {
    let project = Project::new(&(accounts() + &fixture("test", "configuration.own_tools = true")));
    project.write("data/ada", json!({ "name": "action" }).to_string());
    let server = project.serve().await;
    let (ada, bob) = (server.client_as("ada"), server.client_as("bob"));
    assert_eq!(offered(&ada).await, ["test_action"]);
    let called = ada.tool("test_action", json!({ "action": "id" })).await;
    assert_eq!(called.unwrap(), ["ada"]);
    assert_eq!(offered(&bob).await, [""; 0]);
    assert_eq!(
        refusal(&bob, "test_action").await,
        refusal(&bob, "nothing").await
    );
}

#[tokio::test]
async fn what_roles_guard_is_never_public() {
    let public = "auth.anonymous = true\ncache.scope = 'public'\n";
    let project = Project::new(&(public.to_owned() + &accounts() + &shop("")));
    let server = project.serve().await;
    let ada = server.client_as("ada");
    assert_eq!(ada.read("db://query?sql=1").await["cacheScope"], "public");
    assert_eq!(ada.read("db://payroll").await["cacheScope"], "private");
    assert_eq!(
        ada.result("tools/list", json!({})).await["cacheScope"],
        "private"
    );
}
