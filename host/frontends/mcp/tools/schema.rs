//! The definition of a template's tool. One keyword that a model API refuses fails all of a
//! client's requests, so only `type`, `description`, `items`, `required` and an `enum` of strings are used.

use serde_json::{Map, Value, json};

use crate::base::tool::{Parameter, ValueType};
use crate::service::OfferedTool;

pub fn definition(tool: &OfferedTool) -> Value {
    let about = tool.about();
    let mut definition = json!({ "name": tool.name });
    if let Some(title) = &about.title {
        definition["title"] = title.as_str().into();
    }
    let mut texts = about.description.iter().chain(&about.title);
    definition["description"] = match texts.find(|text| !text.is_empty()) {
        Some(text) => text.as_str().into(),
        None => format!("Reads `{}`.", tool.uri_template()).into(),
    };
    definition["inputSchema"] = input_schema(tool);
    definition
}

pub fn input_schema(tool: &OfferedTool) -> Value {
    let properties = tool.parameters().iter().map(|parameter| {
        let is_list = tool.template().takes_list(&parameter.name);
        (parameter.name.clone(), property(parameter, is_list))
    });
    let mut schema = json!({ "type": "object", "properties": Map::from_iter(properties) });
    let required = tool.parameters().iter().filter(|it| it.required);
    let required: Vec<_> = required.map(|parameter| parameter.name.as_str()).collect();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

fn property(parameter: &Parameter, is_list: bool) -> Value {
    let mut schema = json!({ "type": match parameter.value_type {
        ValueType::Text => "string",
        ValueType::Integer => "integer",
        ValueType::Number => "number",
        ValueType::Boolean => "boolean",
    } });
    let mut sentences = Vec::from_iter(parameter.description.clone());
    match (&*parameter.choices, parameter.value_type) {
        ([], _) => {}
        (choices, ValueType::Text) => schema["enum"] = choices.into(),
        (choices, _) => sentences.push(format!("One of {}.", choices.join(", "))),
    }
    if is_list {
        schema = json!({ "type": "array", "items": schema });
    }
    if !sentences.is_empty() {
        schema["description"] = sentences.join(" ").into();
    }
    schema
}
