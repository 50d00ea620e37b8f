//! From a URI to a template's variables.
//!
//! A regular expression finds the text of each expression, in linear time. That text is
//! then split into values, which are decoded once and checked.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use percent_encoding::percent_decode_str;
use quick_cache::sync::Cache;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::super::uri::Uri;
use super::{Operator, Part, Template, VariableSpec};
use crate::base::content::Variable;

const REMEMBERED_SHAPES: usize = 256;

impl Template {
    /// The variables in the template's order, or none if `uri` does not match.
    pub fn variables(&self, uri: &Uri) -> Option<Vec<Variable>> {
        self.variables_in(uri.as_str())
    }

    /// For text that is in normal form, and so ASCII.
    pub fn variables_in(&self, uri: &str) -> Option<Vec<Variable>> {
        let rest = uri.strip_prefix(self.prefix())?;
        let regex = self.captures.get_or_init(|| compiled(self.shape()));
        let regex = regex.as_ref()?;
        let mut captures = regex.create_captures();
        regex.captures(rest, &mut captures);
        let mut variables = Vec::new();
        captures.get_match()?;
        for (index, (operator, specs)) in self.expressions().enumerate() {
            let text = &rest[captures.get_group(index + 1)?];
            // Only an absent expression is too short: the pattern has matched its first character.
            let Some(text) = text.get(operator.first().len()..) else {
                continue;
            };
            if operator.is_named() {
                push_named(&mut variables, operator, specs, text)?;
            } else {
                push_positional(&mut variables, operator, specs, text)?;
            }
        }
        Some(variables)
    }

    /// Matches every URI that the template matches, with one group per expression.
    pub fn pattern(&self) -> String {
        format!("^{}{}", regex::escape(self.prefix()), self.shape())
    }

    /// Normal URIs are ASCII, and byte classes make far smaller automata.
    pub fn syntax() -> syntax::Config {
        syntax::Config::new().unicode(false).utf8(false)
    }

    /// The pattern for what follows the prefix.
    fn shape(&self) -> String {
        let mut pattern = String::new();
        let mut in_query = self.prefix().contains('?');
        for (index, part) in self.parts.iter().enumerate().skip(1) {
            match part {
                Part::Literal(literal) => {
                    in_query |= literal.contains('?');
                    pattern.push_str(&regex::escape(literal));
                }
                Part::Expression(operator, specs) => {
                    let following = &self.parts[index + 1..];
                    let group = expression_pattern(*operator, specs, in_query, following);
                    pattern.extend(["(", &group, ")"]);
                }
            }
        }
        pattern + "$"
    }
}

/// Most templates differ only in their prefix, and one shared automaton stays in the
/// processor's caches where a thousand would not.
fn compiled(shape: String) -> Option<Arc<Regex>> {
    static SHAPES: LazyLock<Cache<String, Arc<Regex>>> =
        LazyLock::new(|| Cache::new(REMEMBERED_SHAPES));
    let compile = || {
        let regex = Regex::builder()
            .syntax(Template::syntax())
            .configure(Regex::config().hybrid(false).dfa(false).utf8_empty(false))
            .build(&format!("^{shape}"));
        regex.map(Arc::new).map_err(drop)
    };
    SHAPES.get_or_insert_with(&shape, compile).ok()
}

fn expression_pattern(
    operator: Operator,
    specs: &[VariableSpec],
    in_query: bool,
    following: &[Part],
) -> String {
    let first = regex::escape(operator.first());
    let separator = regex::escape(operator.separator());
    let ampersand = if in_query { r"\&" } else { "" };
    let is_list = specs.iter().any(|spec| spec.explode);
    let repeat = |most: usize| match is_list {
        true => "*".to_owned(),
        false => format!("{{0,{most}}}"),
    };
    // A value takes as much as it can, but leaves an optional suffix its share.
    let lazy = match following.first() {
        Some(Part::Expression(Operator::Label | Operator::Parameter | Operator::Path, _)) => "?",
        _ => "",
    };
    match operator {
        Operator::Simple => format!("[^/?#{ampersand}]+{lazy}"),
        Operator::Reserved if following.iter().any(starts_query_or_fragment) => {
            format!("[^?#]+{lazy}")
        }
        Operator::Reserved => format!(".+{lazy}"),
        Operator::Fragment => "(?:#.*)?".to_owned(),
        Operator::Label => format!("(?:{first}[^/?#;{separator}]+){}", repeat(specs.len())),
        Operator::Path => format!("(?:{first}[^/?#]+{lazy}){}", repeat(specs.len())),
        Operator::Parameter => {
            let names: Vec<_> = specs.iter().map(|spec| regex::escape(&spec.name)).collect();
            format!("(?:;(?:{})(?:=[^/?#;]*)?)*", names.join("|"))
        }
        Operator::Query | Operator::QueryContinuation => format!("(?:{first}[^#]*)?"),
    }
}

fn starts_query_or_fragment(part: &Part) -> bool {
    match part {
        Part::Literal(literal) => literal.contains(['?', '#']),
        Part::Expression(operator, _) => operator.is_query() || *operator == Operator::Fragment,
    }
}

/// `name=value` pairs in any order. An unknown or repeated name is no match, since
/// dropping it would answer another question than the one that was asked.
fn push_named(
    variables: &mut Vec<Variable>,
    operator: Operator,
    specs: &[VariableSpec],
    text: &str,
) -> Option<()> {
    let mut given = Vec::new();
    for pair in text
        .split(operator.separator())
        .filter(|pair| !pair.is_empty())
    {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        given.push((specs.iter().position(|spec| spec.name == name)?, value));
    }
    given.sort_by_key(|(position, _)| *position);
    let is_repeat = |pair: &[(usize, &str)]| pair[0].0 == pair[1].0 && !specs[pair[0].0].explode;
    if given.windows(2).any(is_repeat) {
        return None;
    }
    for (position, value) in given {
        variables.push(variable(operator, &specs[position], value)?);
    }
    Some(())
}

fn push_positional(
    variables: &mut Vec<Variable>,
    operator: Operator,
    specs: &[VariableSpec],
    text: &str,
) -> Option<()> {
    if let [spec @ VariableSpec { explode: false, .. }] = specs {
        variables.push(variable(operator, spec, text)?);
        return Some(());
    }
    let values: Vec<_> = text.split(operator.separator()).collect();
    let mut values = values.into_iter();
    for (position, spec) in specs.iter().enumerate() {
        let kept_for_later = specs.len() - position - 1;
        let count = match spec.explode {
            true => values.len().saturating_sub(kept_for_later).max(1),
            false => 1,
        };
        for value in values.by_ref().take(count) {
            variables.push(variable(operator, spec, value)?);
        }
    }
    values.next().is_none().then_some(())
}

/// Decodes a value, unless it would reach outside the place that the template gives it.
pub(super) fn variable(operator: Operator, spec: &VariableSpec, text: &str) -> Option<Variable> {
    let value: Cow<'_, str> = percent_decode_str(text).decode_utf8().ok()?;
    let is_dots = |segment: &str| matches!(segment, "." | "..");
    let fits = if operator.is_query() {
        true
    } else if operator.takes_segments(spec) {
        !text.contains("%2F") && !value.split('/').any(is_dots)
    } else {
        let may_be_empty = operator == Operator::Parameter;
        !value.contains(['/', '?', '#']) && !is_dots(&value) && (may_be_empty || !value.is_empty())
    };
    let is_short = spec
        .max_chars
        .is_none_or(|most| value.chars().count() <= most);
    (fits && is_short && !value.contains('\0')).then(|| Variable {
        name: spec.name.clone(),
        value: value.into_owned(),
    })
}
