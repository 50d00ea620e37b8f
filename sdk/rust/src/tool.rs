use crate::bindings::tools;

pub use tools::ValueType;

/// How a [`Template`](crate::Template) is offered as a tool.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tool {
    parameters: Vec<tools::Parameter>,
    roles: Vec<String>,
    /// Held as a value, so that only a component that makes a tool imports the interface.
    offer: fn(&tools::Tool),
}

/// Describes one of a template's variables to the model that will fill it in.
#[derive(Clone, Debug)]
#[must_use]
pub struct Parameter(tools::Parameter);

impl Tool {
    /// A tool whose variables are all text.
    pub fn new() -> Self {
        Self {
            parameters: Vec::new(),
            roles: Vec::new(),
            offer: tools::offer,
        }
    }

    /// Describes a variable.
    pub fn parameter(mut self, parameter: Parameter) -> Self {
        self.parameters.push(parameter.0);
        self
    }

    /// Describes a variable, unless it is described already.
    pub fn or_parameter(self, parameter: Parameter) -> Self {
        match (self.parameters.iter()).any(|known| known.name == parameter.0.name) {
            true => self,
            false => self.parameter(parameter),
        }
    }

    /// Adds to the roles, one of which a caller needs for the template and its tool to exist.
    pub fn role(mut self, role: impl Into<String>) -> Self {
        self.roles.push(role.into());
        self
    }

    pub(crate) fn offer(self, template: &str) {
        (self.offer)(&tools::Tool {
            template: template.to_owned(),
            parameters: self.parameters,
            roles: self.roles,
        });
    }
}

impl Default for Tool {
    fn default() -> Self {
        Self::new()
    }
}

impl Parameter {
    /// Takes the variable's name.
    pub fn new(name: impl Into<String>, value_type: ValueType) -> Self {
        Self(tools::Parameter {
            name: name.into(),
            value_type,
            description: None,
            required: false,
            choices: Vec::new(),
        })
    }

    /// What to put in it.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.0.description = Some(description.into());
        self
    }

    /// Whether a call must give it, although a URI may leave it out.
    pub fn required(mut self, required: bool) -> Self {
        self.0.required = required;
        self
    }

    /// The only values that it takes.
    pub fn choices(mut self, choices: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.choices = choices.into_iter().map(Into::into).collect();
        self
    }
}
