//! A provider written against the contract alone.

wit_bindgen::generate!({ path: "purvey-kit/wit", world: "provider" });

use exports::purvey::provider::resources::Guest;
use purvey::provider::types::*;

const URI: &str = "bare://hello";

struct Bare;

export!(Bare);

impl Guest for Bare {
    fn get_resources() -> Result<Catalog, ProviderError> {
        let hello = ResourceInfo {
            uri: URI.into(),
            name: "hello".into(),
            template: None,
            title: None,
            description: None,
            mime_type: Some("text/plain".into()),
            size: None,
            annotations: None,
            icons: None,
            meta: None,
        };
        Ok(Catalog {
            resources: vec![hello],
            templates: Vec::new(),
            cache: None,
        })
    }

    fn get_resource_content(request: Request) -> Result<Option<CacheableContent>, ProviderError> {
        let content = Content {
            uri: None,
            mime_type: None,
            body: Body::Text("Hello, with no SDK.".into()),
            meta: None,
        };
        Ok((request.uri == URI).then(|| CacheableContent {
            contents: vec![content],
            cache: None,
        }))
    }

    fn check_access(_: Request) -> Result<Access, ProviderError> {
        Ok(Access::Allowed)
    }
}
