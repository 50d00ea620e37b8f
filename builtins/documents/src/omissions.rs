//! Names what an Office Open XML document has that the parsers pass over.

use crate::archive::{self, Archive};
use crate::markdown::Markdown;

struct Omission {
    name: &'static str,
    /// How the names of its parts begin.
    parts: &'static [&'static str],
    /// Markup that shows a part to have content. Some writers add empty ones.
    signs: &'static [&'static str],
}

const OMISSIONS: [Omission; 3] = [
    Omission {
        name: "comments",
        parts: &["word/comments", "xl/comments", "ppt/comments"],
        signs: &["<w:comment ", "<comment ", ":cm "],
    },
    Omission {
        name: "page headers and footers",
        parts: &["word/header", "word/footer"],
        signs: &["</w:t>"],
    },
    Omission {
        name: "charts, pictures and text boxes",
        parts: &["xl/drawings/drawing"],
        signs: &["Anchor>"],
    },
];

pub fn note(archive: &mut Archive, text: &mut Markdown) {
    let present = OMISSIONS.iter().filter(|omission| omission.is_in(archive));
    let names: Vec<_> = present.map(|omission| omission.name).collect();
    if !names.is_empty() {
        text.note(format_args!("{} are left out", names.join(", ")));
    }
}

impl Omission {
    fn is_in(&self, archive: &mut Archive) -> bool {
        let is_its_part = |name: &String| self.parts.iter().any(|start| name.starts_with(start));
        let parts: Vec<_> = archive
            .file_names()
            .flatten()
            .map(String::from)
            .filter(is_its_part)
            .collect();
        parts
            .iter()
            .filter_map(|part| archive::read(archive, part).ok())
            .any(|xml| {
                let xml = String::from_utf8_lossy(&xml);
                self.signs.iter().any(|sign| xml.contains(sign))
            })
    }
}
