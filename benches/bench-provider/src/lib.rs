//! Serves `bench://KIND/SIZE/ID`: SIZE bytes, whatever the ID.
//!
//! `text` and `blob` are cached, and `fresh-text` and `fresh-blob` are not. `shelf0`, `shelf1`
//! and so on are `text` for callers with the role `reader`.

use purvey_sdk::{
    Cache, Catalog, Content, Contents, Provider, Request, Result, Template, account, configuration,
    export, serializable,
};

const LINE: &str = "A line of plain text, with one \"quoted\" word for JSON to escape\n";

#[serializable]
struct Configuration {
    #[serde(default)]
    shelves: usize,
}

struct Bench;

export!(Bench);

impl Provider for Bench {
    fn new() -> Result<Self> {
        Ok(Self)
    }

    fn catalog(&self) -> Result<Catalog> {
        let Configuration { shelves } = configuration()?;
        let open = ["text", "blob", "fresh-text", "fresh-blob"].map(String::from);
        let guarded = (0..shelves).map(|number| format!("shelf{number}"));
        let template = |kind| Template::new(format!("bench://{kind}/{{size}}/{{id}}"), kind);
        Ok(Catalog {
            templates: open.into_iter().chain(guarded).map(template).collect(),
            ..Catalog::default()
        })
    }

    fn read(&self, request: &Request) -> Result<Option<Contents>> {
        let text = LINE.repeat(request.parse::<usize>("size")? / LINE.len());
        let content = match kind(request).ends_with("blob") {
            true => Content::blob(text),
            false => Content::text(text).mime_type("text/plain"),
        };
        Ok(Some(match kind(request).starts_with("fresh") {
            true => content.cache(Cache::new().max_age(0)),
            false => content.into(),
        }))
    }

    fn allows(&self, request: &Request) -> Result<bool> {
        Ok(!kind(request).starts_with("shelf") || account::has_role("reader"))
    }
}

fn kind(request: &Request) -> &str {
    request.template().unwrap_or_default()
}
