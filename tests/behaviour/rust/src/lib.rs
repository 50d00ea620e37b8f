//! The behaviour suite's provider. Its counterparts in the other languages serve the same.

#[purvey_sdk::provider]
mod suite {
    use std::hash::{BuildHasher, RandomState};

    use purvey_sdk::{Cache, Completion, Content, Contents, Error, Range, Resource, Result, Value};
    use purvey_sdk::{Parameter, Tool, ValueType};
    use purvey_sdk::{account, configuration, files, http, json, serializable, sql};

    #[serializable]
    struct Settings {
        upstream: String,
    }

    #[serializable]
    struct Found {
        less: i64,
        name: String,
    }

    /// Some text.
    #[resource("suite://text", mime_type = "text/plain")]
    fn text() -> &'static str {
        "plain é✓"
    }

    #[resource("suite://blob", mime_type = "image/png")]
    fn blob() -> Vec<u8> {
        vec![0, 159, 146, 150]
    }

    #[resource("suite://json")]
    fn json() -> Value {
        json!({ "list": [1, true, null] })
    }

    #[resource("suite://many")]
    fn many() -> Vec<Content> {
        vec![
            Content::text("one").mime_type("text/markdown"),
            Content::text("two").uri("suite://text"),
            Content::text("three").uri("suite://unrouted"),
        ]
    }

    /// The next integer.
    #[resource("suite://successors/{number}", list = listed, complete(number = suggested), tool)]
    fn successor(
        /// Any.
        number: i64,
    ) -> String {
        (number + 1).to_string()
    }

    fn listed() -> Vec<Resource> {
        let entry = |n| Resource::new(format!("suite://successors/{n}"), format!("after {n}"));
        vec![entry(1), entry(2)]
    }

    fn suggested(completion: &Completion) -> Vec<String> {
        completion.among(["10", "11", "20"])
    }

    #[resource("suite://halves/{number}{?negate}", tool)]
    fn half(number: f64, negate: Option<bool>) -> String {
        (number / if negate == Some(true) { -2.0 } else { 2.0 }).to_string()
    }

    #[resource("suite://echo/{word}{?suffix}")]
    fn echo(uri: &str, word: &str, suffix: Option<&str>) -> String {
        format!("{uri} {word} {}", suffix.unwrap_or("none"))
    }

    #[resource("suite://joined{/parts*}", tool)]
    fn joined(parts: Vec<String>) -> String {
        parts.join("+")
    }

    #[resource("suite://sizes{?size}", tool = Tool::new().role("staff").parameter(size()))]
    fn sized(uri: &str, _size: Option<&str>) -> String {
        uri.to_owned()
    }

    fn size() -> Parameter {
        let size = Parameter::new("size", ValueType::Text);
        size.required(true).choices(["S", "L"])
    }

    #[resource("suite://errors/{kind}")]
    fn erring(kind: &str) -> Result<Option<String>> {
        match kind {
            "invalid" => Err(Error::invalid_request("ask nicely")),
            "failed" => Err("out of cheese")?,
            _ => Ok(None),
        }
    }

    #[resource("suite://staff", access = || account::has_role("staff"))]
    fn staff() -> &'static str {
        "staff only"
    }

    #[resource("suite://owners/{owner}", access = |owner: &str| account::id().as_deref() == Some(owner))]
    fn owned(owner: &str) -> String {
        let team = account::claim("team").unwrap_or_default();
        format!("{owner} {} {team}", account::has_scope("read"))
    }

    #[resource("suite://random/kept")]
    fn kept() -> String {
        random()
    }

    #[resource("suite://random/fresh")]
    fn fresh() -> Contents {
        Content::text(random()).cache(Cache::new().max_age(0))
    }

    #[resource("suite://random/tagged", cache = Cache::new().tag("dice"))]
    fn tagged() -> String {
        random()
    }

    #[resource("suite://random/mine")]
    fn mine() -> String {
        let id = account::id();
        format!("{} {}", id.as_deref().unwrap_or("anonymous"), random())
    }

    #[resource("suite://files/{name}")]
    fn file(name: &str) -> Result<Option<String>> {
        files::read_text(format!("/data/{name}"))
    }

    #[resource("suite://upstream/{path}")]
    fn upstream(path: &str) -> Result<String> {
        let url = format!("{}/{path}?q=1", configuration::<Settings>()?.upstream);
        let response = http::get(url).header("x-asked", "yes").send()?;
        let answered = response.header("x-answered").unwrap_or_default().to_owned();
        let status = response.status;
        Ok(format!("{status} {answered} {}", response.text()?))
    }

    #[resource("suite://rows/{number}")]
    fn row(number: i64) -> Result<Option<String>> {
        let statement = "SELECT $1 - 10 AS less, $2 || name AS name FROM pets";
        let rows = sql::query_as::<Found>("main", statement, &[number.into(), "é".into()])?;
        Ok(rows
            .first()
            .map(|found| format!("{} {}", found.less, found.name)))
    }

    #[resource("suite://digits/{size}", mime_type = "text/plain", range = digits_part)]
    fn digits(size: u64) -> Result<String> {
        Err(Error::invalid_request(format!(
            "{size} bytes are too many to send whole"
        )))
    }

    fn digits_part(offset: u64, length: u32, size: u64) -> Option<Range> {
        let digits = (offset..size).map(|at| b"012345678\n"[(at % 10) as usize]);
        Some(Range::new(
            Vec::from_iter(digits.take(length as usize)),
            size,
        ))
    }

    fn random() -> String {
        RandomState::new().hash_one(()).to_string()
    }
}
