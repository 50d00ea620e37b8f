#![no_main]

use percent_encoding::percent_decode_str;
use purvey_fuzz::uri::{MAX_URI_BYTES, Uri};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(uri) = Uri::parse(text) else { return };
    let normal = uri.as_str();
    assert!(normal.len() <= MAX_URI_BYTES);
    assert!(normal.bytes().all(|byte| byte.is_ascii_graphic()));
    assert_eq!(Uri::parse(normal).as_ref(), Ok(&uri), "not a fixed point");

    for spelling in [normal, &uri.relaxed()] {
        assert_eq!(meaning(spelling), meaning(text));
        assert_eq!(structure(spelling), structure(text));
    }

    // Another spelling must not get past an access check or split the cache.
    let respelled = respell(normal);
    if respelled.len() <= MAX_URI_BYTES {
        assert_eq!(Uri::parse(&respelled).as_ref(), Ok(&uri));
    }
});

fn meaning(uri: &str) -> (String, String) {
    let (scheme, rest) = uri.split_once(':').unwrap();
    let decoded = percent_decode_str(rest).decode_utf8().unwrap();
    (scheme.to_ascii_lowercase(), decoded.into_owned())
}

fn structure(uri: &str) -> String {
    uri.matches(['/', '?', '#']).collect()
}

/// With the scheme in upper case, escapes in lower case, and letters and dots escaped.
fn respell(normal: &str) -> String {
    let (scheme, rest) = normal.split_once(':').unwrap();
    let mut respelled = scheme.to_ascii_uppercase() + ":";
    let mut characters = rest.chars();
    while let Some(character) = characters.next() {
        match character {
            '%' => {
                respelled.push('%');
                respelled.extend(characters.by_ref().take(2).flat_map(char::to_lowercase));
            }
            'a'..='z' | 'A'..='Z' | '.' => respelled += &format!("%{:02x}", character as u8),
            other => respelled.push(other),
        }
    }
    respelled
}
