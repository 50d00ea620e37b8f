//! Finds the variables of an RFC 6570 template. The host checks the rest of its syntax on loading.

use syn::{Error, LitStr};

const OPERATORS: [char; 7] = ['+', '#', '.', '/', ';', '?', '&'];

pub struct Variable {
    pub name: String,
    /// The name as a Rust parameter spells it.
    pub parameter: String,
    pub is_list: bool,
}

pub fn variables(template: &LitStr) -> syn::Result<Vec<Variable>> {
    parse(&template.value()).map_err(|message| Error::new(template.span(), message))
}

fn parse(template: &str) -> Result<Vec<Variable>, String> {
    let mut variables: Vec<Variable> = Vec::new();
    for opened in template.split('{').skip(1) {
        let (expression, _) = opened
            .split_once('}')
            .ok_or("a `{` in this template is never closed")?;
        for specification in expression
            .strip_prefix(OPERATORS)
            .unwrap_or(expression)
            .split(',')
        {
            let variable = parse_variable(specification)?;
            if variables
                .iter()
                .any(|earlier| earlier.parameter == variable.parameter)
            {
                return Err(format!(
                    "two variables would bind to the parameter `{}`",
                    variable.parameter
                ));
            }
            variables.push(variable);
        }
    }
    Ok(variables)
}

fn parse_variable(specification: &str) -> Result<Variable, String> {
    let name = specification.split(['*', ':']).next().unwrap_or_default();
    let parameter = name.replace(['-', '.'], "_");
    if parameter.is_empty()
        || !parameter
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    {
        return Err(format!(
            "`{specification}` is not a variable's name: use letters, digits and `_`"
        ));
    }
    if name == "uri" {
        return Err(
            "a variable cannot be named `uri`, because that parameter receives the whole URI"
                .into(),
        );
    }
    Ok(Variable {
        name: name.into(),
        parameter,
        is_list: specification.ends_with('*'),
    })
}
