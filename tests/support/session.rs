use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Events, Http, Rpc};

/// The newest revision that has a handshake.
pub const HANDSHAKE: &str = "2025-11-25";

/// A client of a handshake revision over HTTP.
pub struct Session {
    pub http: Http,
    pub id: String,
    /// The result of `initialize`.
    pub greeting: Value,
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
}

pub fn initialize_params(revision: &str) -> Value {
    let info = json!({ "name": "tests", "version": "1" });
    json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": info })
}

impl Session {
    pub async fn open(http: Http, revision: &str) -> Self {
        let initialize = request(0, "initialize", initialize_params(revision));
        let response = http.post(&initialize).send().await.unwrap();
        let id = response.headers()["mcp-session-id"].to_str().unwrap();
        Self {
            id: id.to_owned(),
            greeting: response.json::<Value>().await.unwrap()["result"].take(),
            http,
        }
    }

    /// A request with the session's headers.
    pub fn bare(&self, method: Method) -> RequestBuilder {
        let revision = self.greeting["protocolVersion"].as_str().unwrap();
        (self.http.bare(method))
            .header("mcp-session-id", &self.id)
            .header("mcp-protocol-version", revision)
    }

    pub fn post(&self, body: &Value) -> RequestBuilder {
        self.bare(Method::POST).json(body)
    }

    /// Opens the stream of notifications.
    pub async fn events(&self) -> Events {
        Events::of(self.bare(Method::GET).send().await.unwrap())
    }
}

impl Rpc for Session {
    async fn call(&self, method: &str, params: Value) -> Value {
        let response = self.post(&request(1, method, params)).send().await;
        response.unwrap().json().await.unwrap()
    }
}
