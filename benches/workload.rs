//! What is read. Every server and provider here gives the same text for the same URI.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use crate::load::{Call, Connection, Expected, until};
use crate::project::{Project, REPOSITORY, plugin, prebuilt};

pub const KB: usize = 1 << 10;
pub const MB: usize = 1 << 20;
const LINE: &str = "A line of plain text, with one \"quoted\" word for JSON to escape\n";
const ISSUER: &str = "https://issuer.example";
const AUDIENCE: &str = "https://purvey.example/mcp";
const EDITION: &str = "test://edition";
const FILES_IN_A_FOLDER: usize = 100;

pub fn text(size: usize) -> String {
    LINE.repeat(size / LINE.len())
}

/// A read of `size` bytes of text, where `kind` is `text` or `fresh-text`.
pub fn text_call(kind: &str, size: usize) -> Call {
    let uri = format!("bench://{kind}/{size}/0");
    Call::read(&uri, Expected::Text(text(size).into()))
}

/// Purvey's own source.
pub fn source_tree() -> PathBuf {
    Path::new(REPOSITORY).join("host")
}

/// A read of each Rust file beneath `folder`, whose URI is `uri`.
pub fn source_calls(folder: &Path, uri: &str) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let uri = format!("{uri}/{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            calls.extend(source_calls(&entry.path(), &uri)?);
        } else if uri.ends_with(".rs") {
            let text = fs::read_to_string(entry.path())?;
            calls.push(Call::read(&uri, Expected::Text(text.into())));
        }
    }
    Ok(calls)
}

/// Writes `count` small files beneath `files/`, and returns the URI of the last and a read of it.
pub fn write_notes(project: &Project, count: usize) -> Result<(String, Call)> {
    let name = |number| {
        format!(
            "files/part-{:04}/note-{number:06}.md",
            number / FILES_IN_A_FOLDER
        )
    };
    for number in 0..count {
        project.write(&name(number), LINE)?;
    }
    let uri = format!("file:///{}", name(count - 1));
    let call = Call::read(&uri, Expected::Text(LINE.into()));
    Ok((uri, call))
}

/// Which call of the tests' fixture made a result. It repeats only for a cached or shared one.
pub fn fixture_call_id(result: &Value) -> Result<String> {
    let id = result["contents"][0]["_meta"]["call"].as_str();
    Ok(id.context("the result is not the fixture's")?.to_owned())
}

/// Numbered versions of a configuration, in which the tests' fixture serves that number.
pub struct Editions {
    rest: String,
}

impl Editions {
    pub fn new(rest: String) -> Self {
        Self { rest }
    }

    pub fn config(&self, number: usize) -> String {
        let resource = format!("{{ uri = '{EDITION}', text = '{number}' }}");
        let fixture = plugin("fixture", prebuilt("fixture"));
        format!(
            "{fixture}configuration.resources = [{resource}]\n{}",
            self.rest
        )
    }

    /// Saves an edition, and returns how long it took to be served.
    pub async fn publish(
        &self,
        number: usize,
        project: &Project<'_>,
        connection: &mut Connection,
    ) -> Result<Duration> {
        let (read, started) = (Call::read(EDITION, Expected::AnyResult), Instant::now());
        project.configure(&self.config(number))?;
        until("the edit takes effect", async || {
            let result = connection.result(&read).await?;
            Ok(result["contents"][0]["text"] == number.to_string().as_str())
        })
        .await?;
        Ok(started.elapsed())
    }
}

/// Many accounts with signed tokens, reading many URIs over many templates.
pub struct Crowd {
    pub accounts: usize,
    pub templates: usize,
    pub uris: usize,
}

impl Crowd {
    /// Goes after the provider's entry.
    pub fn config(&self) -> String {
        format!(
            "configuration.shelves = {}\n\
             [cache]\nmemory = '1 GiB'\n\
             [auth.jwt]\nissuer = '{ISSUER}'\naudience = '{AUDIENCE}'\njwks_file = 'keys.json'\n",
            self.templates
        )
    }

    /// Writes a new key's public half for the server, and returns a read of each URI.
    pub fn calls(&self, project: &Project, size: usize) -> Result<Vec<Call>> {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING)?;
        let key = EncodingKey::from_ec_der(pair.to_pkcs8v1()?.as_ref());
        let public = Jwk::from_encoding_key(&key, Algorithm::ES256)?;
        project.write("keys.json", json!({ "keys": [public] }).to_string())?;

        let expiry = jsonwebtoken::get_current_timestamp() + 24 * 60 * 60;
        let sign = |number| {
            let claims = json!({
                "iss": ISSUER, "aud": AUDIENCE, "exp": expiry,
                "sub": format!("user-{number}"), "roles": ["reader"],
            });
            jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &key)
        };
        let tokens = (0..self.accounts)
            .map(sign)
            .collect::<Result<Vec<_>, _>>()?;
        let expected = Expected::Text(text(size).into());
        let call = |number: usize| {
            let (lap, shelf) = (number / self.templates, number % self.templates);
            let uri = format!("bench://shelf{shelf}/{size}/{lap}");
            let token = &tokens[(number + lap) % tokens.len()];
            Call::read_as(Some(token), &uri, expected.clone())
        };
        Ok((0..self.uris).map(call).collect())
    }
}
