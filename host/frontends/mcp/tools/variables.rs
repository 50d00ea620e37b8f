//! From the arguments of a template's tool to the template's variables.

use serde_json::{Map, Value};

use super::arguments::is_absent;
use crate::base::content::Variable;
use crate::base::text::{Printable, clipped, nearest};
use crate::base::tool::{MAX_EXACT_FLOAT, Parameter, ValueType};
use crate::service::OfferedTool;

const MAX_QUOTED_BYTES: usize = 100;
const MAX_CHOICES_NAMED: usize = 50;

/// In the template's order. An error says what to change.
pub fn of(tool: &OfferedTool, given: &Map<String, Value>) -> Result<Vec<Variable>, String> {
    refuse_misnamed(tool.parameters(), given)?;
    let mut variables = Vec::new();
    for parameter in tool.parameters() {
        let name = &parameter.name;
        let values = match given.get(name) {
            Some(value) if tool.template().takes_list(name) => items(value),
            value => Vec::from_iter(value.cloned()),
        };
        if values.is_empty() && parameter.required {
            return Err(format!("`{name}` is required; give {}", wanted(parameter)));
        }
        for value in values {
            let value = spelling(parameter, &value).ok_or_else(|| {
                let sent = value.to_string();
                let sent = clipped(&sent, MAX_QUOTED_BYTES);
                format!("`{name}` cannot be {sent}; give {}", wanted(parameter))
            })?;
            let name = name.clone();
            variables.push(Variable { name, value });
        }
    }
    Ok(variables)
}

/// Going on without a misnamed filter would answer another question. With no parameter left that
/// it could stand for, an unknown argument gets only a warning, since some clients add their own.
fn refuse_misnamed(parameters: &[Parameter], given: &Map<String, Value>) -> Result<(), String> {
    let names: Vec<_> = parameters.iter().map(|it| it.name.as_str()).collect();
    let unused = || (names.iter().copied()).filter(|name| !given.contains_key(*name));
    let unknown = given.keys().find(|name| !names.contains(&name.as_str()));
    let Some(unknown) = unknown.filter(|_| unused().next().is_some()) else {
        return Ok(());
    };
    let unknown = clipped(unknown, MAX_QUOTED_BYTES);
    let guess = nearest(unknown, unused()).map(|name| format!(" (did you mean `{name}`?)"));
    Err(format!(
        "there is no `{}`{}; the arguments are `{}`",
        Printable(unknown),
        guess.unwrap_or_default(),
        names.join("`, `")
    ))
}

/// Models also send a list as JSON in a string, and a list of one as its item.
fn items(value: &Value) -> Vec<Value> {
    let in_text = || serde_json::from_str(value.as_str()?).ok();
    match value.as_array().cloned().or_else(in_text) {
        Some(items) => items.into_iter().filter(|item| !is_absent(item)).collect(),
        None => vec![value.clone()],
    }
}

fn spelling(parameter: &Parameter, value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.clone(),
        // Its last digits were lost when it was parsed.
        Value::Number(number)
            if parameter.value_type != ValueType::Number
                && number.is_f64()
                && number.as_f64()?.abs() >= MAX_EXACT_FLOAT =>
        {
            return None;
        }
        Value::Number(number) => ValueType::Number.spelling(&number.to_string())?,
        Value::Bool(flag) => flag.to_string(),
        _ => return None,
    };
    let text = parameter.value_type.spelling(&text)?;
    if parameter.choices.is_empty() || parameter.choices.contains(&text) {
        return Some(text);
    }
    let mut alike = (parameter.choices.iter()).filter(|choice| choice.eq_ignore_ascii_case(&text));
    alike.next().filter(|_| alike.next().is_none()).cloned()
}

fn wanted(parameter: &Parameter) -> String {
    let named = parameter.choices.iter().take(MAX_CHOICES_NAMED);
    let named: Vec<_> = named.map(|choice| format!("{choice:?}")).collect();
    match parameter.choices.len() - named.len() {
        _ if named.is_empty() => parameter.value_type.in_words().into(),
        0 => format!("one of {}", named.join(", ")),
        more => format!(
            "one of {}, or of {more} more in the schema",
            named.join(", ")
        ),
    }
}
