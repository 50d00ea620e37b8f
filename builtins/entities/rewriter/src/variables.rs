//! Puts values in place of `:name` and `:group.name` in the operator's SQL.

use sqlparser::tokenizer::Token;

use crate::parse::{self, Placed};
use crate::{Dialect, Result};

/// `value_of` takes a variable's one or two names, and gives a literal, or None to leave it alone.
/// Strings, quoted names and comments have no variables. Semicolons at the end are dropped.
pub fn substitute(
    text: &str,
    dialect: Dialect,
    mut value_of: impl FnMut(&str, Option<&str>) -> Option<String>,
) -> Result<String> {
    let mut tokens = parse::tokens(text, dialect)?;
    let is_trailing =
        |last: &mut Placed| matches!(last.token.token, Token::SemiColon | Token::Whitespace(_));
    while tokens.pop_if(is_trailing).is_some() {}

    let token = |at: usize| tokens.get(at).map(|placed| &placed.token.token);
    let word = |at: usize| match token(at) {
        Some(Token::Word(word)) => Some(&*word.value),
        _ => None,
    };
    let (mut result, mut copied) = (String::new(), 0);
    for at in 0..tokens.len() {
        if token(at) == Some(&Token::Colon)
            && let Some(name) = word(at + 1)
            && let member = word(at + 3).filter(|_| token(at + 2) == Some(&Token::Period))
            && let Some(value) = value_of(name, member)
        {
            // In parentheses, a value cannot join with what is next to it.
            result += &format!("{}({value})", &text[copied..tokens[at].bytes.start]);
            copied = tokens[at + if member.is_some() { 3 } else { 1 }].bytes.end;
        }
    }
    let end = tokens.last().map_or(0, |last| last.bytes.end);
    Ok(result + &text[copied..end])
}
