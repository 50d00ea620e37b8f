//! A ranked query: any word counts, and what is in quotes must occur.

use super::words::{Analyzer, Kind};

/// The positions of some of a query's terms, as bits.
pub type TermSet = u128;

const MAX_TERMS: usize = TermSet::BITS as usize;
const PART_WEIGHT: f32 = 0.5;
/// Enough to break a tie.
const COMMON_WEIGHT: f32 = 0.2;
/// Words that a question is made of, and that say nothing of its subject.
const COMMON_WORDS: &str = "a about an and are as at be but by can do does for from has have how i \
    if in into is it its me my not of on or our s that the their there these they this to was we \
    were what when where which who why will with you your";

pub struct Query {
    pub terms: Vec<QueryTerm>,
    /// Each as the positions of its terms.
    pub phrases: Vec<Vec<usize>>,
    /// The terms that make a match on their own. Others only add to its score.
    pub telling: TermSet,
}

pub struct QueryTerm {
    pub text: String,
    pub weight: f32,
    /// As it was typed, unless it is only a part of a word.
    pub word: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum BadQuery {
    #[error("The query has no letters or digits. To find signs, set `exact`.")]
    NoWords,
    #[error("The query is too long. Keep to the words that matter, {MAX_TERMS} at most.")]
    TooLong,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self, BadQuery> {
        let mut query = Self {
            terms: Vec::new(),
            phrases: Vec::new(),
            telling: 0,
        };
        let pieces: Vec<_> = text.split(['"', '“', '”', '„']).collect();
        let mut analyzer = Analyzer::default();
        for (position, piece) in pieces.iter().enumerate() {
            // A quote that is never closed is a slip, or means inches.
            let is_quoted = position % 2 == 1 && position + 1 < pieces.len();
            query.add(piece, is_quoted, &mut analyzer)?;
        }
        if query.telling == 0 {
            query.telling = (0..query.terms.len()).fold(0, |all, term| all | 1 << term);
        }
        (query.telling != 0)
            .then_some(query)
            .ok_or(BadQuery::NoWords)
    }

    /// Whether a text with these `terms` matches, given whether it has every phrase.
    pub fn matches(&self, terms: TermSet, has_phrases: bool) -> bool {
        has_phrases && terms & self.telling != 0
    }

    pub(super) fn position(&self, term: &str) -> Option<usize> {
        self.terms.iter().position(|known| known.text == term)
    }

    fn add(
        &mut self,
        piece: &str,
        is_quoted: bool,
        analyzer: &mut Analyzer,
    ) -> Result<(), BadQuery> {
        let (mut terms, mut found) = (analyzer.terms(piece), Vec::new());
        while let Some(term) = terms.advance() {
            found.push((term.text.to_owned(), term.kind, term.span));
        }
        let mut phrase = Vec::new();
        for (at, (text, kind, span)) in found.iter().enumerate() {
            let word = &piece[span.clone()];
            let is_pair = |at: usize| found.get(at).is_some_and(|it| it.1 == Kind::Pair);
            let is_common = match kind {
                Kind::Word => COMMON_WORDS
                    .split(' ')
                    .any(|it| it.eq_ignore_ascii_case(word)),
                Kind::Part => text.len() < 3 || text.starts_with(char::is_numeric),
                Kind::Character => is_pair(at + 1) || is_pair(at.wrapping_sub(1)),
                Kind::Pair => false,
            };
            let is_in_phrase = is_quoted && matches!(kind, Kind::Word | Kind::Character);
            let position = self.insert(text)?;
            let weight = match kind {
                _ if is_common => COMMON_WEIGHT,
                Kind::Part => PART_WEIGHT,
                _ => 1.0,
            };
            let term = &mut self.terms[position];
            term.weight = term.weight.max(weight);
            if *kind == Kind::Word && !is_common {
                term.word = Some(word.to_owned());
            }
            self.telling |= TermSet::from(is_in_phrase || !is_common) << position;
            phrase.extend(is_in_phrase.then_some(position));
        }
        self.phrases.extend((!phrase.is_empty()).then_some(phrase));
        Ok(())
    }

    fn insert(&mut self, text: &str) -> Result<usize, BadQuery> {
        if let Some(position) = self.position(text) {
            return Ok(position);
        }
        self.terms.push(QueryTerm {
            text: text.to_owned(),
            weight: 0.0,
            word: None,
        });
        let position = self.terms.len() - 1;
        (position < MAX_TERMS)
            .then_some(position)
            .ok_or(BadQuery::TooLong)
    }
}
