//! Whether a text matches a ranked query, and which of its lines show that best.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;

use super::words::{Analyzer, starts_word};
use super::{Line, Query, TermSet};

/// Terms further apart than this are not shown together.
const PASSAGE_BYTES: usize = 200;
/// A text may match on every line. The best of so many is as good as any.
const KEPT_PASSAGES: usize = 512;
/// What a term is worth in a second line.
const REPEAT_WEIGHT: f32 = 0.1;
/// A line is the more likely to be the place if the text goes on about the same.
const SEQUEL_BYTES: usize = 600;
const SEQUEL_WEIGHT: f32 = 0.3;
const HEADING_WEIGHT: f32 = 1.3;
/// An entry in a table of contents has the words of a heading, and none of its answer.
const CONTENTS_WEIGHT: f32 = 0.3;

pub struct Passages<'a> {
    query: &'a Query,
    weights: &'a [f32],
    analyzer: Analyzer,
    /// Finds the lines that may have a telling term, which spares stemming all the others.
    leads: Regex,
}

/// A few terms that are close to each other in one line.
#[derive(Clone)]
struct Passage {
    line: Range<usize>,
    start: usize,
    terms: TermSet,
    has_phrase: bool,
    /// Multiplies the worth of its terms.
    promise: f32,
}

/// What has been seen of a resource so far.
struct Findings {
    terms: TermSet,
    /// For each phrase, whether it has occurred.
    phrases: Vec<bool>,
    /// The terms of the latest words, last at the end.
    recent: Vec<TermSet>,
    passages: Vec<Passage>,
    /// How many lines have had a passage.
    lines: usize,
}

impl<'a> Passages<'a> {
    pub fn new(query: &'a Query, weights: &'a [f32]) -> Self {
        let telling = (query.terms.iter().enumerate())
            .filter(|(position, term)| query.telling >> position & 1 == 1 && term.text.is_ascii());
        // A stem differs from its words in its last two letters at most.
        let starts = telling.map(|(_, term)| {
            let start = &term.text[..term.text.len().saturating_sub(2).clamp(1, 6)];
            let letters = start.chars().map(|it| regex::escape(&it.to_string()));
            letters.collect::<Vec<_>>().join("_*") + "|"
        });
        let leads = format!(r"(?i-u){}[\x80-\xff]", starts.collect::<String>());
        Self {
            query,
            weights,
            analyzer: Analyzer::default(),
            leads: Regex::new(&leads).expect("it is a few short literals"),
        }
    }

    /// At most `count` lines, in order, and how many more have a term. None if the resource does not match.
    pub fn best(
        &mut self,
        names: &[String],
        text: &str,
        count: usize,
    ) -> Option<(Vec<Line>, usize)> {
        let mut findings = Findings {
            terms: 0,
            phrases: vec![false; self.query.phrases.len()],
            recent: Vec::new(),
            passages: Vec::new(),
            lines: 0,
        };
        for name in names {
            self.scan(name, &mut findings);
        }
        (findings.passages, findings.lines) = (Vec::new(), 0);
        self.scan(text, &mut findings);
        let has_phrases = findings.phrases.iter().all(|found| *found);
        (self.query.matches(findings.terms, has_phrases)).then(|| {
            let lines = self.choose(text, findings.passages, count);
            let more = findings.lines.saturating_sub(lines.len());
            (lines, more)
        })
    }

    fn scan(&mut self, text: &str, findings: &mut Findings) {
        let (bytes, mut done) = (text.as_bytes(), 0);
        findings.recent.clear();
        while let Some(lead) = self.leads.find_at(bytes, done) {
            let start = memrchr(b'\n', &bytes[..lead.start()]).map_or(0, |at| at + 1);
            let end =
                memchr(b'\n', &bytes[lead.start()..]).map_or(text.len(), |n| lead.start() + n);
            if text[done..start].contains(|c| starts_word(c) && c != '_') {
                findings.recent.clear();
            }
            self.scan_line(text, start..end, findings);
            done = end;
        }
    }

    fn scan_line(&mut self, text: &str, line: Range<usize>, findings: &mut Findings) {
        let (query, weights) = (self.query, self.weights);
        let longest_phrase = query.phrases.iter().map(Vec::len).max().unwrap_or(0);
        let (mut terms, mut position) = (self.analyzer.terms(&text[line.clone()]), None);
        while let Some(term) = terms.advance() {
            if position.replace(term.position) != Some(term.position) {
                if findings.recent.len() > 2 * longest_phrase {
                    findings.recent.drain(..=longest_phrase);
                }
                findings.recent.push(0);
            }
            let Some(found) = query.position(term.text) else {
                continue;
            };
            let has_phrase = findings.note(found, query);
            if query.telling >> found & 1 == 0 {
                continue;
            }
            let start = line.start + term.span.start;
            match findings.passages.last_mut() {
                Some(last) if last.line == line && start < last.start + PASSAGE_BYTES => {
                    last.terms |= 1 << found;
                    last.has_phrase |= has_phrase;
                }
                last => {
                    findings.lines += usize::from(last.is_none_or(|last| last.line != line));
                    thin_out(&mut findings.passages, weights);
                    findings.passages.push(Passage {
                        line: line.clone(),
                        start,
                        terms: 1 << found,
                        has_phrase,
                        promise: promise_of(&text[line.clone()]),
                    });
                }
            }
        }
    }

    fn credit_sequels(&self, passages: &mut [Passage]) {
        passages.sort_by_key(|passage| passage.start);
        let all = worth(self.query.telling, self.weights).max(f32::MIN_POSITIVE);
        for at in 0..passages.len() {
            let end = passages[at].start + SEQUEL_BYTES;
            let sequel = passages[at + 1..].iter().take_while(|it| it.start < end);
            let terms = sequel.fold(0, |terms, it| terms | it.terms);
            passages[at].promise *= 1.0 + SEQUEL_WEIGHT * worth(terms, self.weights) / all;
        }
    }

    /// Takes the line that adds most, again and again.
    fn choose(&self, text: &str, mut passages: Vec<Passage>, count: usize) -> Vec<Line> {
        self.credit_sequels(&mut passages);
        let (mut chosen, mut shown) = (Vec::<Passage>::new(), 0);
        while chosen.len() < count {
            let gain = |it: &Passage| {
                let worth = |terms| worth(terms, self.weights);
                let gain = worth(it.terms & !shown) + REPEAT_WEIGHT * worth(it.terms & shown);
                (it.has_phrase, gain * it.promise, usize::MAX - it.start)
            };
            let best = (passages.iter()).reduce(|a, b| if gain(b) > gain(a) { b } else { a });
            let Some(best) = best.cloned() else { break };
            shown |= best.terms;
            // The words of a phrase are of no interest apart from it.
            let in_phrases = (self.query.phrases.iter().flatten()).fold(0, |all, it| all | 1 << it);
            passages.retain(|it| {
                it.line != best.line && (it.has_phrase || it.terms & !in_phrases != 0)
            });
            chosen.push(best);
        }
        chosen.sort_by_key(|passage| passage.start);
        let (mut number, mut counted) = (1, 0);
        let lines = chosen.into_iter().map(|Passage { line, start, .. }| {
            number += memchr_iter(b'\n', &text.as_bytes()[counted..line.start]).count() as u64;
            counted = line.start;
            Line::around(number, &text[line.clone()], start - line.start)
        });
        let lines: Vec<_> = lines.collect();
        match lines.is_empty() {
            true => Line::first_of(text).into_iter().collect(),
            false => lines,
        }
    }
}

impl Findings {
    /// Notes a term of the latest word. Returns whether that ends a phrase.
    fn note(&mut self, term: usize, query: &Query) -> bool {
        self.terms |= 1 << term;
        self.recent
            .last_mut()
            .into_iter()
            .for_each(|it| *it |= 1 << term);
        let mut ends_one = false;
        for (phrase, has_occurred) in query.phrases.iter().zip(&mut self.phrases) {
            let mut pairs = phrase.iter().rev().zip(self.recent.iter().rev());
            let ends = phrase.len() <= self.recent.len()
                && pairs.all(|(wanted, seen)| seen >> wanted & 1 == 1);
            *has_occurred |= ends;
            ends_one |= ends;
        }
        ends_one
    }
}

fn promise_of(line: &str) -> f32 {
    let before_page = line
        .trim_end()
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '|');
    let has_leader = ["...", ". . ."]
        .iter()
        .any(|dots| before_page.trim_end().ends_with(dots));
    if has_leader && before_page.len() < line.trim_end().len() {
        CONTENTS_WEIGHT
    } else if line.starts_with('#') && line.trim_start_matches('#').starts_with(' ') {
        HEADING_WEIGHT
    } else {
        1.0
    }
}

fn thin_out(passages: &mut Vec<Passage>, weights: &[f32]) {
    if passages.len() >= 2 * KEPT_PASSAGES {
        let key = |it: &Passage| {
            (
                it.has_phrase,
                (worth(it.terms, weights) * it.promise).to_bits(),
            )
        };
        passages.sort_by_cached_key(|passage| std::cmp::Reverse(key(passage)));
        passages.truncate(KEPT_PASSAGES);
    }
}

fn worth(terms: TermSet, weights: &[f32]) -> f32 {
    let weights = weights.iter().enumerate();
    let present = weights.filter(|(position, _)| terms >> position & 1 == 1);
    present.fold(0.0, |sum, (_, weight)| sum + weight)
}
