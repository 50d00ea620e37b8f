//! Parses what clients send.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::json::{Object, even_if_null, nests_deeper_than, without_input};

pub const MAX_MESSAGE_BYTES: usize = 4 << 20;
pub const MAX_DEPTH: usize = 64;
pub const MAX_BATCH: usize = 100;
const MAX_ID_BYTES: usize = 1024;

#[derive(Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every message comes alone"
)]
pub enum Incoming {
    One(Message),
    Batch(Vec<Message>),
}

#[derive(Debug)]
pub enum Message {
    Request(Request),
    Notification(Method, Params),
    /// A response, or a notification that makes no sense. Neither gets an answer.
    Ignorable,
    Malformed(Option<Id>, Flaw),
}

#[derive(Debug)]
pub struct Request {
    pub id: Id,
    pub method: Method,
    pub params: Params,
}

/// The JSON text of a string or a number, to be sent back just as it came.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id(Box<str>);

#[derive(Debug, PartialEq, Eq)]
pub enum Flaw {
    NotJson(String),
    NotARequest(String),
    BadParams(String),
}

macro_rules! methods {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Method {
            $($variant,)*
            Unknown(String),
        }

        impl Method {
            fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    other => Self::Unknown(other.to_owned()),
                }
            }

            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unknown(name) => name,
                }
            }
        }
    };
}

methods! {
    Read = "resources/read",
    ListResources = "resources/list",
    ListTemplates = "resources/templates/list",
    Complete = "completion/complete",
    Listen = "subscriptions/listen",
    Subscribe = "resources/subscribe",
    Unsubscribe = "resources/unsubscribe",
    ListTools = "tools/list",
    CallTool = "tools/call",
    ListPrompts = "prompts/list",
    GetPrompt = "prompts/get",
    SetLogLevel = "logging/setLevel",
    Discover = "server/discover",
    Initialize = "initialize",
    Ping = "ping",
    Cancelled = "notifications/cancelled",
}

/// The parameters of all methods. No name means different things in two of them.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Params {
    #[serde(rename = "_meta")]
    pub meta: Option<Meta>,
    pub uri: Option<String>,
    pub cursor: Option<String>,
    pub name: Option<String>,
    pub arguments: Option<Box<RawValue>>,
    pub protocol_version: Option<String>,
    pub request_id: Option<Box<RawValue>>,
    pub notifications: Option<Box<Filter>>,
    #[serde(rename = "ref")]
    pub reference: Option<Box<Reference>>,
    pub argument: Option<Box<Argument>>,
    pub context: Option<Box<CompletionContext>>,
}

#[derive(Debug, Deserialize)]
pub struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub protocol_version: Option<String>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub client_capabilities: Option<IgnoredAny>,
    /// These two stay raw, so that a malformed one fails no request.
    pub traceparent: Option<Box<RawValue>>,
    pub tracestate: Option<Box<RawValue>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub resources_list_changed: Option<bool>,
    pub tools_list_changed: Option<bool>,
    pub resource_subscriptions: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
pub struct Reference {
    pub uri: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Argument {
    pub name: String,
    pub value: String,
}

#[derive(Debug, Deserialize)]
pub struct CompletionContext {
    pub arguments: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Envelope<'a, P> {
    #[serde(borrow, default)]
    jsonrpc: Cow<'a, str>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    id: Option<&'a RawValue>,
    #[serde(borrow, default)]
    method: Cow<'a, str>,
    params: Option<P>,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

pub fn parse(bytes: &[u8]) -> Incoming {
    let refuse = |flaw| Incoming::One(Message::Malformed(None, flaw));
    if bytes.len() > MAX_MESSAGE_BYTES {
        return refuse(Flaw::too_large());
    }
    let Ok(text) = str::from_utf8(bytes) else {
        return refuse(Flaw::NotJson("the message is not UTF-8".into()));
    };
    let text = text.trim_start_matches('\u{feff}').trim_ascii();
    if nests_deeper_than(MAX_DEPTH, text.as_bytes()) {
        return refuse(Flaw::NotARequest(format!(
            "the message nests more than {MAX_DEPTH} deep"
        )));
    }
    if !text.starts_with('[') {
        return Incoming::One(parse_one(text));
    }
    match serde_json::from_str::<Vec<&RawValue>>(text) {
        Err(error) => refuse(Flaw::NotJson(error.to_string())),
        Ok(batch) if (1..=MAX_BATCH).contains(&batch.len()) => Incoming::Batch(
            batch
                .into_iter()
                .map(|item| parse_one(item.get()))
                .collect(),
        ),
        Ok(_) => refuse(Flaw::NotARequest(format!(
            "a batch has 1 to {MAX_BATCH} messages"
        ))),
    }
}

impl Flaw {
    pub fn too_large() -> Self {
        Self::NotARequest(format!(
            "the message is larger than the limit of {MAX_MESSAGE_BYTES} bytes"
        ))
    }
}

impl Id {
    pub fn of(json: &RawValue) -> Option<Self> {
        let text = json.get();
        let is_string_or_number =
            text.starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit());
        (is_string_or_number && text.len() <= MAX_ID_BYTES).then(|| Self(text.into()))
    }

    pub fn as_json(&self) -> &str {
        &self.0
    }
}

fn parse_one(text: &str) -> Message {
    let fault = match serde_json::from_str::<Object<Envelope<'_, Object<Params>>>>(text) {
        Ok(Object(mut envelope)) => {
            let params = envelope.params.take().map(|Object(params)| params);
            return envelope.into_message(Ok(params.unwrap_or_default()));
        }
        Err(fault) => fault,
    };
    // Again without the parameters, so that a mistake in them is answered with the id.
    match serde_json::from_str::<Object<Envelope<'_, IgnoredAny>>>(text) {
        Ok(Object(envelope)) => envelope.into_message(Err(without_input(&fault))),
        Err(error) if error.is_data() => {
            Message::Malformed(None, Flaw::NotARequest(without_input(&error)))
        }
        Err(error) => Message::Malformed(None, Flaw::NotJson(error.to_string())),
    }
}

impl<P> Envelope<'_, P> {
    fn into_message(self, params: Result<Params, String>) -> Message {
        let invalid =
            |id, reason: &str| Message::Malformed(id, Flaw::NotARequest(reason.to_owned()));
        let id = self.id.and_then(Id::of);
        if self.method.is_empty() && (self.result.is_some() || self.error.is_some()) {
            return Message::Ignorable;
        }
        if self.jsonrpc != "2.0" || self.method.is_empty() {
            return invalid(id, r#"a request has `"jsonrpc": "2.0"` and a `method`"#);
        }
        if self.id.is_some() && id.is_none() {
            return invalid(None, "an `id` is a number or a short string");
        }
        let method = Method::named(&self.method);
        match (id, params) {
            (Some(id), Ok(params)) => Message::Request(Request { id, method, params }),
            (Some(id), Err(reason)) => Message::Malformed(Some(id), Flaw::BadParams(reason)),
            (None, Ok(params)) => Message::Notification(method, params),
            (None, Err(_)) => Message::Ignorable,
        }
    }
}
