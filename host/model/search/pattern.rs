//! An `exact` query: a regular expression, matched against each line as grep does.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use super::{Line, Requirement};

const MAX_COMPILED_BYTES: usize = 4 << 20;

pub struct Pattern {
    regex: Regex,
    pub requirement: Requirement,
    /// Why the query is taken as plain text, if it is.
    pub mistake: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum BadPattern {
    #[error("The pattern is matched against one line at a time, so it cannot hold a line break.")]
    LineBreak,
    #[error("The pattern is too complex. Use fewer or smaller repetitions.")]
    TooComplex,
    #[error("The pattern uses what is not supported: {0}.")]
    Unsupported(String),
}

impl Pattern {
    /// Models paste code such as `parse(`, so what is no regular expression is found as it is.
    pub fn parse(text: &str) -> Result<Self, BadPattern> {
        let (source, syntax, mistake) = match regex_syntax::parse(text) {
            Ok(syntax) => (text.to_owned(), syntax, None),
            Err(error) => {
                let literal = Hir::literal(text.as_bytes());
                (regex::escape(text), literal, Some(cause_of(&error)?))
            }
        };
        if has_line_break(&syntax) {
            return Err(BadPattern::LineBreak);
        }
        let regex = RegexBuilder::new(&source)
            .size_limit(MAX_COMPILED_BYTES)
            .build();
        Ok(Self {
            regex: regex.map_err(|_| BadPattern::TooComplex)?,
            requirement: Requirement::of(&syntax),
            mistake,
        })
    }

    /// The first `count` matching lines after line `after`, and how many more there are.
    pub fn lines(&self, text: &str, after: u64, count: usize) -> (Vec<Line>, usize) {
        let numbered = text.lines().zip(1..).skip(after as usize);
        let mut matching = numbered.filter(|(line, _)| self.regex.is_match(line));
        let shown = matching.by_ref().take(count).map(|(line, number)| {
            Line::around(
                number,
                line,
                self.regex.find(line).map_or(0, |it| it.start()),
            )
        });
        (shown.collect(), matching.count())
    }
}

fn cause_of(error: &regex_syntax::Error) -> Result<String, BadPattern> {
    use regex_syntax::ast::ErrorKind::{UnsupportedBackreference, UnsupportedLookAround};
    match error {
        regex_syntax::Error::Parse(error) => match error.kind() {
            kind @ (UnsupportedBackreference | UnsupportedLookAround) => {
                Err(BadPattern::Unsupported(kind.to_string()))
            }
            kind => Ok(kind.to_string()),
        },
        regex_syntax::Error::Translate(error) => Ok(error.kind().to_string()),
        other => Ok(other.to_string()),
    }
}

fn has_line_break(pattern: &Hir) -> bool {
    match pattern.kind() {
        HirKind::Literal(literal) => literal.0.contains(&b'\n'),
        other => other.subs().iter().any(has_line_break),
    }
}
