//! Narrows a list by words in its entries' names.

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use crate::base::content::Description;
use crate::base::text::clipped;

const MAX_SEARCH_BYTES: usize = 512;

/// Words that must all appear, in any case or Unicode form, in a URI, name, title or description.
#[derive(Default)]
pub struct NameFilter(Vec<String>);

impl NameFilter {
    pub fn new(text: &str) -> Self {
        let words = clipped(text, MAX_SEARCH_BYTES).split_whitespace();
        Self(words.map(comparable).collect())
    }

    pub fn matches(&self, uri: &str, about: &Description) -> bool {
        if self.0.is_empty() {
            return true;
        }
        let decoded = percent_decode_str(uri).decode_utf8_lossy();
        let texts = [uri, &decoded, &about.name].into_iter();
        let texts = texts
            .chain(about.title.as_deref())
            .chain(about.description.as_deref());
        // No word holds a space, so none can match across two texts.
        let all = comparable(&texts.collect::<Vec<_>>().join(" "));
        self.0.iter().all(|word| all.contains(word))
    }
}

fn comparable(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text
            .nfc()
            .flat_map(char::to_uppercase)
            .flat_map(char::to_lowercase)
            .collect(),
    }
}
