//! From a text to its terms: without case or accents, stemmed, and with identifiers taken apart.

use std::ops::Range;

use foldhash::HashMap;
use tantivy::tokenizer::{AsciiFoldingFilter, Language, RawTokenizer, Stemmer, TextAnalyzer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs of letters are encoded data. A SHA-512 in hex still fits.
const MAX_WORD_BYTES: usize = 128;
const REMEMBERED_WORDS: usize = 100_000;
const SOFT_HYPHEN: char = '\u{ad}';

/// Remembers the terms of the words that it has met, since stemming is slow.
#[derive(Clone)]
pub struct Analyzer {
    stemmer: TextAnalyzer,
    /// Each word's places in `terms`: the whole, then any parts.
    words: HashMap<Box<str>, Range<u32>>,
    terms: Vec<Range<u32>>,
    letters: String,
}

pub struct Term<'a> {
    pub text: &'a str,
    /// Where its word is.
    pub span: Range<usize>,
    /// Counts words. All terms of one word have the same.
    pub position: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// Such as `config` in `parseConfig`.
    Part,
    /// In a script that has no spaces, each character counts as a word.
    Character,
    /// A character with the next one.
    Pair,
}

/// The terms of one text, in order.
pub struct Terms<'a> {
    analyzer: &'a mut Analyzer,
    text: &'a str,
    word: Range<usize>,
    /// Of the word at hand: the terms yet to give, and the end of its pair.
    rest: Range<u32>,
    pair_end: Option<usize>,
    words: usize,
}

impl Analyzer {
    pub fn terms<'a>(&'a mut self, text: &'a str) -> Terms<'a> {
        Terms {
            analyzer: self,
            text,
            word: 0..0,
            rest: 0..0,
            pair_end: None,
            words: 0,
        }
    }

    fn look_up(&mut self, word: &str) -> Range<u32> {
        if let Some(known) = self.words.get(word) {
            return known.clone();
        }
        if self.words.len() >= REMEMBERED_WORDS {
            self.words.clear();
            self.terms.clear();
            self.letters.clear();
        }
        let (first, plain) = (self.terms.len() as u32, without_accents(word));
        let parts = parts_of(&plain);
        let whole = (parts.len() > 1).then(|| parts.concat());
        for term in whole.as_deref().into_iter().chain(parts) {
            let (start, folded) = (self.letters.len() as u32, without_case(term));
            let mut stems = self.stemmer.token_stream(&folded);
            self.letters.extend(stems.next().map(|stem| &*stem.text));
            self.terms.push(start..self.letters.len() as u32);
        }
        let places = first..self.terms.len() as u32;
        self.words.insert(word.into(), places.clone());
        places
    }
}

impl Default for Analyzer {
    fn default() -> Self {
        let stemmer = TextAnalyzer::builder(RawTokenizer::default())
            .filter(AsciiFoldingFilter)
            .filter(Stemmer::new(Language::English));
        Self {
            stemmer: stemmer.build(),
            words: HashMap::default(),
            terms: Vec::new(),
            letters: String::new(),
        }
    }
}

impl Terms<'_> {
    /// Not an [`Iterator`], because a term borrows from the analyzer.
    pub fn advance(&mut self) -> Option<Term<'_>> {
        let (mut kind, mut span) = (Kind::Part, self.word.clone());
        while self.rest.is_empty() {
            (kind, span) = match self.pair_end.take() {
                Some(end) => (Kind::Pair, self.word.start..end),
                None => (self.next_word()?, self.word.clone()),
            };
            if span.len() <= MAX_WORD_BYTES {
                self.rest = self.analyzer.look_up(&self.text[span.clone()]);
            }
            self.words += usize::from(kind != Kind::Pair && !self.rest.is_empty());
        }
        let Range { start, end } = self.analyzer.terms[self.rest.next()? as usize];
        Some(Term {
            text: &self.analyzer.letters[start as usize..end as usize],
            span,
            position: self.words.saturating_sub(1),
            kind,
        })
    }

    fn next_word(&mut self) -> Option<Kind> {
        let text = self.text;
        let start = self.word.end + text[self.word.end..].find(starts_word)?;
        if let Some(end) = character_end(text, start) {
            (self.word, self.pair_end) = (start..end, character_end(text, end));
            return Some(Kind::Character);
        }
        let ends_word = |c: char| match c.is_ascii() {
            true => !starts_word(c),
            false => {
                is_unspaced(c) || !(starts_word(c) || is_combining_mark(c) || c == SOFT_HYPHEN)
            }
        };
        let length = text[start..].find(ends_word);
        self.word = start..length.map_or(text.len(), |length| start + length);
        Some(Kind::Word)
    }
}

pub(super) fn starts_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Where the character at `start` ends with its marks, if it is of a script without spaces.
fn character_end(text: &str, start: usize) -> Option<usize> {
    let mut characters = text[start..].chars();
    let first = (characters.next()).filter(|c| is_unspaced(*c) && c.is_alphanumeric())?;
    // Decomposed Hangul has its vowel and its last consonant apart, and narrow kana their voicing.
    let joins = |c: &char| {
        is_combining_mark(*c) || matches!(c, '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}')
    };
    let marks: usize = characters.take_while(joins).map(char::len_utf8).sum();
    Some(start + first.len_utf8() + marks)
}

/// Han, kana, Hangul, Thai, Lao, Burmese and Khmer. Korean has spaces, but not before particles.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c),
        0x0e00..=0x0eff | 0x1000..=0x109f | 0x1100..=0x11ff | 0x1780..=0x17ff | 0x2e80..=0x2fdf
        | 0x3005..=0x31ff | 0x3400..=0x9fff | 0xac00..=0xd7ff | 0xf900..=0xfaff | 0xff66..=0xff9f
        | 0x2_0000..=0x3_ffff)
}

/// Drops only the marks that writers leave out: in many scripts, others are vowels.
fn without_accents(word: &str) -> String {
    let is_optional = |c: &char| {
        matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{652}')
            || *c == SOFT_HYPHEN
    };
    match word.is_ascii() {
        true => word.to_owned(),
        false => word.nfkd().filter(|c| !is_optional(c)).nfc().collect(),
    }
}

/// Through upper case, so that `ß` meets `ss`.
fn without_case(word: &str) -> String {
    match word.is_ascii() {
        true => word.to_ascii_lowercase(),
        false => word.to_lowercase().to_uppercase().to_lowercase(),
    }
}

/// Splits at underscores, at capitals and around digits, but leaves hashes and numbers whole.
fn parts_of(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for piece in word.split('_').filter(|piece| !piece.is_empty()) {
        let letters: Vec<_> = piece.char_indices().collect();
        let turns = |at: usize| letters[at - 1].1.is_numeric() != letters[at].1.is_numeric();
        let starts_part = |&at: &usize| {
            let is_lower = |at: usize| letters.get(at).is_some_and(|(_, c)| c.is_lowercase());
            let follows_acronym = is_lower(at + 1) && is_lower(at + 2);
            turns(at) || (letters[at].1.is_uppercase() && (is_lower(at - 1) || follows_acronym))
        };
        let mut start = 0;
        if (1..letters.len()).filter(|at| turns(*at)).count() <= 2 {
            for at in (1..letters.len()).filter(starts_part) {
                parts.push(&piece[start..letters[at].0]);
                start = letters[at].0;
            }
        }
        parts.push(&piece[start..]);
    }
    parts
}
