//! Uses each feature of the Rust SDK, for `tests/external/rust_sdk.rs`.

#[purvey_sdk::provider]
mod fixture {
    use purvey_sdk::{
        Cache, Completion, Content, Contents, Error, Json, Resource, Result, Value, account, files,
        http, json, serializable, sql,
    };

    #[serializable]
    #[serde(deny_unknown_fields)]
    struct Configuration {
        upstream: String,
    }

    #[serializable]
    struct Book {
        title: String,
        year: Option<u16>,
    }

    /// Echoes its variables.
    ///
    /// A second paragraph.
    #[resource("sdk://echo/{id}/{team-name}{/parts*}{?limit,type}", title = "Echo")]
    fn echo(
        uri: &str,
        team_name: &str,
        id: u8,
        parts: Vec<i32>,
        limit: Option<f64>,
        r#type: Option<&str>,
    ) -> Value {
        json!({ "uri": uri, "id": id, "team": team_name, "parts": parts, "limit": limit, "type": r#type })
    }

    #[resource("sdk://text", mime_type = "text/markdown", cache = Cache::new().ttl_ms(5000).tag("texts"))]
    fn text() -> &'static str {
        "# héllo"
    }

    #[resource("sdk://bytes")]
    fn bytes() -> Vec<u8> {
        vec![0, 255]
    }

    #[resource("sdk://geo", mime_type = "application/geo+json")]
    fn geo() -> Value {
        json!({ "type": "Point" })
    }

    #[resource("sdk://nothing")]
    fn nothing() -> Option<String> {
        None
    }

    #[resource("sdk://several")]
    fn several() -> Vec<Content> {
        vec![
            Content::text("one"),
            Content::blob([2]).uri("sdk://bytes").mime_type("image/png"),
        ]
    }

    #[resource("sdk://full", cache = Cache::new().ttl_ms(5000))]
    fn full() -> Contents {
        Content::text("full").cache(Cache::new().ttl_ms(7000))
    }

    #[resource("sdk://fail/{how}")]
    fn fail(how: String) -> Result<String> {
        match how.as_str() {
            "request" => Err(Error::invalid_request("ask for something else")),
            "panic" => panic!("the fixture gave up"),
            _ => Ok(how.parse::<u8>()?.to_string()),
        }
    }

    #[resource("sdk://staff", access = || account::has_role("staff"))]
    fn staff() -> Value {
        json!({ "team": account::claim("team"), "may_read": account::has_scope("read") })
    }

    #[resource("sdk://inbox/{owner}", access = is_owner, list = inboxes)]
    fn inbox(owner: &str) -> String {
        format!("for {owner}")
    }

    fn is_owner(owner: &str) -> Result<bool> {
        Ok(account::id().is_some_and(|id| id == owner))
    }

    fn inboxes() -> Vec<Resource> {
        ["ada", "bob"]
            .map(|owner| Resource::new(format!("sdk://inbox/{owner}"), owner))
            .into()
    }

    #[resource(
        "sdk://notes/{language}/{name}",
        complete(language = |typed| typed.among(["de", "en", "es"]), name = note_names)
    )]
    fn note(language: &str, name: &str) -> Result<Option<String>> {
        files::read_text(format!("/notes/{language}/{name}"))
    }

    fn note_names(typed: &Completion) -> Result<Vec<String>> {
        Ok(typed.among(files::names(format!(
            "/notes/{}",
            typed.known("language").unwrap_or("en")
        ))?))
    }

    #[resource("sdk://books/{after}")]
    fn books(after: i64) -> Result<Json<Vec<Book>>> {
        let statement =
            "SELECT title, year FROM books WHERE year > $1 OR year IS NULL ORDER BY title";
        sql::query_as("library", statement, &[after.into()]).map(Json)
    }

    #[resource("sdk://upstream/{name}")]
    fn upstream(name: &str) -> Result<Option<String>> {
        let Configuration { upstream } = purvey_sdk::configuration()?;
        let url = format!("{upstream}/{}?key=secret", purvey_sdk::encode_segment(name));
        let response = http::get(url)
            .header("x-from", "fixture")
            .max_bytes(100)
            .send()?;
        response.found()?.map(http::Response::text).transpose()
    }
}
