//! Where a list goes on. A cursor refers to nothing in the process, so it survives a
//! restart and works on any replica.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

/// Holds only a URI that the caller was given. Those that followed it and were
/// withheld are counted, not named.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub plugin: String,
    pub after: String,
    pub passed: usize,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the cursor is not valid, or its plugin is gone; list again without one")]
pub struct BadCursor;

impl Cursor {
    pub fn decode(text: &str) -> Result<Self, BadCursor> {
        let json = URL_SAFE_NO_PAD.decode(text).map_err(|_| BadCursor)?;
        let (plugin, after, passed) = serde_json::from_slice(&json).map_err(|_| BadCursor)?;
        Ok(Self {
            plugin,
            after,
            passed,
        })
    }

    pub fn encode(&self) -> String {
        URL_SAFE_NO_PAD
            .encode(serde_json::json!([self.plugin, self.after, self.passed]).to_string())
    }
}
