//! JSON-RPC errors, and how much of each cause a client is told.

use std::borrow::Cow;

use http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};

use super::message::Flaw;
use super::revision::Revision;
use crate::base::text::clipped;
use crate::model::config::Size;
use crate::model::routing::MAX_PATH_BYTES;
use crate::service::{BadCursor, CompleteError, ReadError, SubscribeError};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
const RESOURCE_NOT_FOUND: i32 = -32002;
const HEADER_MISMATCH: i32 = -32020;
const UNSUPPORTED_VERSION: i32 = -32022;
/// `max_reply` does not apply to errors, so what they quote is kept well under it.
const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    pub code: i32,
    pub message: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<Value>>,
    /// Over HTTP, only faults of the protocol itself have a status other than 200.
    #[serde(skip)]
    pub status: StatusCode,
}

impl RpcError {
    pub fn invalid_request(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(INVALID_REQUEST, message).with_status(StatusCode::BAD_REQUEST)
    }

    pub fn invalid_params(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub fn missing(parameter: &str) -> Self {
        Self::invalid_params(format!("`{parameter}` is required"))
    }

    pub fn internal(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(INTERNAL_ERROR, message)
    }

    pub fn method_not_found(revision: Revision) -> Self {
        // To a client with a session, 404 would mean that the session has ended.
        let status = if revision.is_stateless() {
            StatusCode::NOT_FOUND
        } else {
            StatusCode::OK
        };
        Self::new(METHOD_NOT_FOUND, "Method not found").with_status(status)
    }

    pub fn header_mismatch(header: &str) -> Self {
        let message = format!("Header mismatch: {header} is missing or differs from the body");
        Self::new(HEADER_MISMATCH, message).with_status(StatusCode::BAD_REQUEST)
    }

    pub fn unsupported_version(requested: &str) -> Self {
        let data = json!({ "supported": Revision::ALL.map(Revision::name), "requested": clipped(requested, 64) });
        Self::new(UNSUPPORTED_VERSION, "Unsupported protocol version")
            .with_data(data)
            .with_status(StatusCode::BAD_REQUEST)
    }

    pub fn too_large(bytes: usize, max_reply: Size) -> Self {
        Self::internal(format!(
            "The reply would be {bytes} bytes, and `max_reply` under [server] allows {}",
            max_reply.get()
        ))
    }

    /// A denial looks like any failure, so that it gives nothing away.
    pub fn of_read(error: ReadError, uri: &str, revision: Revision) -> Self {
        match error {
            ReadError::Invalid(message) => {
                Self::invalid_params(clipped(&message, MAX_MESSAGE_BYTES).to_owned())
            }
            ReadError::NotFound => {
                let code = if revision.is_stateless() {
                    INVALID_PARAMS
                } else {
                    RESOURCE_NOT_FOUND
                };
                Self::new(code, "Resource not found")
                    .with_data(json!({ "uri": clipped(uri, MAX_PATH_BYTES) }))
            }
            ReadError::Busy { .. } => Self::busy(),
            ReadError::Unavailable { plugin, .. } => Self::unavailable(&plugin),
            ReadError::Denied { .. } | ReadError::Failed { .. } | ReadError::TimedOut { .. } => {
                Self::internal("Error while reading resource")
            }
        }
    }

    pub fn of_subscribe(error: SubscribeError, uri: &str, revision: Revision) -> Self {
        match error {
            SubscribeError::Refused(error) => Self::of_read(error, uri, revision),
            too_many => Self::invalid_params(too_many.to_string()),
        }
    }

    pub fn unavailable(plugin: &str) -> Self {
        Self::internal(format!(
            "The source `{plugin}` is unavailable, so what it holds cannot be read now; try again later"
        ))
    }

    pub fn busy() -> Self {
        Self::internal("The server is busy; try again shortly")
    }

    pub fn rate_limited() -> Self {
        Self::internal("Too many requests for this account; try again in a second")
            .with_status(StatusCode::TOO_MANY_REQUESTS)
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    fn with_data(self, data: Value) -> Self {
        Self {
            data: Some(data.into()),
            ..self
        }
    }

    fn new(code: i32, message: impl Into<Cow<'static, str>>) -> Self {
        Self {
            code,
            message: message.into(),
            data: None,
            status: StatusCode::OK,
        }
    }
}

impl From<Flaw> for RpcError {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            Flaw::NotJson(cause) => Self::new(PARSE_ERROR, format!("Parse error: {cause}"))
                .with_status(StatusCode::BAD_REQUEST),
            Flaw::NotARequest(cause) => Self::invalid_request(format!("Invalid request: {cause}")),
            Flaw::BadParams(cause) => Self::invalid_params(format!("Invalid params: {cause}")),
        }
    }
}

impl From<BadCursor> for RpcError {
    fn from(error: BadCursor) -> Self {
        Self::invalid_params(error.to_string())
    }
}

impl From<CompleteError> for RpcError {
    fn from(error: CompleteError) -> Self {
        match error {
            CompleteError::UnknownTemplate | CompleteError::Provider(ReadError::Invalid(_)) => {
                Self::invalid_params(clipped(&error.to_string(), MAX_MESSAGE_BYTES).to_owned())
            }
            CompleteError::RateLimited => Self::internal(error.to_string()),
            CompleteError::Provider(ReadError::Busy { .. }) => Self::busy(),
            CompleteError::Provider(ReadError::Unavailable { plugin, .. }) => {
                Self::unavailable(&plugin)
            }
            CompleteError::Provider(_) => Self::internal("Error while completing"),
        }
    }
}
