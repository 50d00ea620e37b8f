//! Keeps words apart in PDFs that have gaps in place of spaces, as TeX's do.
//!
//! `pdf-inspector` takes a gap for a space by the width of the font's glyph 32. Where that is
//! some wide sign, the words of a tight line run together. So such a font is given a usual width.

use lopdf::{Dictionary, Document, Object};

const SPACE: i64 = 32;
/// In thousandths of the font's size.
const USUAL_WIDTH: i64 = 250;
/// No font that has narrower glyphs has a wider space.
const WIDEST_SPACE: f32 = 350.0;

/// The document with its fonts mended. None if none needs it.
pub fn mended(mut document: Document) -> Option<Vec<u8>> {
    let mend = |(id, object): (_, &Object)| {
        let font = object.as_dict().ok().filter(|it| it.has_type(b"Font"))?;
        let widths = composite(font, &document).or_else(|| simple(font, &document))?;
        Some((id, widths))
    };
    let objects = document.objects.iter().map(|(id, object)| (*id, object));
    let changes: Vec<_> = objects.filter_map(mend).collect();
    if changes.is_empty() || document.is_encrypted() {
        return None;
    }
    for (id, (key, widths)) in changes {
        document.get_dictionary_mut(id).ok()?.set(key, widths);
    }
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).ok().map(|_| bytes)
}

/// `Widths` has one for each code from `FirstChar` on. Type 3 fonts have units of their own.
fn simple(font: &Dictionary, document: &Document) -> Option<(&'static str, Vec<Object>)> {
    let mut widths = array(font, "Widths", document)
        .filter(|_| !font.has(b"FontMatrix"))?
        .clone();
    let first = font.get_deref(b"FirstChar", document).ok()?.as_i64().ok()?;
    let position = usize::try_from(SPACE.checked_sub(first)?).ok()?;
    let all = widths.iter().flat_map(Object::as_float);
    is_no_space(widths.get(position)?.as_float().ok()?, all).then_some(())?;
    widths[position] = USUAL_WIDTH.into();
    Some(("Widths", widths))
}

/// `W` has runs: a first glyph and each one's width, or a first and a last and their one width.
fn composite(font: &Dictionary, document: &Document) -> Option<(&'static str, Vec<Object>)> {
    let runs = array(font, "W", document)?;
    let (mut items, mut all, mut space) = (runs.iter(), Vec::new(), None);
    while let Some((first, next)) = items.next().zip(items.next()) {
        let first = first.as_i64().ok()?;
        match document.dereference(next).ok()?.1 {
            Object::Array(widths) => {
                let own = usize::try_from(SPACE.checked_sub(first)?).ok();
                space = own.and_then(|own| widths.get(own)).or(space);
                all.extend(widths);
            }
            last => {
                let (glyphs, width) = (first..=last.as_i64().ok()?, items.next()?);
                space = glyphs.contains(&SPACE).then_some(width).or(space);
                all.push(width);
            }
        }
    }
    let all = all.into_iter().flat_map(Object::as_float);
    // A later run overrides an earlier.
    let last_run = [SPACE.into(), vec![USUAL_WIDTH.into()].into()];
    is_no_space(space?.as_float().ok()?, all).then(|| ("W", [runs, &last_run[..]].concat()))
}

fn is_no_space(width: f32, mut all: impl Iterator<Item = f32>) -> bool {
    width > WIDEST_SPACE && all.any(|other| other > 0.0 && other < WIDEST_SPACE)
}

fn array<'a>(font: &'a Dictionary, key: &str, document: &'a Document) -> Option<&'a Vec<Object>> {
    font.get_deref(key.as_bytes(), document)
        .ok()?
        .as_array()
        .ok()
}
