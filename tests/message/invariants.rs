//! What holds of the message parser for any input, judged by a general JSON parser.
//! The property tests and the fuzz target share it.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::message::{Flaw, Id, Incoming, MAX_BATCH, MAX_DEPTH, Message, parse};

pub fn check(bytes: &[u8]) {
    let incoming = parse(bytes);
    let text = str::from_utf8(bytes).map(|text| text.trim_start_matches('\u{feff}').trim_ascii());
    let Some(text) = text
        .ok()
        .filter(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
    else {
        return assert_refused(&incoming);
    };
    // JSON's grammar allows what a `Value` cannot hold, such as 1e999.
    let Ok(value) = serde_json::from_str::<Value>(text) else {
        return;
    };
    match (&incoming, &value) {
        _ if depth(&value) > MAX_DEPTH => assert_refused(&incoming),
        (Incoming::Batch(messages), Value::Array(items)) => {
            assert_eq!(messages.len(), items.len());
            assert!((1..=MAX_BATCH).contains(&messages.len()));
            (messages.iter().zip(items)).for_each(|(message, item)| check_one(message, item));
        }
        (Incoming::Batch(_), _) => panic!("only an array is a batch"),
        (Incoming::One(message), _) => check_one(message, &value),
    }
}

fn check_one(message: &Message, value: &Value) {
    let (method, params) = match message {
        Message::Request(request) => {
            check_id(&request.id, value);
            (&request.method, &request.params)
        }
        Message::Notification(method, params) => {
            assert!(value.get("id").is_none(), "a request would go unanswered");
            (method, params)
        }
        Message::Ignorable => {
            let names_a_method = value["method"]
                .as_str()
                .is_some_and(|name| !name.is_empty());
            let is_request = names_a_method && value.get("id").is_some();
            return assert!(value.is_object() && !is_request, "it needs an answer");
        }
        Message::Malformed(id, flaw) => {
            id.iter().for_each(|id| check_id(id, value));
            let (Flaw::NotJson(reason) | Flaw::NotARequest(reason) | Flaw::BadParams(reason)) =
                flaw;
            return assert!(reason.len() <= 256, "an error repeats too much input");
        }
    };
    assert_eq!(value["jsonrpc"], "2.0");
    assert_eq!(value["method"], method.name());
    // A proxy that parses the body its own way must see the same target.
    assert_eq!(value["params"]["uri"].as_str(), params.uri.as_deref());
    assert_eq!(value["params"]["name"].as_str(), params.name.as_deref());
}

/// An id is pasted into the reply, so it must be one line of JSON that means the same.
fn check_id(id: &Id, value: &Value) {
    assert!(!id.as_json().contains(['\n', '\r']));
    let echoed: Value = serde_json::from_str(id.as_json()).unwrap();
    assert!(echoed.is_string() || echoed.is_number());
    assert_eq!(echoed, value["id"]);
}

fn assert_refused(incoming: &Incoming) {
    let is_refused = matches!(incoming, Incoming::One(Message::Malformed(None, _)));
    assert!(is_refused, "accepted as {incoming:?}");
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
