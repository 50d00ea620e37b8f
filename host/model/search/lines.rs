//! A line of a hit, short enough to show.

use serde::Serialize;

/// A line of prose is a paragraph. This is two sentences of it.
const MAX_BYTES: usize = 300;
const BYTES_BEFORE_MATCH: usize = 80;
/// In a line that is shorter, the reader finds the place unaided.
const LONG_LINE_BYTES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Line {
    /// From 1, as `read_resource` counts.
    #[serde(rename = "line")]
    pub number: u64,
    /// For a long line, the characters before `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<usize>,
    /// With `…` where it is cut.
    pub text: String,
}

impl Line {
    /// The part of `line` around the byte at `focus`.
    pub fn around(number: u64, line: &str, focus: usize) -> Self {
        let (indent, end) = (line.len() - line.trim_start().len(), line.trim_end().len());
        let earliest = focus.saturating_sub(BYTES_BEFORE_MATCH);
        let start = earliest
            .min(end.saturating_sub(MAX_BYTES))
            .max(indent)
            .min(end);
        let start = line.floor_char_boundary(start);
        let stop = line.floor_char_boundary(end.min(start + MAX_BYTES));
        let mark = |is_cut: bool| if is_cut { "…" } else { "" };
        let shown = line[start..stop].replace('\t', " ");
        Self {
            number,
            offset: (line.len() > LONG_LINE_BYTES).then(|| line[..start].chars().count()),
            text: [mark(start > indent), &shown, mark(stop < end)].concat(),
        }
    }

    /// The first line that is not blank.
    pub fn first_of(text: &str) -> Option<Self> {
        let (line, number) = (text.lines().zip(1..)).find(|(line, _)| !line.trim().is_empty())?;
        Some(Self::around(number, line, 0))
    }
}
