//! What a search is asked, and what it answers.

use std::time::{Duration, Instant};

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::exact::Cursor;
use crate::model::routing::{Listed, Uri};
use crate::model::search::{BadPattern, BadQuery, Line, Pattern, Query};

const MAX_QUERY_BYTES: usize = 2000;
/// A page ends early rather than keep a client waiting.
const READING_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct SearchRequest {
    pub query: String,
    /// A prefix of URIs.
    pub within: Option<String>,
    pub is_exact: bool,
    /// The most resources on a page.
    pub limit: usize,
    pub cursor: Option<String>,
    /// For a person at a terminal: wait for the index, and leave out no line of an exact search.
    pub is_thorough: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Found {
    pub hits: Vec<Hit>,
    /// Sentences, above all on what was not searched.
    pub notes: Vec<String>,
    /// Whether `within` leaves nothing to search.
    #[serde(skip)]
    pub is_out_of_scope: bool,
    #[serde(skip)]
    pub next_cursor: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    pub uri: String,
    /// Where the URI does not say it already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub lines: Vec<Line>,
    /// How many further lines match, in an exact search or one within this resource.
    #[serde(skip)]
    pub more_lines: usize,
}

/// A caller may be told any of these.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Query(#[from] BadQuery),
    #[error(transparent)]
    Pattern(#[from] BadPattern),
    #[error("The query is longer than {MAX_QUERY_BYTES} bytes.")]
    TooLong,
    #[error("The cursor is not one that this search gave; search again without it.")]
    Cursor,
    #[error(
        "`within` must be the start of a URI as `list_resources` shows them, such as file:///docs/."
    )]
    Within,
    #[error("The search failed; the server's log says why.")]
    Failed,
}

/// A request's query, with where its earlier pages ended.
pub(super) enum Question {
    Ranked(Query, usize),
    Exact(Pattern, Cursor),
}

pub(super) struct Limits {
    hits: usize,
    deadline: Instant,
    abandoned: CancellationToken,
    pub shows_every_line: bool,
}

impl SearchRequest {
    /// Fails as the search would, without any waiting.
    pub fn check(&self) -> Result<(), SearchError> {
        self.question().and(self.prefix()).map(drop)
    }

    pub(super) fn question(&self) -> Result<Question, SearchError> {
        let cursor = self.cursor.as_deref();
        Ok(match self.is_exact {
            _ if self.query.len() > MAX_QUERY_BYTES => return Err(SearchError::TooLong),
            true => {
                let cursor = cursor.map_or(Some(Cursor::default()), Cursor::decode);
                Question::Exact(
                    Pattern::parse(&self.query)?,
                    cursor.ok_or(SearchError::Cursor)?,
                )
            }
            false => {
                let skipped = cursor
                    .map_or(Ok(0), str::parse)
                    .or(Err(SearchError::Cursor))?;
                Question::Ranked(Query::parse(&self.query)?, skipped)
            }
        })
    }

    /// In the normal form of URIs. Models write a folder as a glob, or as its template.
    pub(super) fn prefix(&self) -> Result<String, SearchError> {
        let within = self.within.as_deref().unwrap_or_default().trim();
        match within
            .split('{')
            .next()
            .unwrap_or_default()
            .trim_end_matches('*')
        {
            "" => Ok(String::new()),
            prefix => Ok(Uri::parse(prefix).or(Err(SearchError::Within))?.to_string()),
        }
    }

    pub(super) fn limits(&self, abandoned: CancellationToken) -> Limits {
        Limits {
            hits: self.limit,
            deadline: Instant::now() + READING_TIME,
            abandoned,
            shows_every_line: self.is_thorough,
        }
    }
}

impl Limits {
    pub fn are_reached(&self, hits: &[Hit]) -> bool {
        hits.len() >= self.hits || Instant::now() >= self.deadline || self.abandoned.is_cancelled()
    }
}

impl Hit {
    pub(super) fn new(listed: &Listed, lines: Vec<Line>, more_lines: usize) -> Self {
        let (uri, about) = (&listed.resource.uri, &listed.resource.about);
        let title = about.title.as_ref().unwrap_or(&about.name);
        let decoded = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
        Self {
            uri: uri.clone(),
            title: (!decoded.trim_end_matches('/').ends_with(title)).then(|| title.clone()),
            lines,
            more_lines,
        }
    }
}
