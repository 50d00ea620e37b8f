//! The contract's generated types, and their conversion to the host's own.

use std::time::Duration;

pub use generated::exports::purvey::provider::ranges::Range;
pub use generated::exports::purvey::provider::sections::Section;
pub use generated::purvey::provider::types;

use super::guest::Guest;
use super::{Failure, RawCatalog, RawContents};
use crate::base::content::{
    Annotations, AskedHints, Audience, Body, Content, Description, Icon, Meta, Request, Resource,
    ResourceTemplate, Scope, Variable,
};
use crate::base::text::clipped;
use crate::model::inputs::Recorder;

const MAX_MESSAGE_BYTES: usize = 4096;
/// A model mends its request by this message, which may quote a long argument.
const MAX_INVALID_REQUEST_BYTES: usize = 64 << 10;

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        interfaces: "
            import purvey:provider/types@0.1.0;
            export purvey:provider/ranges@0.1.0;
            export purvey:provider/sections@0.1.0;
        ",
    });
}

pub fn request(request: &Request) -> types::Request {
    types::Request {
        uri: request.uri.clone(),
        template: request.template.clone(),
        variables: request.variables.iter().map(variable).collect(),
    }
}

pub fn variable(variable: &Variable) -> types::Variable {
    types::Variable {
        name: variable.name.clone(),
        value: variable.value.clone(),
    }
}

pub fn failure(error: types::ProviderError) -> Failure {
    let bounded = |message: String, most| clipped(&message, most).to_owned();
    match error {
        types::ProviderError::InvalidRequest(message) => {
            Failure::InvalidRequest(bounded(message, MAX_INVALID_REQUEST_BYTES))
        }
        types::ProviderError::Failed(message) => {
            Failure::Failed(bounded(message, MAX_MESSAGE_BYTES))
        }
    }
}

/// Resources and templates have the same descriptive fields, in separate records.
macro_rules! description {
    ($record:ident) => {
        Description {
            meta: meta($record.meta, &$record.name)?,
            name: $record.name,
            title: $record.title,
            description: $record.description,
            mime_type: $record.mime_type,
            annotations: $record.annotations.map(annotations),
            icons: $record.icons.into_iter().flatten().map(icon).collect(),
        }
    };
}

pub fn catalog(catalog: types::Catalog, guest: &Guest) -> Result<RawCatalog, Failure> {
    let resources = catalog.resources.into_iter().map(|info| {
        Ok(Resource {
            about: description!(info),
            uri: info.uri,
            template: info.template,
            size: info.size,
        })
    });
    let templates = catalog.templates.into_iter().map(|template| {
        Ok(ResourceTemplate {
            about: description!(template),
            uri_template: template.uri_template,
        })
    });
    Ok(RawCatalog {
        resources: resources.collect::<Result<_, _>>()?,
        templates: templates.collect::<Result<_, _>>()?,
        tools: guest.offered_tools().to_vec(),
        hints: declare(catalog.cache, &guest.recorder),
        problems: guest.problems.clone(),
        more: Vec::new(),
    })
}

/// Fills in what a content leaves out from the request and the catalog.
pub fn contents(
    result: types::CacheableContent,
    request: &Request,
    recorder: &Recorder,
) -> Result<RawContents, Failure> {
    let Request { uri, mime_type, .. } = request;
    let contents = result.contents.into_iter().map(|content| {
        Ok(Content {
            meta: meta(content.meta, uri)?,
            uri: content.uri.unwrap_or_else(|| uri.to_owned()),
            mime_type: content.mime_type.or_else(|| mime_type.clone()),
            body: match content.body {
                types::Body::Text(text) => Body::Text(text),
                types::Body::Blob(bytes) => Body::Blob(bytes),
            },
        })
    });
    Ok(RawContents {
        contents: contents.collect::<Result<_, _>>()?,
        hints: declare(result.cache, recorder),
    })
}

/// Adds what the provider declared to what was observed, and returns its hints for clients.
fn declare(cache: Option<types::CacheMetadata>, recorder: &Recorder) -> AskedHints {
    let Some(cache) = cache else {
        return AskedHints::default();
    };
    recorder.tags(cache.tags.iter().map(String::as_str));
    recorder.inputs().max_age = cache
        .max_age
        .map(|seconds| Duration::from_secs(seconds.into()));
    AskedHints {
        ttl_ms: cache.ttl_ms,
        scope: cache.scope.map(|scope| match scope {
            types::CacheScope::Private => Scope::Private,
            types::CacheScope::Public => Scope::Public,
        }),
    }
}

fn meta(json: Option<String>, owner: &str) -> Result<Option<Box<Meta>>, Failure> {
    json.map(|json| serde_json::from_str(&json))
        .transpose()
        .map_err(|error| {
            let owner = clipped(owner, MAX_MESSAGE_BYTES);
            Failure::Failed(format!(
                "the `meta` of {owner:?} is not a JSON object: {error}"
            ))
        })
}

// Clients reject a whole list over one malformed hint, so such hints are mended or dropped.
fn annotations(given: types::Annotations) -> Annotations {
    let audience = given.audience.into_iter().map(|audience| match audience {
        types::Audience::User => Audience::User,
        types::Audience::Assistant => Audience::Assistant,
    });
    let timestamp = given
        .last_modified
        .and_then(|text| text.parse::<jiff::Timestamp>().ok());
    Annotations {
        audience: audience.collect(),
        priority: given
            .priority
            .filter(|p| !p.is_nan())
            .map(|p| p.clamp(0.0, 1.0)),
        last_modified: timestamp
            .map(|time| time.to_string())
            .filter(|text| !text.starts_with('-')),
    }
}

fn icon(given: types::Icon) -> Icon {
    Icon {
        src: given.src,
        mime_type: given.mime_type,
        sizes: given.sizes,
        theme: given
            .theme
            .filter(|theme| theme == "light" || theme == "dark"),
    }
}
