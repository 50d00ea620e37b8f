//! Whether values come back from their URI as they went in.

use super::super::uri::Uri;
use super::matching::variable;
use super::{Operator, Template, VariableSpec};
use crate::base::content::Variable;

impl Template {
    /// The URI that gives a provider just `variables`, which are in the template's order.
    /// An error says which to change, and how.
    pub fn uri_for(&self, variables: &[Variable]) -> Result<Uri, String> {
        for (operator, specs) in self.expressions() {
            for spec in specs {
                for given in variables.iter().filter(|given| given.name == spec.name) {
                    if let Some(rule) = self.broken_rule(operator, spec, given) {
                        return Err(format!("`{}` {rule}", spec.name));
                    }
                }
            }
        }
        let uri = Uri::parse(&self.expand(variables))
            .map_err(|error| format!("they are too long, since {error}; shorten them"))?;
        let read = self.variables(&uri).unwrap_or_default();
        if read == variables {
            return Ok(uri);
        }
        let changed = (variables.iter().enumerate())
            .find(|(position, given)| read.get(*position) != Some(given))
            .map(|(_, given)| given);
        Err(format!(
            "`{}` would be taken for another argument, or a part of one; give the optional \
             arguments before it too, and keep what separates them out of their values",
            changed
                .or(read.last())
                .map_or("", |variable| &variable.name)
        ))
    }

    fn broken_rule(
        &self,
        operator: Operator,
        spec: &VariableSpec,
        given: &Variable,
    ) -> Option<String> {
        let value = &given.value;
        if let Some(most) = spec.max_chars.filter(|most| value.chars().count() > *most) {
            return Some(format!("can have at most {most} characters"));
        }
        let mut encoded = String::new();
        self.push_value(&mut encoded, operator, value);
        let is_misplaced = variable(operator, spec, &encoded).is_none();
        let rule = match is_misplaced {
            _ if value.contains('\0') => "cannot have a NUL character",
            true if operator.spans_segments() => "cannot have `.` or `..` as a segment",
            true if operator.takes_segments(spec) => {
                "is a list of segments, so none can have `/`, or be `.` or `..`"
            }
            true => "cannot have `/`, `?` or `#`, or be `.` or `..`",
            false if self.has_devious(std::slice::from_ref(given)) => {
                "could be taken for another path; give it plainly, with no `..`, and no leading or doubled `/`"
            }
            false => return None,
        };
        Some(rule.to_owned())
    }
}
