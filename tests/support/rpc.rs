use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};

use super::PATIENCE;

pub const MODERN: &str = "2026-07-28";

/// Adds what every request of the newest revision carries.
pub fn modern_params(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    params
}

/// The text of a read's first content.
#[track_caller]
pub fn text(result: &Value) -> &str {
    result["contents"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {result}"))
}

/// Which call of the fixture made a result. It repeats only if the result was cached.
#[track_caller]
pub fn call_id(result: &Value) -> &str {
    result["contents"][0]["_meta"]["call"]
        .as_str()
        .unwrap_or_else(|| panic!("no call in {result}"))
}

/// A client of the newest revision that shows the wire as it is.
#[expect(
    async_fn_in_trait,
    reason = "no test sends these futures to another thread"
)]
pub trait Rpc {
    /// The whole response.
    async fn call(&self, method: &str, params: Value) -> Value;

    async fn result(&self, method: &str, params: Value) -> Value {
        let mut response = self.call(method, params.clone()).await;
        assert!(
            response["result"].is_object(),
            "{method} {params} gave {response}"
        );
        response["result"].take()
    }

    async fn error(&self, method: &str, params: Value) -> Value {
        let mut response = self.call(method, params.clone()).await;
        assert!(
            response["error"].is_object(),
            "{method} {params} gave {response}"
        );
        response["error"].take()
    }

    async fn read(&self, uri: &str) -> Value {
        self.result("resources/read", json!({ "uri": uri })).await
    }

    /// The blocks that `read_resource` gives, or its message. Blocks without text are JSON.
    async fn read_tool(&self, arguments: Value) -> Result<Vec<String>, String> {
        self.tool("read_resource", arguments).await
    }

    /// What `search` says, if it succeeds.
    async fn search(&self, arguments: Value) -> String {
        self.tool("search", arguments).await.unwrap().concat()
    }

    async fn tool(&self, name: &str, arguments: Value) -> Result<Vec<String>, String> {
        let call = json!({ "name": name, "arguments": arguments });
        let result = self.result("tools/call", call).await;
        let shown = |block: &Value| block["text"].as_str().map_or(block.to_string(), Into::into);
        let blocks: Vec<_> = result["content"]
            .as_array()
            .unwrap()
            .iter()
            .map(shown)
            .collect();
        match result["isError"].as_bool().unwrap() {
            true => Err(blocks.concat()),
            false => Ok(blocks),
        }
    }

    /// What `tools/list` has, by name.
    async fn tools(&self) -> serde_json::Map<String, Value> {
        let listed = self.result("tools/list", json!({})).await;
        let named = |tool: &Value| (tool["name"].as_str().unwrap().to_owned(), tool.clone());
        listed["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(named)
            .collect()
    }

    async fn read_error(&self, uri: &str) -> Value {
        self.error("resources/read", json!({ "uri": uri })).await
    }

    async fn text(&self, uri: &str) -> String {
        text(&self.read(uri).await).to_owned()
    }

    /// None if the read gave an error.
    async fn try_text(&self, uri: &str) -> Option<String> {
        let response = self.call("resources/read", json!({ "uri": uri })).await;
        response.get("result").map(|result| text(result).to_owned())
    }

    /// Whether two reads of a fixture's URI come from one call.
    async fn is_cached(&self, uri: &str) -> bool {
        call_id(&self.read(uri).await) == call_id(&self.read(uri).await)
    }

    /// The entries of every page.
    async fn resources(&self) -> Vec<Value> {
        let (mut resources, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.result("resources/list", params).await;
            resources.extend_from_slice(page["resources"].as_array().unwrap());
            match page.get("nextCursor") {
                Some(cursor) => params = json!({ "cursor": cursor }),
                None => return resources,
            }
        }
    }

    async fn uris(&self) -> Vec<String> {
        let resources = self.resources().await;
        resources
            .iter()
            .map(|entry| entry["uri"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The `completion` of variable `name`, given the `known` ones.
    async fn complete(&self, template: &str, name: &str, value: &str, known: Value) -> Value {
        let params = json!({
            "ref": { "type": "ref/resource", "uri": template },
            "argument": { "name": name, "value": value },
            "context": { "arguments": known },
        });
        self.result("completion/complete", params).await["completion"].take()
    }
}

#[derive(Clone)]
pub struct Http {
    pub client: reqwest::Client,
    pub url: String,
    token: Option<String>,
}

/// A stream of server-sent events.
pub struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Http {
    pub fn new(url: &str, token: Option<&str>) -> Self {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .read_timeout(PATIENCE);
        Self {
            client: client.build().unwrap(),
            url: url.to_owned(),
            token: token.map(str::to_owned),
        }
    }

    /// A request with the token and no MCP header.
    pub fn bare(&self, method: reqwest::Method) -> RequestBuilder {
        let request = self
            .client
            .request(method, &self.url)
            .header("accept", "application/json, text/event-stream");
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn post(&self, body: &Value) -> RequestBuilder {
        self.bare(reqwest::Method::POST).json(body)
    }

    /// A well-formed request of the newest revision.
    pub fn request(&self, method: &str, params: Value) -> RequestBuilder {
        let name = params["uri"].as_str().or(params["name"].as_str());
        let name = name.map(|name| format!("=?base64?{}?=", STANDARD.encode(name)));
        let body =
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": modern_params(params) });
        let request = self
            .post(&body)
            .header("mcp-protocol-version", MODERN)
            .header("mcp-method", method);
        name.iter()
            .fold(request, |request, name| request.header("mcp-name", name))
    }

    /// Returns the stream and what its acknowledgement agreed to.
    pub async fn listen(&self, notifications: Value) -> (Events, Value) {
        let request = self.request(
            "subscriptions/listen",
            json!({ "notifications": notifications }),
        );
        let mut events = Events::of(request.send().await.unwrap());
        let mut first = events.next().await.unwrap();
        assert_eq!(first["method"], "notifications/subscriptions/acknowledged");
        (events, first["params"]["notifications"].take())
    }
}

impl Rpc for Http {
    async fn call(&self, method: &str, params: Value) -> Value {
        self.request(method, params)
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap()
    }
}

impl Events {
    #[track_caller]
    pub fn of(response: Response) -> Self {
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self {
            response,
            unread: Vec::new(),
        }
    }

    /// None when the stream ends.
    pub async fn next(&mut self) -> Option<Value> {
        let next = async {
            loop {
                while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                    let line: Vec<_> = self.unread.drain(..=end).collect();
                    if let Some(data) = line.strip_prefix(b"data: ") {
                        return Some(serde_json::from_slice(data).unwrap());
                    }
                }
                self.unread.extend(self.response.chunk().await.unwrap()?);
            }
        };
        tokio::time::timeout(PATIENCE, next)
            .await
            .expect("an event")
    }

    /// The URI of the next event, which must be an update.
    pub async fn updated(&mut self) -> String {
        let event = self.next().await.unwrap();
        assert_eq!(event["method"], "notifications/resources/updated");
        event["params"]["uri"].as_str().unwrap().to_owned()
    }
}
