//! From variables to the one spelling of their URI.

use super::super::uri::{SOFT_DELIMITERS, is_unreserved, push_byte};
use super::{Operator, Part, Template};
use crate::base::content::Variable;

impl Template {
    /// Follows RFC 6570, but escapes a soft delimiter only if it separates something in
    /// this template, so that `users://ada@example.com` stays as people write it.
    pub fn expand(&self, variables: &[Variable]) -> String {
        let values: usize = variables.iter().map(|given| given.value.len()).sum();
        let mut uri = String::with_capacity(self.prefix().len() + values + 32);
        for part in &self.parts {
            match part {
                Part::Literal(literal) => uri.push_str(literal),
                Part::Expression(operator, specs) => {
                    let given = specs
                        .iter()
                        .flat_map(|spec| variables.iter().filter(|given| given.name == spec.name));
                    for (index, variable) in given.enumerate() {
                        let lead = if index == 0 {
                            operator.first()
                        } else {
                            operator.separator()
                        };
                        uri.push_str(lead);
                        self.push_variable(&mut uri, *operator, variable);
                    }
                }
            }
        }
        uri
    }

    fn push_variable(&self, uri: &mut String, operator: Operator, variable: &Variable) {
        if operator.is_named() {
            uri.push_str(&variable.name);
            if operator.is_query() || !variable.value.is_empty() {
                uri.push('=');
            }
        }
        self.push_value(uri, operator, &variable.value);
    }

    pub(super) fn push_value(&self, uri: &mut String, operator: Operator, value: &str) {
        for byte in value.bytes() {
            let plain = is_unreserved(byte)
                || (byte == b'/' && operator.spans_segments())
                || (SOFT_DELIMITERS.contains(&byte) && !self.delimiters.contains(&byte));
            push_byte(uri, byte, plain);
        }
    }
}
