//! Lets a stored view have "strings" in double quotes, as old SQLite allowed, while a statement's
//! own "names" never become strings.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A name in double quotes, or anything else that may hold such a quote.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?s)"(?<name>(?:[^"]|"")*)"|'[^']*'|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|$)"#;
    Regex::new(pattern).expect("a valid pattern")
});

pub fn is_about_quotes(message: &str) -> bool {
    message.contains("should this be a string literal")
}

/// The statement with its names in backticks, which SQLite never takes for strings.
pub fn with_backticks(statement: &str) -> String {
    let requote = |token: &Captures<'_>| match token.name("name") {
        Some(name) => format!(
            " `{}` ",
            name.as_str().replace("\"\"", "\"").replace('`', "``")
        ),
        None => token[0].to_owned(),
    };
    QUOTED.replace_all(statement, requote).into_owned()
}
