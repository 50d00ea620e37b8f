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
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Statement};

use crate::backends::database::QueryError;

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
        | "[^"]*" | [A-Za-z_[:^ascii:]][\w[:^ascii:]]* | \$[0-9]+
        | (?<doubt> ['"$] | /\* )"#;
    Regex::new(pattern).expect("a valid pattern")
});

pub struct Screen(Statement);

impl Screen {
    pub async fn prepare(client: &Client) -> Result<Self, QueryError> {
        let types = [Type::NAME_ARRAY, Type::NAME_ARRAY];
        Ok(Self(
            client
                .prepare_typed(include_str!("screen.sql"), &types)
                .await?,
        ))
    }

    pub async fn check(&self, client: &Client, statement: &str) -> Result<(), QueryError> {
        let statement = &without_prose(statement);
        if statement.contains("U&\"") || statement.contains("u&\"") {
            return Err(QueryError::Refused(
                "write names plainly, not as U&\"…\"".into(),
            ));
        }
        let has_comments = statement.contains("--") || statement.contains("/*");
        let (mut called, mut all) = (BTreeSet::new(), BTreeSet::new());
        for (mut name, span) in possible_names(statement) {
            name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
            if has_comments || is_call(statement, span) {
                called.insert(name.clone());
            }
            all.insert(name);
        }

        let (called, all) = (Vec::from_iter(called), Vec::from_iter(all));
        let Some(found) = client.query_opt(&self.0, &[&called, &all]).await? else {
            return Ok(());
        };
        let name: &str = found.try_get(0)?;
        Err(QueryError::Refused(if found.try_get(1)? {
            format!(
                "the function {name} may do more than read; if it is yours and does not, \
                 declare it STABLE"
            )
        } else {
            format!("{name} is a private catalog")
        }))
    }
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

/// `f(x)` calls a function, and so does `(x).f`.
fn is_call(statement: &str, name: Range<usize>) -> bool {
    statement[name.end..].trim_start().starts_with('(')
        || statement[..name.start].trim_end().ends_with('.')
}
