//! MIME types, and whether a file is text.

use purvey_sdk::Content;

/// Source files that the usual table lacks, or takes for video and the like.
const SOURCE_TYPES: [(&str, &str); 13] = [
    ("bat", "text/plain"),
    ("cjs", "text/javascript"),
    ("cts", "text/x-typescript"),
    ("go", "text/x-go"),
    ("java", "text/x-java"),
    ("mod", "text/plain"),
    ("mts", "text/x-typescript"),
    ("org", "text/x-org"),
    ("py", "text/x-python"),
    ("rb", "text/x-ruby"),
    ("tpl", "text/plain"),
    ("ts", "text/x-typescript"),
    ("tsx", "text/x-typescript"),
];
const UNKNOWN_BINARY: &str = "application/octet-stream";

pub fn type_by_extension(path: &str) -> Option<&'static str> {
    let (_, extension) = path
        .rsplit_once('.')
        .filter(|(_, extension)| !extension.contains('/'))?;
    match SOURCE_TYPES
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(extension))
    {
        Some((_, mime_type)) => Some(mime_type),
        None => mime_guess::from_ext(extension)
            .first_raw()
            .filter(|&guess| guess != UNKNOWN_BINARY),
    }
}

pub fn content(path: &str, bytes: Vec<u8>) -> Content {
    let mime_type = type_by_extension(path);
    match decode(bytes) {
        Ok(text) => Content::text(text).mime_type(mime_type.unwrap_or("text/plain")),
        Err(bytes) => Content::blob(bytes).mime_type(mime_type.unwrap_or(UNKNOWN_BINARY)),
    }
}

/// The text without its byte order mark, or else the bytes as they came. As for Git, a NUL means binary.
fn decode(bytes: Vec<u8>) -> Result<String, Vec<u8>> {
    match bytes.as_slice() {
        [0xFF, 0xFE, units @ ..] => decode_utf16(units, u16::from_le_bytes).ok_or(bytes),
        [0xFE, 0xFF, units @ ..] => decode_utf16(units, u16::from_be_bytes).ok_or(bytes),
        _ if bytes.contains(&0) => Err(bytes),
        _ => {
            let mut text = String::from_utf8(bytes).map_err(|error| error.into_bytes())?;
            if text.starts_with('\u{feff}') {
                text.remove(0);
            }
            Ok(text)
        }
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    let characters = char::decode_utf16(pairs.iter().copied().map(unit));
    characters
        .map(|character| character.ok().filter(|&character| character != '\0'))
        .collect()
}
