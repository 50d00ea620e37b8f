//! A Bloom filter of a text's short substrings, which rules it out for most patterns unread.

use std::borrow::Cow;

use regex_syntax::hir::{Class, Hir, HirKind};

/// Nearly every large text has the common triples, and fives tell more.
const GRAM_LENGTHS: [usize; 2] = [3, 5];
const MAX_WORDS: usize = 1 << 16;
/// More ways to write a letter than any has in upper and lower case.
const MAX_CASES: usize = 4;

/// The substrings that a text must have for a pattern to match in it.
#[derive(Debug)]
pub enum Requirement {
    /// By its hash.
    Gram(u32),
    All(Vec<Requirement>),
    Any(Vec<Requirement>),
}

/// The bits of the filter. There is a power of two of them, and up to half are set.
pub fn signature_of(text: &str) -> Vec<u64> {
    let mut words = vec![0_u64; (text.len() / 8).next_power_of_two().min(MAX_WORDS)];
    let mask = words.len() - 1;
    for_each_gram(text, |gram| {
        words[(gram as usize / 64) & mask] |= 1 << (gram % 64)
    });
    while words.len() > 1 {
        let (low, high) = words.split_at(words.len() / 2);
        let halved: Vec<_> = low.iter().zip(high).map(|(low, high)| low | high).collect();
        let set: usize = halved.iter().map(|word| word.count_ones() as usize).sum();
        if set > halved.len() * 32 {
            break;
        }
        words = halved;
    }
    words
}

impl Requirement {
    pub(super) fn of(pattern: &Hir) -> Self {
        let (mut all, mut run) = (Vec::new(), String::new());
        gather(pattern, &mut run, &mut all);
        end_run(&mut run, &mut all);
        Self::All(all)
    }

    /// Whether the text may meet it, whose signature has so many `words`.
    pub fn may_be_met(&self, words: usize, word_at: &impl Fn(usize) -> u64) -> bool {
        match self {
            Self::Gram(gram) => {
                word_at((*gram as usize / 64) & (words - 1)) >> (gram % 64) & 1 == 1
            }
            Self::All(all) => all.iter().all(|each| each.may_be_met(words, word_at)),
            Self::Any(any) => any.iter().any(|each| each.may_be_met(words, word_at)),
        }
    }
}

/// `run` is the literal text that leads up to `pattern`.
fn gather(pattern: &Hir, run: &mut String, all: &mut Vec<Requirement>) {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) if let Ok(text) = str::from_utf8(&literal.0) => {
            run.push_str(text)
        }
        HirKind::Class(class) if let Some(letter) = only_letter(class) => run.push(letter),
        HirKind::Capture(capture) => gather(&capture.sub, run, all),
        HirKind::Concat(parts) => parts.iter().for_each(|part| gather(part, run, all)),
        HirKind::Repetition(repetition) if repetition.min > 0 => {
            gather(&repetition.sub, run, all);
            end_run(run, all);
        }
        HirKind::Alternation(choices) => {
            let after_run = |choice| {
                let (mut all, mut run) = (Vec::new(), tail_of(run).to_owned());
                gather(choice, &mut run, &mut all);
                end_run(&mut run, &mut all);
                Requirement::All(all)
            };
            let any = Requirement::Any(choices.iter().map(after_run).collect());
            end_run(run, all);
            all.push(any);
        }
        _ => end_run(run, all),
    }
}

/// As much as a gram can share with what follows.
fn tail_of(run: &str) -> &str {
    &run[run.floor_char_boundary(run.len().saturating_sub(GRAM_LENGTHS[1]))..]
}

fn end_run(run: &mut String, all: &mut Vec<Requirement>) {
    for_each_gram(run, |gram| all.push(Requirement::Gram(gram)));
    run.clear();
}

/// The letter that a class holds in its several cases, if it holds nothing else.
fn only_letter(class: &Class) -> Option<char> {
    let class = match class {
        Class::Unicode(class) => Cow::Borrowed(class),
        Class::Bytes(class) => Cow::Owned(class.to_unicode_class()?),
    };
    let members = class.iter().flat_map(|range| range.start()..=range.end());
    let members: Vec<_> = members.take(MAX_CASES + 1).collect();
    let first = *members.first().filter(|_| members.len() <= MAX_CASES)?;
    (members.iter().all(|other| fold(*other) == fold(first))).then_some(first)
}

fn for_each_gram(text: &str, mut visit: impl FnMut(u32)) {
    let (mut window, mut seen) = (0_u64, 0);
    let mut push = |byte: u8| {
        (window, seen) = (window << 8 | u64::from(byte), seen + 1);
        for length in GRAM_LENGTHS.into_iter().filter(|length| seen >= *length) {
            let gram = (window << (64 - 8 * length) >> 24) ^ length as u64;
            let mixed = gram.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            visit(((mixed ^ mixed << 21) >> 40) as u32);
        }
    };
    for character in text.chars() {
        match character.is_ascii() {
            true => push((character as u8).to_ascii_lowercase()),
            false => fold(character)
                .encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(&mut push),
        }
    }
}

/// One character for one, so that a substring of a text folds to a substring of the folded text.
fn fold(character: char) -> char {
    let upper = character.to_uppercase().next().unwrap_or(character);
    upper.to_lowercase().next().unwrap_or(upper)
}
