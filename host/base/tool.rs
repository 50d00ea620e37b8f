//! How a provider asks for a template to be offered as a tool.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tool {
    /// The name of a template in the same catalog.
    pub template: String,
    pub parameters: Vec<Parameter>,
    /// If there are any, the template exists only for callers with one of them.
    pub roles: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    /// A variable of the template.
    pub name: String,
    pub value_type: ValueType,
    pub description: Option<String>,
    pub required: bool,
    /// If there are any, the only values that it takes.
    pub choices: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ValueType {
    #[default]
    Text,
    Integer,
    Number,
    Boolean,
}

/// Up to here, a float holds every integer.
pub const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;

impl Tool {
    /// About the memory that this takes.
    pub fn weight(&self) -> usize {
        let parameters = self.parameters.iter().flat_map(|parameter| {
            let texts = parameter.choices.iter().chain(&parameter.description);
            texts.chain([&parameter.name])
        });
        let texts = parameters.chain(&self.roles).chain([&self.template]);
        size_of::<Self>()
            + size_of_val(&*self.parameters)
            + (texts.map(|text| size_of::<String>() + text.len())).sum::<usize>()
    }
}

impl ValueType {
    /// The one way in which a URI spells `text`, if that is a value of this type.
    pub fn spelling(self, text: &str) -> Option<String> {
        let number = || (text.trim().parse().ok()).filter(|number: &f64| number.is_finite());
        let integer = || {
            let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < MAX_EXACT_FLOAT;
            let whole = || number().filter(is_whole).map(|number| number as i128);
            let exact = text.trim().parse::<i128>().ok();
            Some(exact.or_else(whole)?.to_string())
        };
        match self {
            Self::Text => Some(text.to_owned()),
            Self::Integer => integer(),
            Self::Number => integer().or_else(|| Some(number()?.to_string())),
            Self::Boolean => {
                let word = text.trim().to_ascii_lowercase();
                word.parse::<bool>().is_ok().then_some(word)
            }
        }
    }

    /// Completes "it must be".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::Boolean => "true or false",
        }
    }
}
