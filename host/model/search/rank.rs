//! BM25F over two fields: a resource's text, and its names.

use super::Query;

const K1: f32 = 1.2;
const B: f32 = 0.75;
const FIELD_WEIGHTS: [f32; 2] = [1.0, 2.0];

/// Something counted in the text, and in the names.
pub type Counts = [u32; 2];

/// Taken only from what the caller may read, so that the order of hits tells nothing of the rest.
pub struct Statistics {
    pub resources: u64,
    pub lengths: [u64; 2],
    /// For each of the query's terms, how many of the resources have it.
    pub frequencies: Vec<u64>,
}

pub struct Ranking {
    /// Of each of the query's terms.
    pub weights: Vec<f32>,
    mean_lengths: [f32; 2],
}

impl Statistics {
    pub fn new(terms: usize) -> Self {
        Self {
            resources: 0,
            lengths: [0; 2],
            frequencies: vec![0; terms],
        }
    }

    pub fn add(&mut self, [text, names]: Counts) {
        self.resources += 1;
        self.lengths[0] += u64::from(text);
        self.lengths[1] += u64::from(names);
    }
}

impl Ranking {
    pub fn new(query: &Query, statistics: &Statistics) -> Self {
        let all = statistics.resources as f32;
        let rarity = |some: f32| ((all - some + 0.5) / (some + 0.5)).ln_1p();
        let terms = query.terms.iter().zip(&statistics.frequencies);
        Self {
            weights: (terms.map(|(term, some)| term.weight * rarity(*some as f32))).collect(),
            mean_lengths: (statistics.lengths).map(|total| (total as f32 / all).max(1.0)),
        }
    }

    /// What one term adds to the score of a resource with these `lengths`.
    pub fn score(&self, term: usize, occurrences: Counts, lengths: Counts) -> f32 {
        let in_field = |field: usize| {
            let relative_length = lengths[field] as f32 / self.mean_lengths[field];
            FIELD_WEIGHTS[field] * occurrences[field] as f32 / (1.0 - B + B * relative_length)
        };
        let frequency = in_field(0) + in_field(1);
        self.weights[term] * frequency / (frequency + K1)
    }
}
