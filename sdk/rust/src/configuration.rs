use serde::de::DeserializeOwned;

use crate::{Error, Result, bindings};

/// This plugin's `configuration` table from `plugins.toml`, as your own type.
///
/// An error names the key at fault. Mark the type `#[serde(deny_unknown_fields)]` to catch typing errors too.
pub fn configuration<T: DeserializeOwned>() -> Result<T> {
    let json = bindings::configuration::get();
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&json)).map_err(
        |error| {
            // The operator wrote TOML, so a position in the JSON would mislead.
            let position = format!(
                " at line {} column {}",
                error.inner().line(),
                error.inner().column()
            );
            Error::failed(format!(
                "bad configuration: {}",
                error.to_string().trim_end_matches(&position)
            ))
        },
    )
}
