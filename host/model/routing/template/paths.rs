//! The values of a template that are paths, as file systems and servers would read them.

use std::sync::OnceLock;

use super::super::spelling;
use super::{Operator, Part, Template};
use crate::base::content::Variable;

impl Template {
    /// Whether a server could take one of the values to lead somewhere that it does not say.
    pub fn has_devious(&self, variables: &[Variable]) -> bool {
        variables.iter().any(|given| {
            self.place_in_path(&given.name).is_some_and(|(_, before)| {
                // `file://{+path}` takes an absolute path, and `file:///{+path}` does not.
                let may_be_absolute = !before.ends_with('/') || before.ends_with("://");
                spelling::is_devious(&given.value, may_be_absolute)
            })
        })
    }

    /// The URI that a lenient server would make of `variables`, if that is another, and
    /// whether a value of several segments is among those that it reads otherwise.
    pub fn as_servers_read(
        &self,
        variables: &[Variable],
        cuts_at_query: bool,
    ) -> Option<(String, bool)> {
        let (mut read, mut is_in_a_path) = (None, false);
        for (index, given) in variables.iter().enumerate() {
            if let Some(value) = spelling::as_servers_read(&given.value, cuts_at_query)
                && let Some((spans_segments, _)) = self.place_in_path(&given.name)
            {
                read.get_or_insert_with(|| variables.to_vec())[index].value = value;
                is_in_a_path |= spans_segments;
            }
        }
        // A backslash has become a slash, also in a value of one segment.
        Some((self.expand(&read?).replace("%2F", "/"), is_in_a_path))
    }

    /// Whether the last value before any query takes several segments.
    pub fn ends_in_a_path(&self) -> bool {
        let is_after_path =
            |part: &&Part| matches!(part, Part::Expression(operator, _) if !operator.is_in_path());
        match self.parts.iter().rev().find(|part| !is_after_path(part)) {
            Some(Part::Expression(operator, specs)) => {
                specs.iter().any(|spec| operator.takes_segments(spec))
            }
            _ => false,
        }
    }

    pub fn has_literal_query(&self) -> bool {
        self.literals().any(|literal| literal.contains(['?', '#']))
    }

    /// A template for [`spelling::folded`] URIs without their final slash.
    pub fn folded(&self) -> Self {
        let mut parts = Vec::new();
        for part in &self.parts {
            match part {
                Part::Literal(literal) => {
                    parts.push(Part::Literal(spelling::folded(literal)));
                    if literal.contains(['?', '#']) {
                        break;
                    }
                }
                Part::Expression(operator, _) if operator.is_in_path() => parts.push(part.clone()),
                Part::Expression(..) => {}
            }
        }
        if let Some(Part::Literal(last)) = parts.last_mut() {
            last.truncate(last.trim_end_matches('/').len());
        }
        Self {
            parts,
            delimiters: Vec::new(),
            captures: OnceLock::new(),
        }
    }

    /// Whether variable `name` takes several segments, and the literal just before it. None
    /// for a variable of the query or the fragment.
    fn place_in_path(&self, name: &str) -> Option<(bool, &str)> {
        let mut before = "";
        for part in &self.parts {
            match part {
                Part::Literal(literal)
                    if memchr::memchr2(b'?', b'#', literal.as_bytes()).is_some() =>
                {
                    return None;
                }
                Part::Literal(literal) => before = literal,
                Part::Expression(operator, _) if !operator.is_in_path() => return None,
                Part::Expression(operator, specs) => {
                    if let Some(spec) = specs.iter().find(|spec| spec.name == name) {
                        return Some((operator.takes_segments(spec), before));
                    }
                }
            }
        }
        None
    }
}

impl Operator {
    fn is_in_path(self) -> bool {
        !self.is_query() && self != Self::Fragment
    }
}
