//! Answers a ranked query: the index proposes resources, best first, and reading them confirms.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::reading::{is_folder, names_of};
use super::snapshot::Entry;
use super::survey::{Source, Survey};
use super::{Found, Hit, Limits};
use crate::backends::index::{DocId, Segment};
use crate::base::text::Printable;
use crate::model::search::{Counts, Passages, Query, Ranking, Statistics, TermSet};

const LINES_PER_HIT: usize = 3;
/// For a search within one resource.
const LINES_FOR_ONE: usize = 20;
/// Once it has a few hits, a page ends before a resource that scores less than this share of its first.
const LEAST_SHARE: f32 = 0.25;
const FEW_HITS: usize = 3;
const UNSEEN: u32 = u32::MAX;

/// What one segment has of a query.
struct Occurrences<'a> {
    segment: &'a Segment,
    /// For each term.
    postings: Vec<Vec<(DocId, Counts)>>,
    /// For each document: its terms, and how many of the phrases it has.
    found: Vec<(TermSet, usize)>,
    /// For each document: its position among the candidates, if the caller may read it.
    candidates: Vec<u32>,
}

/// A resource that the caller may read, and that has some term.
struct Candidate<'a> {
    entry: &'a Entry,
    lengths: Counts,
    is_match: bool,
    score: f32,
}

/// `skipped` is how many proposals earlier pages have used.
pub async fn search<'a>(
    survey: &mut Survey<'a>,
    sources: &[Source<'a>],
    query: &Query,
    skipped: usize,
    limits: &Limits,
) -> anyhow::Result<Found> {
    let (mut statistics, mut candidates) = (Statistics::new(query.terms.len()), Vec::new());
    let mut all_occurrences = Vec::new();
    for source in sources {
        let occurrences = gather(survey, source, query, &mut statistics, &mut candidates);
        all_occurrences.extend(occurrences.await?);
    }
    let each_posting = |visit: &mut dyn FnMut(usize, usize, Counts)| {
        for Occurrences {
            postings,
            candidates,
            ..
        } in &all_occurrences
        {
            for (term, postings) in postings.iter().enumerate() {
                let postings = postings
                    .iter()
                    .map(|(doc, it)| (candidates[*doc as usize], *it));
                (postings.filter(|(candidate, _)| *candidate != UNSEEN))
                    .for_each(|(candidate, counts)| visit(term, candidate as usize, counts));
            }
        }
    };
    each_posting(&mut |term, _, _| statistics.frequencies[term] += 1);
    let ranking = Ranking::new(query, &statistics);
    each_posting(&mut |term, candidate, counts| {
        let candidate = &mut candidates[candidate];
        candidate.score += ranking.score(term, counts, candidate.lengths);
    });

    // The bits of a positive number sort as it does. Ties go by plugin, then by URI.
    let matches = candidates.iter().enumerate().filter(|(_, it)| it.is_match);
    let mut proposals: BinaryHeap<_> = matches
        .map(|(at, it)| (it.score.to_bits(), Reverse(at)))
        .collect();
    let (total, mut hits) = (proposals.len(), Vec::new());
    (0..skipped.min(total)).for_each(|_| _ = proposals.pop());
    let (mut passages, mut least) = (Passages::new(query, &ranking.weights), None);
    while let Some((_, Reverse(at))) = proposals.pop() {
        let listed = &candidates[at].entry.listed;
        let is_the_one = listed.uri.as_str() == survey.within;
        let count = if is_the_one {
            LINES_FOR_ONE
        } else {
            LINES_PER_HIT
        };
        if let Some(text) = survey.read(listed).await
            && let text = if is_folder(listed) { "" } else { &text }
            && let Some((lines, more)) = passages.best(&names_of(listed), text, count)
        {
            hits.push(Hit::new(listed, lines, if is_the_one { more } else { 0 }));
            least.get_or_insert((candidates[at].score * LEAST_SHARE).to_bits());
        }
        let is_rest_weak = proposals.peek().map(|(score, _)| *score) < least;
        if limits.are_reached(&hits) || (is_rest_weak && hits.len() >= FEW_HITS) {
            break;
        }
    }
    let may_judge = skipped == 0 && !hits.is_empty() && !survey.gaps.may_close();
    Ok(Found {
        hits,
        is_out_of_scope: false,
        next_cursor: (!proposals.is_empty()).then(|| (total - proposals.len()).to_string()),
        notes: may_judge
            .then(|| note_on_missing_words(query, &statistics))
            .into_iter()
            .flatten()
            .collect(),
    })
}

/// Adds what the caller may read of `source` to the statistics and the candidates.
async fn gather<'a>(
    survey: &mut Survey<'a>,
    source: &Source<'a>,
    query: &Query,
    statistics: &mut Statistics,
    candidates: &mut Vec<Candidate<'a>>,
) -> anyhow::Result<Vec<Occurrences<'a>>> {
    let mut by_segment = HashMap::default();
    for (serial, segment) in source.snapshot.segments.iter() {
        by_segment.insert(*serial, Occurrences::of(segment, query)?);
    }
    let matches = |entry: &Entry| {
        entry.place.is_some_and(|place| {
            let (terms, phrases) = by_segment[&place.segment].found[place.doc as usize];
            query.matches(terms, phrases == query.phrases.len())
        })
    };
    let mut places = Vec::new();
    let add = |entry: &'a Entry| {
        let Some(place) = entry.place else { return };
        let occurrences = &by_segment[&place.segment];
        let lengths = occurrences.segment.lengths(place.doc);
        statistics.add(lengths);
        if occurrences.found[place.doc as usize].0 != 0 {
            places.push((place, candidates.len() as u32));
            candidates.push(Candidate {
                entry,
                lengths,
                is_match: matches(entry),
                score: 0.0,
            });
        }
    };
    survey.visit(source, matches, add).await;
    for (place, candidate) in places {
        (by_segment.entry(place.segment))
            .and_modify(|it| it.candidates[place.doc as usize] = candidate);
    }
    Ok(by_segment.into_values().collect())
}

impl<'a> Occurrences<'a> {
    fn of(segment: &'a Segment, query: &Query) -> anyhow::Result<Self> {
        let (mut found, mut all_postings) = (vec![(0, 0); segment.size()], Vec::new());
        for (position, term) in query.terms.iter().enumerate() {
            let mut postings = Vec::new();
            segment.postings(&term.text, |doc, counts| {
                found[doc as usize].0 |= 1 << position;
                postings.push((doc, counts));
            })?;
            all_postings.push(postings);
        }
        for (earlier, phrase) in query.phrases.iter().enumerate() {
            let terms: Vec<_> = phrase
                .iter()
                .map(|term| &*query.terms[*term].text)
                .collect();
            for doc in segment.with_phrase(&terms)? {
                let phrases = &mut found[doc as usize].1;
                *phrases += usize::from(*phrases == earlier);
            }
        }
        Ok(Self {
            segment,
            postings: all_postings,
            found,
            candidates: vec![UNSEEN; segment.size()],
        })
    }
}

/// Without it, hits on the other words would pass for hits on these.
fn note_on_missing_words(query: &Query, statistics: &Statistics) -> Option<String> {
    let terms = query.terms.iter().zip(&statistics.frequencies);
    let missing = terms.filter(|(_, frequency)| **frequency == 0);
    let words: Vec<_> = missing
        .filter_map(|(term, _)| term.word.as_deref())
        .collect();
    (!words.is_empty()).then(|| {
        format!(
            "Nothing that was searched has: {}.",
            Printable(&words.join(", "))
        )
    })
}
