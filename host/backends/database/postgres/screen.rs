//! Refuses statements that call functions with side effects or read private catalogs.
//!
//! A read-only transaction stops neither: it can still signal other sessions, take locks, open
//! connections and change its role. The server's catalog says which functions might, those of
//! extensions included, so we ask it about every name that the statement could be using.
//!
//! The statement is deliberately not parsed. Strings and comments are skipped only for as long as
//! there can be no disagreement with the server about where one ends.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::values;
use crate::backends::database::{QueryError, Table, Value};

pub const QUERY: &str = include_str!("screen.sql");

/// The server cuts longer names short.
const MAX_NAME_BYTES: usize = 63;

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*").expect("a valid pattern"));
static QUOTES: LazyLock<Regex> = LazyLock::new(|| Regex::new("\"+").expect("a valid pattern"));

/// A token whose end is certain, or else the `doubt` that starts one whose end is not: a block
/// comment, a dollar quote, or a string whose backslashes depend on a setting.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?sx)
        (?<string> [eE]'(?:[^'\\]|\\.|'')*' | '[^'\\]*' )
        | (?<comment> --[^\n\r]* )
        | "[^"]*" | \$[0-9]+
        | (?<doubt> ['"$] | /\* | [A-Za-z_[:^ascii:]][\w[:^ascii:]]*\$ )
        | [A-Za-z_[:^ascii:]][\w[:^ascii:]]*"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// The parameters of [`QUERY`].
pub fn names(statement: &str) -> Result<[Value; 3], QueryError> {
    let statement = &without_prose(statement);
    if statement.contains("U&\"") || statement.contains("u&\"") {
        return Err(QueryError::Refused(
            "write names plainly, not as U&\"…\"".into(),
        ));
    }
    let has_comments = statement.contains("--") || statement.contains("/*");
    let [mut called, mut dotted, mut all] = [const { BTreeSet::new() }; 3];
    for (mut name, span) in possible_names(statement) {
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        if has_comments || statement[span.end..].trim_start().starts_with('(') {
            called.insert(name.clone());
        } else if statement[..span.start].trim_end().ends_with('.') {
            dotted.insert(name.clone());
        }
        all.insert(name);
    }
    Ok([called, dotted, all].map(values::array))
}

/// What the reply to [`QUERY`] has against the statement.
pub fn refusal(found: &Table) -> Option<QueryError> {
    Some(QueryError::Refused(match &found.rows.first()?[..] {
        [Value::Text(name), Value::Boolean(true)] => format!(
            "the function {name} may do more than read; if it is yours and does not, \
             declare it STABLE"
        ),
        [Value::Text(name), _] => format!("{name} is a private catalog"),
        _ => "the server's catalog cannot be read".into(),
    }))
}

/// The statement with its strings emptied and its comments dropped, up to the first doubt.
fn without_prose(statement: &str) -> String {
    let (mut code, mut copied) = (String::new(), 0);
    for token in TOKEN
        .captures_iter(statement)
        .take_while(|it| it.name("doubt").is_none())
    {
        for (kind, replacement) in [("string", "''"), ("comment", " ")] {
            if let Some(prose) = token.name(kind) {
                code += &statement[copied..prose.start()];
                code += replacement;
                copied = prose.end();
            }
        }
    }
    code + &statement[copied..]
}

/// Every word, and whatever lies between two double quotes, each with its place.
fn possible_names(statement: &str) -> impl Iterator<Item = (String, Range<usize>)> {
    let words = WORD
        .find_iter(statement)
        .map(|word| (word.as_str().to_ascii_lowercase(), word.range()));
    // Within a name quotes come in pairs, so an odd number of them opens or closes one.
    let delimiters = || QUOTES.find_iter(statement).filter(|run| run.len() % 2 == 1);
    let quoted = delimiters().zip(delimiters().skip(1)).map(|(open, close)| {
        let name = statement[open.start() + 1..close.end() - 1].replace("\"\"", "\"");
        (name, open.start()..close.end())
    });
    words.chain(quoted)
}
