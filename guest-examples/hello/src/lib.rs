//! The smallest provider: one resource with a fixed URI.

#[purvey_sdk::provider]
mod hello {
    use purvey_sdk::{Value, json};

    /// A greeting.
    #[resource("test://hello", mime_type = "application/json")]
    fn hello() -> Value {
        json!({ "hello": "world" })
    }
}
