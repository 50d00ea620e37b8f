//! An `exact` query: a regular expression, matched against each line as grep does.

use memchr::{memchr, memchr_iter, memrchr};
use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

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
        let (syntax, mistake) = match regex_syntax::parse(text) {
            Ok(syntax) => (syntax, None),
            Err(error) => (Hir::literal(text.as_bytes()), Some(cause_of(&error)?)),
        };
        let syntax = within_a_line(syntax)?;
        let limits = Regex::config().nfa_size_limit(Some(MAX_COMPILED_BYTES));
        let regex = Regex::builder().configure(limits).build_from_hir(&syntax);
        Ok(Self {
            regex: regex.map_err(|_| BadPattern::TooComplex)?,
            requirement: Requirement::of(&syntax),
            mistake,
        })
    }

    /// The first `count` matching lines after line `after`, and how many more there are.
    pub fn lines(&self, text: &str, after: u64, count: usize) -> (Vec<Line>, usize) {
        let bytes = text.as_bytes();
        let (mut start, mut number) = (0, 1);
        let next = || {
            let rest = Input::new(text).range(start.min(text.len())..);
            let found = self.regex.find(rest)?.start();
            let skipped = &bytes[start.min(found)..found];
            let line_start = memrchr(b'\n', skipped).map_or(start, |at| start + at + 1);
            let end = memchr(b'\n', &bytes[found..]).map_or(text.len(), |at| found + at);
            let line = (line_start < text.len()).then(|| &text[line_start..end])?;
            number += memchr_iter(b'\n', skipped).count() as u64 + 1;
            start = end + 1;
            Some((number - 1, line, found - line_start))
        };
        let mut matching = std::iter::from_fn(next)
            .fuse()
            .skip_while(|(number, ..)| *number <= after);
        let shown = matching.by_ref().take(count);
        let shown = shown.map(|(number, line, focus)| Line::around(number, line, focus));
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

/// The same pattern for a whole text, in which it matches no line end. That is many times as
/// quick as trying each line.
fn within_a_line(pattern: Hir) -> Result<Hir, BadPattern> {
    let all = |parts: Vec<Hir>| {
        parts
            .into_iter()
            .map(within_a_line)
            .collect::<Result<_, _>>()
    };
    Ok(match pattern.clone().into_kind() {
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => {
            return Err(BadPattern::LineBreak);
        }
        HirKind::Class(class) => {
            let mut class = match class {
                Class::Unicode(class) => class,
                Class::Bytes(class) => class.to_unicode_class().unwrap_or(ClassUnicode::empty()),
            };
            class.difference(&ClassUnicode::new(
                ['\n', '\r'].map(|it| ClassUnicodeRange::new(it, it)),
            ));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartLF),
        HirKind::Look(Look::End | Look::EndLF) => Hir::look(Look::EndCRLF),
        HirKind::Repetition(mut repetition) => {
            repetition.sub = within_a_line(*repetition.sub)?.into();
            Hir::repetition(repetition)
        }
        HirKind::Capture(capture) => within_a_line(*capture.sub)?,
        HirKind::Concat(parts) => Hir::concat(all(parts)?),
        HirKind::Alternation(choices) => Hir::alternation(all(choices)?),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Look(_) => pattern,
    })
}
