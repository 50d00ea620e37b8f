//! A request of revision 2026-07-28, and what its reply must be.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const REVISION: &str = "2026-07-28";
/// Every server here says this early whether a reply is a result.
const OPENING: usize = 64;

pub struct Call {
    /// The whole HTTP request.
    pub http: Vec<u8>,
    pub expected: Expected,
    method: &'static str,
    params: Box<str>,
}

#[derive(Clone)]
pub enum Expected {
    /// A read of exactly this text.
    Text(Rc<str>),
    /// A completion with at least one value.
    Suggestions,
    AnyResult,
    Error,
}

impl Call {
    pub fn new(method: &'static str, params: Value) -> Self {
        Self::build(method, params, None, Expected::AnyResult)
    }

    pub fn read(uri: &str, expected: Expected) -> Self {
        Self::read_as(None, uri, expected)
    }

    pub fn read_as(token: Option<&str>, uri: &str, expected: Expected) -> Self {
        Self::build("resources/read", json!({ "uri": uri }), token, expected)
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::new(
            "tools/call",
            json!({ "name": name, "arguments": arguments }),
        )
    }

    pub fn completion(template: &str, variable: &str, typed: &str, known: Value) -> Self {
        let params = json!({
            "ref": { "type": "ref/resource", "uri": template },
            "argument": { "name": variable, "value": typed },
            "context": { "arguments": known },
        });
        Self::build("completion/complete", params, None, Expected::Suggestions)
    }

    /// The message alone, as a line.
    pub fn line(&self, id: usize) -> String {
        let (method, params) = (self.method, &self.params);
        format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#) + "\n"
    }

    fn build(
        method: &'static str,
        mut params: Value,
        token: Option<&str>,
        expected: Expected,
    ) -> Self {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let mut call = Self {
            http: Vec::new(),
            expected,
            method,
            params: params.to_string().into(),
        };
        let name = params["uri"].as_str().or(params["name"].as_str());
        let name = name.map_or_else(String::new, |name| format!("mcp-name: {name}\r\n"));
        let bearer = |token| format!("authorization: Bearer {token}\r\n");
        let (authorization, body) = (token.map_or_else(String::new, bearer), call.line(1));
        call.http = format!(
            "POST /mcp HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: {REVISION}\r\n\
             mcp-method: {method}\r\n{name}{authorization}content-length: {}\r\n\r\n{body}",
            body.len()
        )
        .into();
        call
    }
}

impl Expected {
    /// The cheap check, of a reply's first bytes and its length.
    pub fn glance(&self, start: &[u8], length: usize) -> Result<()> {
        let opening = &start[..start.len().min(OPENING)];
        let is_result = opening.windows(8).any(|word| word == br#""result""#);
        let is_plausible = match self {
            Self::Text(text) => is_result && length > text.len(),
            Self::Suggestions | Self::AnyResult => is_result,
            Self::Error => !is_result,
        };
        ensure!(is_plausible, "unexpected reply: {}", excerpt(start));
        Ok(())
    }

    /// The full check. Returns the result.
    pub fn verify(&self, reply: &[u8]) -> Result<Value> {
        let mut message: Value = serde_json::from_slice(reply)
            .with_context(|| format!("the reply is not JSON: {}", excerpt(reply)))?;
        let is_right = match self {
            Self::Text(text) => message["result"]["contents"][0]["text"] == **text,
            Self::AnyResult => {
                message["result"].is_object() && message["result"]["isError"] != true
            }
            Self::Suggestions => message["result"]["completion"]["values"][0].is_string(),
            Self::Error => message["error"].is_object(),
        };
        ensure!(is_right, "unexpected reply: {}", excerpt(reply));
        Ok(message["result"].take())
    }
}

fn excerpt(reply: &[u8]) -> String {
    String::from_utf8_lossy(&reply[..reply.len().min(400)]).into_owned()
}
