//! RFC 6570 URI templates, read in both directions: a URI to its variables, and back.

mod expand;
mod fit;
mod matching;
mod parse;
mod paths;

use std::sync::{Arc, OnceLock};

use regex_automata::meta::Regex;

#[derive(Debug)]
pub struct Template {
    /// The first is a literal that starts with the scheme.
    parts: Vec<Part>,
    /// Soft delimiters that separate something here, so that values must escape them.
    delimiters: Vec<u8>,
    /// Built on first use: most templates of a large catalog are never read.
    captures: OnceLock<Option<Arc<Regex>>>,
}

#[derive(Clone, Debug)]
enum Part {
    /// In normal form.
    Literal(String),
    Expression(Operator, Vec<VariableSpec>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Simple,
    Reserved,
    Fragment,
    Label,
    Path,
    Parameter,
    Query,
    QueryContinuation,
}

#[derive(Clone, Debug)]
struct VariableSpec {
    name: String,
    /// `{name*}`: a list.
    explode: bool,
    /// `{name:3}`: at most this many characters.
    max_chars: Option<usize>,
}

impl Template {
    /// What every matching URI starts with.
    pub fn prefix(&self) -> &str {
        self.literals().next().unwrap_or_default()
    }

    /// The more there are, the more specific the template. An escaped character counts once.
    pub fn literal_characters(&self) -> usize {
        self.literals()
            .map(percent_encoding::percent_decode_str)
            .map(|literal| literal.decode_utf8_lossy().chars().count())
            .sum()
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.expressions()
            .flat_map(|(_, specs)| specs)
            .map(|spec| spec.name.as_str())
    }

    /// Whether the variable is written `name*`.
    pub fn takes_list(&self, name: &str) -> bool {
        let mut specs = self.expressions().flat_map(|(_, specs)| specs);
        specs.any(|spec| spec.explode && spec.name == name)
    }

    pub fn query_keys(&self) -> impl Iterator<Item = &str> {
        self.expressions()
            .filter(|(operator, _)| operator.is_query())
            .flat_map(|(_, specs)| specs)
            .map(|spec| spec.name.as_str())
    }

    /// The variables that no matching URI can leave out.
    pub fn required_names(&self) -> impl Iterator<Item = &str> {
        self.expressions()
            .filter(|(operator, _)| operator.first().is_empty())
            .map(|(_, specs)| specs[0].name.as_str())
    }

    fn literals(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Literal(literal) => Some(literal.as_str()),
            Part::Expression(..) => None,
        })
    }

    fn expressions(&self) -> impl Iterator<Item = (Operator, &[VariableSpec])> {
        self.parts.iter().filter_map(|part| match part {
            Part::Literal(_) => None,
            Part::Expression(operator, specs) => Some((*operator, specs.as_slice())),
        })
    }
}

// The columns of the table in RFC 6570, appendix A.
impl Operator {
    fn first(self) -> &'static str {
        match self {
            Self::Simple | Self::Reserved => "",
            Self::Fragment => "#",
            Self::Query => "?",
            _ => self.separator(),
        }
    }

    fn separator(self) -> &'static str {
        match self {
            Self::Simple | Self::Reserved | Self::Fragment => ",",
            Self::Label => ".",
            Self::Path => "/",
            Self::Parameter => ";",
            Self::Query | Self::QueryContinuation => "&",
        }
    }

    fn is_named(self) -> bool {
        self == Self::Parameter || self.is_query()
    }

    fn is_query(self) -> bool {
        matches!(self, Self::Query | Self::QueryContinuation)
    }

    fn spans_segments(self) -> bool {
        matches!(self, Self::Reserved | Self::Fragment)
    }

    fn takes_segments(self, spec: &VariableSpec) -> bool {
        self.spans_segments() || (self == Self::Path && spec.explode)
    }
}
