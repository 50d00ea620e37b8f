//! Patterns in the syntax of `.gitignore`.

use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};

/// A list of patterns, of which the last that matches decides.
#[derive(Default)]
pub struct Patterns(Vec<Pattern>);

/// A path to match, relative to the folder that the patterns belong to.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    path: &'a str,
    name_start: usize,
    pub is_folder: bool,
}

impl Patterns {
    /// Reads a `.gitignore`.
    pub fn parse(lines: &[u8]) -> Self {
        Self(
            gix_ignore::parse(lines, false)
                .map(|(pattern, ..)| pattern)
                .collect(),
        )
    }

    pub fn from_globs(globs: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self(
            globs
                .into_iter()
                .filter_map(|glob| Pattern::from_bytes(glob.as_ref().as_bytes()))
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the deciding pattern selects the candidate, if any pattern matches.
    pub fn verdict(&self, candidate: Candidate) -> Option<bool> {
        let deciding = self
            .0
            .iter()
            .rev()
            .find(|pattern| candidate.matches(pattern, Case::Sensitive))?;
        Some(!deciding.is_negative())
    }

    pub fn select(&self, candidate: Candidate) -> bool {
        self.verdict(candidate) == Some(true)
    }

    /// Whether a pattern might select the same file under another case or Unicode normal form.
    pub fn may_select_another_spelling(&self, candidate: Candidate) -> bool {
        let mut selecting = self.0.iter().filter(|pattern| !pattern.is_negative());
        // Folding reaches no further than ASCII.
        selecting.any(|pattern| {
            !(pattern.text.is_ascii() && candidate.path.is_ascii())
                || candidate.matches(pattern, Case::Fold)
        })
    }
}

impl<'a> Candidate<'a> {
    pub fn new(path: &'a str, is_folder: bool) -> Self {
        Self {
            path,
            name_start: path.rfind('/').map_or(0, |slash| slash + 1),
            is_folder,
        }
    }

    pub fn name(self) -> &'a str {
        &self.path[self.name_start..]
    }

    /// The same candidate as seen from one of its folders, whose path is empty or ends in `/`.
    pub fn seen_from(self, folder: &str) -> Self {
        Self {
            path: &self.path[folder.len()..],
            name_start: self.name_start - folder.len(),
            ..self
        }
    }

    /// Each folder on the way, then the candidate itself.
    pub fn with_parents(self) -> impl Iterator<Item = Self> {
        let parents = self
            .path
            .match_indices('/')
            .map(move |(slash, _)| Self::new(&self.path[..slash], true));
        parents.chain([self])
    }

    fn matches(self, pattern: &Pattern, case: Case) -> bool {
        let name_start = (self.name_start > 0).then_some(self.name_start);
        let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
        pattern.matches_repo_relative_path(
            self.path.into(),
            name_start,
            Some(self.is_folder),
            case,
            mode,
        )
    }
}
