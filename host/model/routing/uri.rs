//! The normal form of a URI (RFC 3986, section 6.2.2), in which routes are compared.

use std::borrow::Cow;
use std::fmt;

use percent_encoding::{percent_decode_str, percent_encode_byte};

/// Counted after percent-encoding. A query has room for 32 KiB of any text, such as SQL.
pub const MAX_URI_BYTES: usize = 128 * 1024;
/// For all that comes before the query.
pub const MAX_PATH_BYTES: usize = 16 * 1024;

/// Reserved characters that separate nothing unless a template makes them.
pub const SOFT_DELIMITERS: &[u8] = b"!$&'()*+,;=:@[]";

/// ASCII, with a lower-case scheme, upper-case escapes and no needless escape.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uri(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UriError {
    #[error("the URI has no scheme; it should start like `file:///` or `users://`")]
    NoScheme,
    #[error("the URI has a `%` that is not followed by two hex digits; write a plain `%` as `%25`")]
    BrokenEscape,
    #[error("the URI has percent-escapes that are not UTF-8")]
    NotUtf8,
    #[error("the URI is an unexpanded template; replace each `{{variable}}` with its value")]
    Unexpanded,
    #[error(
        "the URI is longer than the limit of {MAX_PATH_BYTES} bytes, or {MAX_URI_BYTES} with its query"
    )]
    TooLong,
}

impl Uri {
    pub fn parse(text: &str) -> Result<Self, UriError> {
        if text.len() > MAX_URI_BYTES {
            return Err(UriError::TooLong);
        }
        let (scheme, rest) = text
            .split_once(':')
            .filter(|(scheme, _)| is_scheme(scheme))
            .ok_or(UriError::NoScheme)?;
        let mut normal = String::with_capacity(text.len());
        normal.push_str(scheme);
        normal.make_ascii_lowercase();
        normal.push(':');
        push_normalised(&mut normal, rest)?;
        let is_path_long = || !normal.as_bytes()[..=MAX_PATH_BYTES].contains(&b'?');
        if normal.len() > MAX_URI_BYTES || (normal.len() > MAX_PATH_BYTES && is_path_long()) {
            return Err(UriError::TooLong);
        }
        Ok(Self(normal))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Up to the last slash, or all of it if there is none.
    pub fn folder(&self) -> &str {
        self.0.rfind('/').map_or(&self.0, |slash| &self.0[..=slash])
    }

    /// With soft delimiters decoded too. `a%40b` and `a@b` are different URIs to a
    /// template, but give a provider the same value, so they must have the same owner.
    pub fn relaxed(&self) -> Cow<'_, str> {
        let Some((start, rest)) = self.0.split_once('%') else {
            return Cow::Borrowed(&self.0);
        };
        let mut relaxed = start.to_owned();
        for piece in rest.split('%') {
            match escaped_byte(piece.as_bytes()).filter(|byte| SOFT_DELIMITERS.contains(byte)) {
                Some(byte) => {
                    relaxed.push(byte.into());
                    relaxed.push_str(&piece[2..]);
                }
                None => relaxed.extend(["%", piece]),
            }
        }
        Cow::Owned(relaxed)
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Appends the normal form of a part of a URI that follows the scheme.
pub fn push_normalised(normal: &mut String, text: &str) -> Result<(), UriError> {
    let start = normal.len();
    let mut escapes_non_ascii = false;
    let mut bytes = text.as_bytes().iter();
    while let Some(&byte) = bytes.next() {
        match byte {
            _ if is_unreserved(byte) => normal.push(byte.into()),
            b'/' | b'?' | b'#' => normal.push(byte.into()),
            b'{' | b'}' => return Err(UriError::Unexpanded),
            b'%' => {
                let byte = escaped_byte(bytes.as_slice()).ok_or(UriError::BrokenEscape)?;
                bytes.nth(1);
                escapes_non_ascii |= !byte.is_ascii();
                push_byte(normal, byte, is_unreserved(byte));
            }
            _ => push_byte(normal, byte, SOFT_DELIMITERS.contains(&byte)),
        }
    }
    if escapes_non_ascii && percent_decode_str(&normal[start..]).decode_utf8().is_err() {
        return Err(UriError::NotUtf8);
    }
    Ok(())
}

pub fn push_byte(text: &mut String, byte: u8, plain: bool) {
    if plain {
        text.push(byte.into());
    } else {
        text.push_str(percent_encode_byte(byte));
    }
}

pub fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'))
}

/// The byte that two leading hex digits stand for.
fn escaped_byte(digits: &[u8]) -> Option<u8> {
    let digit = |index: usize| char::from(*digits.get(index)?).to_digit(16);
    Some((digit(0)? * 16 + digit(1)?) as u8)
}
