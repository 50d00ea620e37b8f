//! Takes a tool's arguments as models send them, and not only as its schema says.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::base::text::{Printable, clipped};

const MAX_MESSAGE_BYTES: usize = 256;
/// Up to here, a float holds every integer.
const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;

pub struct Arguments<'a> {
    given: Result<Map<String, Value>, serde_json::Error>,
    schema: &'a Value,
}

impl<'a> Arguments<'a> {
    pub fn new(sent: Option<&RawValue>, schema: &'a Value) -> Self {
        let given =
            serde_json::from_str(sent.map_or("{}", RawValue::get)).map(|sent: Map<_, _>| {
                // A search may well be for the word.
                let is_query = |name: &str, value: &Value| name == "query" && value == "null";
                let present = (sent.into_iter())
                    .filter(|(name, value)| is_query(name, value) || !is_absent(value));
                let coerce = |(name, value): (String, Value)| {
                    let coerced = coerced(&value, &schema["properties"][&name]["type"]);
                    (name, coerced.unwrap_or(value))
                };
                present.map(coerce).collect()
            });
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
            format!(
                "[Ignored: {}. The arguments are {}.]",
                Printable(clipped(&unknown.join(", "), MAX_MESSAGE_BYTES)),
                known.join(", ")
            )
        })
    }
}

fn is_absent(value: &Value) -> bool {
    value.is_null() || matches!(value.as_str(), Some("" | "null"))
}

/// `value` as the schema's type, if it is that in another form.
fn coerced(value: &Value, wanted: &Value) -> Option<Value> {
    match (wanted.as_str()?, value) {
        ("integer", Value::String(text)) => whole(text.trim().parse().ok()?),
        ("integer", Value::Number(number)) if number.is_f64() => whole(number.as_f64()?),
        ("boolean", Value::String(text)) => {
            Some(text.to_ascii_lowercase().parse::<bool>().ok()?.into())
        }
        ("string", Value::Number(number)) => Some(number.to_string().into()),
        _ => None,
    }
}

fn whole(number: f64) -> Option<Value> {
    (number.fract() == 0.0 && number.abs() <= MAX_EXACT_FLOAT).then(|| (number as i64).into())
}
