//! `[plugins.ID]`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use encoding_rs::Encoding;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Config, Location, Secret, Size, Span};
use crate::base::content::{AskedHints, Scope};
use crate::model::text::encoding_named;

const MAX_ID_CHARS: usize = 64;
const PROVIDER_TIMEOUT: Span = Span(Duration::from_secs(10));
/// A PDF of many hundred pages can take more than a provider gets. Clients give up after 60 s.
const CONVERTER_TIMEOUT: Span = Span(Duration::from_secs(45));

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PluginConfig {
    /// Nothing is read, compiled or run until this is true.
    pub enabled: bool,
    /// `builtin:NAME`, `oci://REGISTRY/NAME:TAG` or a path. By default, `ID.wasm` in the drop folder.
    pub component: Option<String>,
    /// The component's SHA-256 digest in hex. Any other component is refused.
    pub sha256: Option<String>,
    /// URI prefixes that the plugin is confined to, and that are reserved for it.
    pub uris: Vec<String>,
    /// Callers need one of these. By default nobody is kept out.
    pub roles: Vec<String>,
    /// Whether `search` looks into its resources. By default it does, unless the plugin can reach
    /// a server. With `true`, it also takes in results that expire.
    pub search: Option<bool>,
    pub allow: Grants,
    pub limits: PluginLimits,
    pub cache: PluginCache,
    /// The provider's own settings.
    #[schemars(with = "BTreeMap<String, Value>")]
    pub configuration: toml::Table,
}

/// What the provider may reach. With no grant, it reaches nothing.
#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// Read-only folders: the provider's path, and the host's.
    pub dirs: BTreeMap<String, PathBuf>,
    /// URLs that the provider may request.
    pub http: Vec<HttpGrant>,
    /// Read-only databases by name: `sqlite:PATH` or `postgres://…`.
    pub databases: BTreeMap<String, Secret>,
    /// Environment variables.
    pub env: BTreeMap<String, Secret>,
}

/// A URL, or a table with `url`, `methods` and `headers`.
#[derive(Clone, Debug, PartialEq, Hash, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(extend("type" = ["string", "object"]))]
pub struct HttpGrant {
    /// A scheme, a host (which may start with `*.`), and optionally a port and path prefix.
    pub url: String,
    #[serde(default = "read_only_methods")]
    pub methods: Vec<String>,
    /// Added by the host. The provider never sees them.
    #[serde(default)]
    pub headers: BTreeMap<String, Secret>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PluginLimits {
    /// For one call, whether it computes, sleeps or waits. By default 10 s, and 45 s for a converter.
    timeout: Option<Span>,
    /// For one instance, summed over its memories and tables.
    pub memory: Size,
    /// Open files, streams and other handles of one instance.
    pub handles: usize,
    /// For the contents of one read, before serialising.
    pub result: Size,
    /// For the catalog.
    pub catalog: Size,
    /// Log volume in each second. The excess is dropped.
    pub log: Size,
    /// New instances running at once. As many again are kept warm for `check-access`.
    pub concurrency: u16,
    /// Rows in the result of one SQL query.
    pub sql_rows: usize,
    /// For the result of one SQL query.
    pub sql_bytes: Size,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PluginCache {
    /// Milliseconds for which a client may treat a result as fresh.
    pub ttl_ms: Option<u32>,
    /// Whether shared caches may hand a result to other callers.
    pub scope: Option<Scope>,
    /// For how long past its lifetime a result is served while a new one is made.
    pub stale_while_revalidate: Span,
}

/// Where a plugin's component comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Builtin(String),
    File(PathBuf),
    /// It is served from the `copy` that was pulled.
    Registry {
        location: String,
        copy: PathBuf,
    },
}

/// Ids become file names, tags and log fields, so they are kept plain.
pub fn is_plugin_id(text: &str) -> bool {
    text.chars().count() <= MAX_ID_CHARS
        && text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| is_in_word(c) || "-_.".contains(c))
}

/// The words of a file's name, in any script, joined with `-`. None if it has none.
pub fn plugin_id_from(name: &str) -> Option<String> {
    let composed: String = name.nfc().collect();
    let words = composed
        .split(|c| !is_in_word(c))
        .filter(|word| word.starts_with(char::is_alphanumeric));
    let joined = words.collect::<Vec<_>>().join("-");
    let id: String = joined.chars().take(MAX_ID_CHARS).collect();
    (!id.is_empty()).then(|| id.trim_end_matches('-').to_owned())
}

/// Many scripts cannot be written without combining marks.
fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c)
}

impl PluginConfig {
    pub fn source(&self, id: &str, config: &Config) -> Source {
        match self.component.as_deref() {
            None => Source::File(config.drop_path(id)),
            Some(location) if location.starts_with(Location::SCHEME) => Source::Registry {
                location: location.to_owned(),
                copy: config.pulled_path(self.sha256.as_deref().unwrap_or_default()),
            },
            Some(component) => match component.strip_prefix("builtin:") {
                Some(name) => Source::Builtin(name.to_owned()),
                None => Source::File(config.resolve(component)),
            },
        }
    }

    /// What `configuration.encoding` declares for the provider's bytes, if it names an encoding.
    pub fn encoding(&self) -> Option<&'static Encoding> {
        encoding_named(self.configuration.get("encoding")?.as_str()?).ok()
    }

    pub fn configuration_json(&self) -> String {
        to_json(&self.configuration.clone().into()).to_string()
    }

    /// Whether both let the same code reach the same things for the same callers.
    pub fn same_terms(&self, other: &Self) -> bool {
        let terms = |plugin: &Self| Self {
            component: None,
            search: None,
            cache: PluginCache::default(),
            configuration: toml::Table::new(),
            ..plugin.clone()
        };
        terms(self) == terms(other)
    }
}

impl Grants {
    /// A line for each grant, without its secrets.
    pub fn summary(&self) -> Vec<String> {
        let dirs =
            (self.dirs.iter()).map(|(guest, host)| format!("folder {} as {guest}", host.display()));
        let http =
            (self.http.iter()).map(|grant| format!("{} {}", grant.methods.join(","), grant.url));
        let databases = self.databases.keys().map(|name| format!("database {name}"));
        let env = self.env.keys().map(|name| format!("variable {name}"));
        dirs.chain(http).chain(databases).chain(env).collect()
    }
}

impl PluginCache {
    pub fn hints(&self) -> AskedHints {
        AskedHints {
            ttl_ms: self.ttl_ms,
            scope: self.scope,
        }
    }
}

impl PluginLimits {
    pub fn timeout(&self) -> Span {
        self.timeout.unwrap_or(PROVIDER_TIMEOUT)
    }

    pub fn for_converter(mut self) -> Self {
        self.timeout.get_or_insert(CONVERTER_TIMEOUT);
        self
    }
}

impl Default for PluginLimits {
    fn default() -> Self {
        Self {
            timeout: None,
            memory: Size::mebibytes(256),
            handles: 256,
            result: Size::mebibytes(32),
            catalog: Size::mebibytes(256),
            log: Size::bytes(64 << 10),
            concurrency: 16,
            sql_rows: 10_000,
            sql_bytes: Size::mebibytes(16),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(name) => write!(f, "builtin:{name}"),
            Self::File(path) => path.display().fmt(f),
            Self::Registry { location, .. } => location.fmt(f),
        }
    }
}

impl From<&str> for HttpGrant {
    fn from(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            methods: read_only_methods(),
            headers: BTreeMap::new(),
        }
    }
}

// An untagged enum would do this too, but its errors do not name the mistaken key.
impl<'de> Deserialize<'de> for HttpGrant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct UrlOrTable;

        impl<'de> de::Visitor<'de> for UrlOrTable {
            type Value = HttpGrant;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a URL, or a table with `url`, `methods` and `headers`")
            }

            fn visit_str<E>(self, url: &str) -> Result<HttpGrant, E> {
                Ok(url.into())
            }

            fn visit_map<M: de::MapAccess<'de>>(self, table: M) -> Result<HttpGrant, M::Error> {
                HttpGrant::deserialize(MapAccessDeserializer::new(table))
            }
        }

        deserializer.deserialize_any(UrlOrTable)
    }
}

fn read_only_methods() -> Vec<String> {
    vec!["GET".into(), "HEAD".into()]
}

/// Serialising a TOML date would give an object with a private key, not its text.
fn to_json(value: &toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) => (*number).into(),
        toml::Value::Boolean(flag) => (*flag).into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.iter().map(to_json).collect(),
        toml::Value::Table(table) => table
            .iter()
            .map(|(key, value)| (key, to_json(value)))
            .collect(),
    }
}
