//! Takes a tool's arguments as models send them, and not only as its schema says.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::base::text::{Printable, clipped};
use crate::base::tool::ValueType;

const MAX_MESSAGE_BYTES: usize = 256;

pub struct Arguments<'a> {
    given: Result<Map<String, Value>, serde_json::Error>,
    schema: &'a Value,
}

impl<'a> Arguments<'a> {
    pub fn new(sent: Option<&RawValue>, schema: &'a Value) -> Self {
        let mut arguments = Self::uncoerced(sent, schema);
        for (name, value) in arguments.given.iter_mut().flatten() {
            if let Some(coerced) = coerced(value, &schema["properties"][name]["type"]) {
                *value = coerced;
            }
        }
        arguments
    }

    /// Only leaves out those that stand for no value.
    pub fn uncoerced(sent: Option<&RawValue>, schema: &'a Value) -> Self {
        let has = |list: &Value, item: &str| {
            list.as_array()
                .is_some_and(|list| list.contains(&item.into()))
        };
        // A search may well be for the word, and a choice may be the word.
        let takes_null = |name: &str| {
            (name == "query" && has(&schema["required"], name))
                || has(&schema["properties"][name]["enum"], "null")
        };
        let mut given = serde_json::from_str::<Map<_, _>>(sent.map_or("{}", RawValue::get));
        if let Ok(given) = &mut given {
            given.retain(|name, value| !is_absent(value) || (*value == "null" && takes_null(name)));
        }
        Self { given, schema }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        let parsed = match &self.given {
            Ok(given) => serde_path_to_error::deserialize(given).map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        parsed.map_err(|cause| format!("Invalid arguments: {}", clipped(&cause, MAX_MESSAGE_BYTES)))
    }

    /// Names the arguments that had no effect. Some clients add their own, so they are no error.
    pub fn warning(&self) -> Option<String> {
        let known = self.schema["properties"].as_object()?;
        let names = self.given.as_ref().ok()?.keys().map(String::as_str);
        let unknown: Vec<_> = names.filter(|name| !known.contains_key(*name)).collect();
        let known: Vec<_> = known.keys().map(String::as_str).collect();
        (!unknown.is_empty()).then(|| {
            let unknown = unknown.join(", ");
            let unknown = Printable(clipped(&unknown, MAX_MESSAGE_BYTES));
            match known.is_empty() {
                true => format!("[Ignored: {unknown}. It takes no arguments.]"),
                false => format!(
                    "[Ignored: {unknown}. The arguments are {}.]",
                    known.join(", ")
                ),
            }
        })
    }
}

pub fn is_absent(value: &Value) -> bool {
    value.is_null() || matches!(value.as_str(), Some("" | "null"))
}

/// `value` as the schema's type, if it is that in another form.
fn coerced(value: &Value, wanted: &Value) -> Option<Value> {
    let spelling = match (wanted.as_str()?, value) {
        ("integer", Value::String(text)) => ValueType::Integer.spelling(text),
        ("integer", Value::Number(number)) => ValueType::Integer.spelling(&number.to_string()),
        ("boolean", Value::String(text)) => ValueType::Boolean.spelling(text),
        ("string", Value::Number(number)) => return Some(number.to_string().into()),
        _ => None,
    };
    serde_json::from_str(&spelling?).ok()
}
