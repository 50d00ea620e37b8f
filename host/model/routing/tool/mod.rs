//! A provider's offer of a tool, checked against its template.

mod name;

use std::collections::HashSet;

use anyhow::{Context, bail, ensure};

pub use name::{HostTool, ToolNames, name_part};

use super::Template;
use crate::base::text::clipped;
use crate::base::tool::{Parameter, Tool};

/// Model APIs take no longer name for a tool, or for one of its arguments.
const MAX_NAME_BYTES: usize = 64;

/// `tool` with one parameter for each variable of `template`, in that order.
pub fn checked(tool: Tool, template: &Template) -> anyhow::Result<Tool> {
    let mut described = HashSet::new();
    for Parameter { name, .. } in &tool.parameters {
        if !template.variable_names().any(|variable| variable == name) {
            let variables: Vec<_> = template.variable_names().collect();
            bail!(
                "its parameter {:?} is not among the template's variables, {variables:?}; rename or remove it",
                clipped(name, 200)
            );
        }
        ensure!(
            described.insert(name),
            "its parameter {name:?} is described twice; remove one"
        );
    }
    let parameter = |name: &str| {
        ensure!(
            name.len() <= MAX_NAME_BYTES,
            "the variable {name:?} has more than {MAX_NAME_BYTES} characters, which model APIs refuse; shorten it"
        );
        let given = tool.parameters.iter().find(|given| given.name == name);
        let given = given.cloned().unwrap_or_default();
        Ok(Parameter {
            name: name.to_owned(),
            required: given.required || template.required_names().any(|needed| needed == name),
            choices: choices(&given)?,
            ..given
        })
    };
    let parameters = template.variable_names().map(parameter);
    Ok(Tool {
        parameters: parameters.collect::<anyhow::Result<_>>()?,
        ..tool
    })
}

/// Choices often come from data, so those that no call could give are left out, as are repeats.
fn choices(parameter: &Parameter) -> anyhow::Result<Vec<String>> {
    let (mut choices, mut seen) = (Vec::new(), HashSet::new());
    for choice in parameter.choices.iter().filter(|choice| !choice.is_empty()) {
        let spelling = parameter.value_type.spelling(choice).with_context(|| {
            format!(
                "the choice {:?} of {:?} is not {}; change it, or the parameter's type",
                clipped(choice, 200),
                parameter.name,
                parameter.value_type.in_words()
            )
        })?;
        choices.extend(seen.insert(spelling.clone()).then_some(spelling));
    }
    Ok(choices)
}
