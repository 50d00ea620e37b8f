//! Spellings that differ to us, and that a file system or a web server may take for one path.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::uri::{Uri, push_normalised};

/// No honest value is escaped as often as this.
const MAX_DECODINGS: usize = 8;

/// Whether some server could take `value` to lead out of its place, or past a rule on how
/// it starts. `may_be_absolute` allows one leading slash.
pub fn is_devious(value: &str, may_be_absolute: bool) -> bool {
    let path = value.strip_prefix('/').filter(|_| may_be_absolute);
    let path = path
        .unwrap_or(value)
        .split(['?', '#'])
        .next()
        .unwrap_or_default();
    // Only a URL within the value, as in `proxy://https://example.com`, may double a slash.
    let is_doubled = |(at, _): (usize, &str)| {
        let before = &path[..at];
        before.is_empty()
            || before.ends_with('/') && !before.ends_with(":/") && !before.ends_with("file://")
    };
    path.match_indices('/').any(is_doubled) || (value.contains(['.', '%']) && escapes(value))
}

/// Whether `value` climbs or is cut short by a NUL, however often it is decoded.
fn escapes(value: &str) -> bool {
    let mut value = Cow::Borrowed(value);
    for _ in 0..MAX_DECODINGS {
        let decoded = decoded_again(&value);
        let climbs = |segment| without_parameters(segment).trim_end() == "..";
        if decoded.contains('\0') || decoded.split(['/', '\\']).any(climbs) {
            return true;
        }
        if decoded == value {
            return false;
        }
        value = decoded.into_owned().into();
    }
    true
}

/// The path that a lenient server would make of `value`, if that is another. One that
/// decodes before it parses ends the path at any `?` or `#`, which `cuts_at_query` stands for.
pub fn as_servers_read(value: &str, cuts_at_query: bool) -> Option<String> {
    let is_odd =
        |byte: u8| !byte.is_ascii() || matches!(byte, b'%' | b'\\' | b';' | b':' | b'?' | b'#');
    let mut names = value.as_bytes().split(|byte| *byte == b'/');
    if !value.bytes().any(is_odd) && !names.any(|name| matches!(name.last(), Some(b'.' | b' '))) {
        return None;
    }
    let decoded = decoded_again(value);
    let ends_path = |character| cuts_at_query && matches!(character, '?' | '#');
    let path = decoded.split(ends_path).next().unwrap_or_default();
    let mut read = String::new();
    for (index, written) in path.split(['/', '\\']).enumerate() {
        // Windows drops the dots and spaces at the end of a name.
        let name = without_parameters(written).trim_end_matches(['.', ' ']);
        if index > 0 && (!read.ends_with('/') || read.ends_with(":/")) {
            read.push('/');
        }
        read.extend(name.nfc());
    }
    (read != value).then_some(read)
}

/// Whether `cuts_at_query` makes a difference to how `value` is read.
pub fn holds_a_query(value: &str) -> bool {
    value.bytes().any(|byte| matches!(byte, b'?' | b'#' | b'%'))
        && decoded_again(value).contains(['?', '#'])
}

/// `uri` up to its query, without case, Unicode form or doubled slashes. It is again in
/// normal form. This also takes a part of a URI, such as a template's literal.
pub fn folded(uri: &str) -> String {
    let path = uri.split(['?', '#']).next().unwrap_or_default();
    let mut plain = String::with_capacity(path.len());
    let mut push = |character: char| match character {
        '/' if plain.ends_with('/') => {}
        '%' | '?' | '#' | '{' | '}' => plain += &format!("%{:02X}", u32::from(character)),
        _ => plain.push(character),
    };
    match percent_decode_str(path).decode_utf8_lossy() {
        text if text.is_ascii() => text.chars().for_each(|it| push(it.to_ascii_lowercase())),
        // Through upper case, so that `ß` meets `ss`.
        text => (text.nfd().flat_map(char::to_uppercase))
            .flat_map(char::to_lowercase)
            .for_each(push),
    }
    let mut normal = String::with_capacity(plain.len());
    push_normalised(&mut normal, &plain).expect("whatever could be malformed was escaped");
    normal
}

/// `uri` with its accents composed, if it has any.
pub fn composed(uri: &Uri) -> Option<String> {
    let text = percent_decode_str(uri.as_str()).decode_utf8().ok()?;
    (!text.is_ascii()).then(|| text.nfc().collect())
}

/// Some servers, and proxies in front of them, decode what is decoded already.
fn decoded_again(value: &str) -> Cow<'_, str> {
    percent_decode_str(value).decode_utf8_lossy()
}

/// Java servers drop `;x` from a segment, and NTFS reads `name::$DATA` as `name`.
fn without_parameters(segment: &str) -> &str {
    let end = [segment.find(';'), segment.find("::$")];
    &segment[..end.into_iter().flatten().min().unwrap_or(segment.len())]
}
