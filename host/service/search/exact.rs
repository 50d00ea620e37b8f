//! Answers an `exact` query: every match, in the order of URIs and lines.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::reading::is_folder;
use super::snapshot::Entry;
use super::survey::{Source, Survey};
use super::{Found, Hit, Limits};
use crate::model::search::Pattern;

const LINES_PER_HIT: usize = 5;
/// For a search within one resource, whose pages then go on line by line.
const LINES_FOR_ONE: usize = 100;

/// How far earlier pages have got. It names only a resource that the caller may read.
#[derive(Default)]
pub struct Cursor {
    uri: String,
    /// The last line that was shown, if that resource has more.
    line: Option<u64>,
}

pub async fn search<'a>(
    survey: &mut Survey<'a>,
    sources: &[Source<'a>],
    pattern: &Pattern,
    cursor: Cursor,
    limits: &Limits,
) -> Found {
    let may_match = |source: &Source<'_>, entry: &Entry| {
        entry.place.is_some_and(|place| {
            source.snapshot.segments[&place.segment].may_meet(place.doc, &pattern.requirement)
        })
    };
    let mut readable = Vec::new();
    for source in sources {
        let add = |entry: &'a Entry| readable.push((source, entry));
        (survey.visit(source, |entry| may_match(source, entry), add)).await;
    }
    if sources.len() > 1 {
        readable.sort_by_key(|(_, entry)| &entry.listed.uri);
    }
    let done = readable.partition_point(|(_, entry)| !cursor.is_before(entry.listed.uri.as_str()));
    let mut proposals = (readable[done..].iter())
        .filter(|(source, entry)| may_match(source, entry) && !is_folder(&entry.listed))
        .map(|(_, entry)| &entry.listed)
        .peekable();

    let (mut hits, mut next) = (Vec::new(), None);
    while let Some(listed) = proposals.next() {
        let (uri, Some(text)) = (listed.uri.as_str(), survey.read(listed).await) else {
            continue;
        };
        let is_the_one = uri == survey.within;
        let count = match (limits.shows_every_line, is_the_one) {
            (true, _) => usize::MAX,
            (false, true) => LINES_FOR_ONE,
            (false, false) => LINES_PER_HIT,
        };
        let after = cursor.line.filter(|_| cursor.uri == uri).unwrap_or(0);
        let (lines, more) = pattern.lines(&text, after, count);
        let line = lines
            .last()
            .map(|last| last.number)
            .filter(|_| is_the_one && more > 0);
        hits.extend((!lines.is_empty()).then(|| Hit::new(listed, lines, more)));
        if line.is_some() || (limits.are_reached(&hits) && proposals.peek().is_some()) {
            let uri = uri.to_owned();
            next = Some(Cursor { uri, line });
            break;
        }
    }
    let mistake = pattern.mistake.iter();
    Found {
        hits,
        is_out_of_scope: false,
        next_cursor: next.map(|cursor| cursor.encode()),
        notes: (mistake.map(|why| {
            format!("The query was taken as plain text, since it is no regular expression: {why}.")
        }))
        .collect(),
    }
}

impl Cursor {
    pub fn decode(text: &str) -> Option<Self> {
        let (uri, line) = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text).ok()?).ok()?;
        Some(Self { uri, line })
    }

    fn encode(&self) -> String {
        URL_SAFE_NO_PAD.encode(serde_json::json!([self.uri, self.line]).to_string())
    }

    fn is_before(&self, uri: &str) -> bool {
        *self.uri < *uri || (self.uri == uri && self.line.is_some())
    }
}
