use serde::Serialize;

use crate::bindings::types::{self, Body};
use crate::error::IntoResult;
use crate::{Cache, Error, Result, Value};

/// One text or blob.
#[derive(Clone, Debug)]
#[must_use]
pub struct Content {
    content: types::Content,
    /// The type that the body implies; any that is stated comes first.
    implied_type: Option<&'static str>,
}

/// A full result: any number of contents, and how they may be cached.
#[derive(Clone, Debug)]
#[must_use]
pub struct Contents {
    contents: Vec<Content>,
    cache: Option<Cache>,
}

/// Serves any `Serialize` value as JSON.
#[derive(Clone, Debug)]
pub struct Json<T>(pub T);

/// What a `#[resource]` function may return.
///
/// | Type | Served as |
/// |---|---|
/// | `String`, `&str` | text |
/// | `Vec<u8>`, `&[u8]` | a blob |
/// | [`Value`], [`Json`] | JSON |
/// | [`Content`], `Vec<Content>`, [`Contents`] | they are |
/// | `Option` of any of these | `None` is not found |
/// | `Result` of any of these | see [`Error`] |
#[diagnostic::on_unimplemented(
    message = "a resource cannot be served from `{Self}`",
    note = "return text, bytes or `Content`, or wrap a `Serialize` value in `purvey_sdk::Json`"
)]
pub trait IntoContents {
    /// `None` means that there is no such resource.
    #[track_caller]
    fn into_contents(self) -> Result<Option<Contents>>;
}

impl Content {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Body::Text(text.into()), None)
    }

    /// Bytes.
    pub fn blob(bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(Body::Blob(bytes.into()), None)
    }

    /// Compact JSON, typed `application/json` unless you state otherwise.
    #[track_caller]
    pub fn json(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        Ok(Self::new(
            Body::Text(serde_json::to_string(value)?),
            Some("application/json"),
        ))
    }

    /// Its URI, where that is not the request's. The caller needs access to this one too.
    pub fn uri(mut self, uri: impl Into<String>) -> Self {
        self.content.uri = Some(uri.into());
        self
    }

    /// Its type, where that is not the one in the catalog.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.content.mime_type = Some(mime_type.into());
        self
    }

    /// A JSON object, sent as `_meta`.
    pub fn meta(mut self, meta: Value) -> Self {
        self.content.meta = Some(meta.to_string());
        self
    }

    /// Makes a full result of this one content.
    pub fn cache(self, cache: Cache) -> Contents {
        Contents::from(self).cache(cache)
    }

    fn new(body: Body, implied_type: Option<&'static str>) -> Self {
        Self {
            content: types::Content {
                uri: None,
                mime_type: None,
                body,
                meta: None,
            },
            implied_type,
        }
    }

    fn into_wit(self) -> types::Content {
        let mime_type = self
            .content
            .mime_type
            .or_else(|| self.implied_type.map(String::from));
        types::Content {
            mime_type,
            ..self.content
        }
    }
}

impl Contents {
    /// Declares how the result may be cached.
    pub fn cache(mut self, cache: Cache) -> Self {
        self.cache = Some(cache);
        self
    }

    /// Drops the implied types, for a resource whose catalog entry states one.
    #[doc(hidden)]
    pub fn typed_by_catalog(mut self) -> Self {
        for content in &mut self.contents {
            content.implied_type = None;
        }
        self
    }

    /// Applies an attribute's `cache` to a result that has none of its own.
    #[doc(hidden)]
    pub fn or_cache(mut self, cache: Cache) -> Self {
        self.cache.get_or_insert(cache);
        self
    }

    pub(crate) fn into_wit(self) -> types::CacheableContent {
        types::CacheableContent {
            contents: self.contents.into_iter().map(Content::into_wit).collect(),
            cache: self.cache.map(|cache| cache.0),
        }
    }
}

impl From<Content> for Contents {
    fn from(content: Content) -> Self {
        vec![content].into()
    }
}

impl From<Vec<Content>> for Contents {
    fn from(contents: Vec<Content>) -> Self {
        Self {
            contents,
            cache: None,
        }
    }
}

macro_rules! served_through {
    ($($source:ty => $convert:path),* $(,)?) => {$(
        impl IntoContents for $source {
            fn into_contents(self) -> Result<Option<Contents>> {
                Ok(Some($convert(self).into()))
            }
        }
    )*};
}

served_through! {
    String => Content::text,
    &str => Content::text,
    Vec<u8> => Content::blob,
    &[u8] => Content::blob,
    Content => Contents::from,
    Vec<Content> => Contents::from,
    Contents => Contents::from,
}

impl IntoContents for Value {
    fn into_contents(self) -> Result<Option<Contents>> {
        Json(self).into_contents()
    }
}

impl<T: Serialize> IntoContents for Json<T> {
    fn into_contents(self) -> Result<Option<Contents>> {
        Content::json(&self.0).into_contents()
    }
}

impl<T: IntoContents> IntoContents for Option<T> {
    fn into_contents(self) -> Result<Option<Contents>> {
        self.map_or(Ok(None), T::into_contents)
    }
}

impl<T: IntoContents, E: Into<Error>> IntoContents for Result<T, E> {
    fn into_contents(self) -> Result<Option<Contents>> {
        IntoResult::<T>::into_result(self)?.into_contents()
    }
}
