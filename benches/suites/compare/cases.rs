//! The rows of the side-by-side table, and their targets.

use crate::rivals::Rival;
use crate::workload::{KB, MB};
use crate::workshop::Language;

pub struct Case {
    pub name: &'static str,
    pub title: &'static str,
    pub reads: Reads,
    pub provider: Language,
    pub rival: Rival,
    /// Purvey's rate over the rival's.
    pub must: f64,
    pub aim: f64,
    /// The least share of the floor's rate to aim at, where the floor runs too.
    pub floor_aim: Option<f64>,
    /// With this many requests under way on stdio, and not over HTTP.
    pub stdio_window: Option<usize>,
    /// What Purvey's bar is called, for a case that is in the chart.
    pub bar: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Reads {
    /// One cached text of this size.
    Hit(usize),
    /// One text with `max-age` 0.
    Miss,
    Crowd,
    SourceTree,
}

const HIT: Case = Case {
    name: "hit-4k",
    title: "HTTP hit, Rust provider, 4 KB",
    reads: Reads::Hit(4 * KB),
    provider: Language::Rust,
    rival: Rival::Rmcp,
    must: 3.5,
    aim: 4.0,
    floor_aim: Some(0.75),
    stdio_window: None,
    bar: None,
};

const WITHOUT_FLOOR: Case = Case {
    floor_aim: None,
    ..HIT
};

const PYTHON: Case = Case {
    provider: Language::Python,
    rival: Rival::FastMcp,
    ..WITHOUT_FLOOR
};

const JAVASCRIPT: Case = Case {
    provider: Language::JavaScript,
    rival: Rival::TypeScript,
    ..WITHOUT_FLOOR
};

pub const CASES: &[Case] = &[
    Case {
        name: "hit-256b",
        title: "HTTP hit, Rust provider, 256 B",
        reads: Reads::Hit(256),
        ..HIT
    },
    Case {
        bar: Some("Purvey, Rust provider, cached"),
        ..HIT
    },
    Case {
        name: "hit-64k",
        title: "HTTP hit, Rust provider, 64 KB",
        reads: Reads::Hit(64 * KB),
        ..HIT
    },
    Case {
        name: "hit-1m",
        title: "HTTP hit, Rust provider, 1 MB",
        reads: Reads::Hit(MB),
        ..HIT
    },
    Case {
        name: "jwt",
        title: "HTTP hit, 1,000 JWT accounts, 100,000 URIs, 1,000 templates",
        reads: Reads::Crowd,
        must: 3.0,
        aim: 3.5,
        ..WITHOUT_FLOOR
    },
    Case {
        name: "miss",
        title: "HTTP miss, Rust provider",
        reads: Reads::Miss,
        must: 1.25,
        aim: 2.0,
        bar: Some("Purvey, Rust provider, not cached"),
        ..WITHOUT_FLOOR
    },
    Case {
        name: "files",
        title: "`builtin:files` hit on a source tree",
        reads: Reads::SourceTree,
        must: 3.0,
        aim: 4.0,
        ..WITHOUT_FLOOR
    },
    Case {
        name: "python-hit",
        title: "HTTP hit, Python provider",
        must: 30.0,
        aim: 50.0,
        bar: Some("Purvey, Python provider, cached"),
        ..PYTHON
    },
    Case {
        name: "python-miss",
        title: "HTTP miss, Python provider",
        reads: Reads::Miss,
        must: 1.0,
        aim: 2.0,
        bar: Some("Purvey, Python provider, not cached"),
        ..PYTHON
    },
    Case {
        name: "js-hit",
        title: "HTTP hit, JavaScript provider",
        must: 8.0,
        aim: 12.0,
        bar: Some("Purvey, JavaScript provider, cached"),
        ..JAVASCRIPT
    },
    Case {
        name: "js-miss",
        title: "HTTP miss, JavaScript provider",
        reads: Reads::Miss,
        must: 1.0,
        aim: 2.0,
        bar: Some("Purvey, JavaScript provider, not cached"),
        ..JAVASCRIPT
    },
    Case {
        name: "stdio-pipelined",
        title: "stdio hit, 32 requests under way",
        stdio_window: Some(32),
        must: 3.0,
        aim: 5.0,
        ..WITHOUT_FLOOR
    },
    Case {
        name: "stdio-serial",
        title: "stdio hit, one at a time",
        stdio_window: Some(1),
        must: 1.5,
        aim: 2.0,
        ..WITHOUT_FLOOR
    },
];
