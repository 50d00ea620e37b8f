//! The official Rust client, on both transports and in both eras of the protocol.

use rmcp::model::{
    CallToolRequestParams, ProtocolVersion, ReadResourceRequestParams, ResourceContents,
    ResourceUpdatedNotificationParam, ServerNotification, SubscribeRequestParams,
    SubscriptionFilter,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, RoleClient, ServiceError};
use serde_json::json;
use tokio::sync::watch;

use crate::support::{PATIENCE, Project, fixture};

const CATALOG: &str = r#"
configuration.count = 1100
configuration.templates = ["users://{name}"]
configuration.resources = [
  { uri = "users://ada", template = "0", text = "Ada", size = 3, priority = 0.5 },
  { uri = "users://alan", template = "0" },
  { uri = "users://bob", template = "0" },
]
"#;
const WATCHED: &str = "test://file/a.txt";

type Client = RunningService<RoleClient, Updates>;

/// The URI that a session was last told of.
struct Updates(watch::Sender<String>);

impl ClientHandler for Updates {
    async fn on_resource_updated(
        &self,
        params: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.0.send_replace(params.uri);
    }
}

#[tokio::test]
async fn stateless_on_stdio() {
    on_stdio(stateless()).await;
}

#[tokio::test]
async fn stateless_over_http() {
    over_http(stateless()).await;
}

#[tokio::test]
async fn handshake_on_stdio() {
    on_stdio(ClientLifecycleMode::Initialize).await;
}

#[tokio::test]
async fn handshake_over_http() {
    over_http(ClientLifecycleMode::Initialize).await;
}

fn stateless() -> ClientLifecycleMode {
    ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
    }
}

async fn on_stdio(mode: ClientLifecycleMode) {
    let project = Project::new(&fixture("test", CATALOG));
    let command = tokio::process::Command::from(project.command(&["serve"]));
    let child = TokioChildProcess::builder(command).stderr(std::process::Stdio::null());
    tour(&project, child.spawn().unwrap().0, mode).await;
}

async fn over_http(mode: ClientLifecycleMode) {
    let project = Project::new(&fixture("test", CATALOG));
    let server = project.serve().await;
    let config = StreamableHttpClientTransportConfig::with_uri(server.url.as_str());
    let transport = StreamableHttpClientTransport::with_client(server.client().client, config);
    tour(&project, transport, mode).await;
}

async fn tour<E: std::error::Error + Send + Sync + 'static, A>(
    project: &Project,
    transport: impl IntoTransport<RoleClient, E, A>,
    mode: ClientLifecycleMode,
) {
    let is_stateless = !matches!(mode, ClientLifecycleMode::Initialize);
    let tour = async {
        let client = Updates(watch::Sender::default()).serve_with_lifecycle(transport, mode);
        let client = client.await.unwrap();
        lists_and_completes(&client).await;
        reads(&client, if is_stateless { -32602 } else { -32002 }).await;
        calls_tools(&client).await;
        let edit = || project.replace("data/a.txt", "edited");
        let updated = match is_stateless {
            true => listen(&client, edit).await,
            false => subscribe(&client, edit).await,
        };
        assert_eq!(updated, WATCHED);
        let edited = read(&client, WATCHED).await.unwrap();
        assert_eq!(json!(edited)[0]["text"], "edited");
        client.cancel().await.unwrap();
    };
    tokio::time::timeout(2 * PATIENCE, tour).await.unwrap();
}

async fn lists_and_completes(client: &Client) {
    let resources = client.list_all_resources().await.unwrap();
    assert_eq!(resources.len(), 1103);
    let ada = json!(resources[1100]);
    assert_eq!(
        (&ada["uri"], &ada["size"]),
        (&json!("users://ada"), &json!(3))
    );
    assert_eq!(ada["annotations"]["priority"], 0.5);

    let templates = client.list_all_resource_templates().await.unwrap();
    assert_eq!(templates[0].uri_template, "users://{name}");
    let names = client.complete_resource_simple("users://{name}", "name", "a");
    assert_eq!(names.await.unwrap(), ["ada", "alan"]);
}

async fn reads(client: &Client, not_found: i32) {
    let contents = async |uri| json!(read(client, uri).await.unwrap());
    assert_eq!(contents("users://ada").await[0]["text"], "Ada");
    assert_eq!(contents("test://say/café").await[0]["text"], "café");
    assert_eq!(contents("test://blob/4").await[0]["blob"], "AAECAw==");
    let several = contents("test://several?with=users://ada&with=users://bob").await;
    assert_eq!(several[0]["uri"], "users://ada");
    assert_eq!(several[1]["uri"], "users://bob");

    for (uri, code) in [
        ("test://none", not_found),
        ("test://invalid/odd", -32602),
        ("test://say/forbidden", -32603),
    ] {
        match read(client, uri).await {
            Err(ServiceError::McpError(error)) => assert_eq!(error.code.0, code),
            other => panic!("{uri} gave {other:?}"),
        }
    }
}

async fn calls_tools(client: &Client) {
    assert_eq!(client.list_all_tools().await.unwrap().len(), 3);
    let arguments = rmcp::model::object(json!({ "uri": "users://ada" }));
    let call = CallToolRequestParams::new("read_resource").with_arguments(arguments);
    let result = client.call_tool(call).await.unwrap();
    assert_eq!(json!(result.content)[0]["text"], "Ada");
}

async fn listen(client: &Client, edit: impl Fn()) -> String {
    let filter = SubscriptionFilter::builder().resource_subscription(WATCHED);
    let mut stream = client.listen(filter.build()).await.unwrap();
    edit();
    match stream.next().await.unwrap() {
        Some(ServerNotification::ResourceUpdatedNotification(update)) => update.params.uri,
        other => panic!("{other:?}"),
    }
}

#[expect(deprecated, reason = "it is how the handshake revisions subscribe")]
async fn subscribe(client: &Client, edit: impl Fn()) -> String {
    let mut updates = client.service().0.subscribe();
    let subscribed = client.subscribe(SubscribeRequestParams::new(WATCHED));
    subscribed.await.unwrap();
    edit();
    updates.changed().await.unwrap();
    updates.borrow().clone()
}

async fn read(client: &Client, uri: &str) -> Result<Vec<ResourceContents>, ServiceError> {
    let result = client.read_resource(ReadResourceRequestParams::new(uri));
    Ok(result.await?.contents)
}
