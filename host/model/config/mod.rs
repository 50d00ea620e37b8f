//! `plugins.toml`: its shape, reading it, and editing it in place.

mod auth;
mod diagnostic;
pub mod edit;
mod expand;
mod http_grant;
mod location;
mod operation;
mod plugin;
mod units;
mod validate;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, anyhow};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::de::{DeTable, Deserializer};

pub use auth::{AccountConfig, AuthConfig, JwtConfig, Secret};
use diagnostic::Mistake;
pub use http_grant::HttpRule;
pub use location::Location;
pub use operation::{AdminConfig, RateLimitConfig, TelemetryConfig, TracesConfig};
pub use plugin::{HttpGrant, PluginConfig, PluginLimits, Source, is_plugin_id, plugin_id_from};
pub use units::{Size, Span};

use crate::base::content::{AskedHints, Scope};
use crate::base::paths;

/// Purvey's configuration. Paths are relative to the file or start with `~/`, and
/// `${VAR}` expands in strings.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub server: ServerConfig,
    pub cache: CacheConfig,
    pub limits: OverallLimits,
    pub auth: AuthConfig,
    pub accounts: BTreeMap<String, AccountConfig>,
    pub admin: AdminConfig,
    pub telemetry: TelemetryConfig,
    pub rate_limit: Option<RateLimitConfig>,
    /// In the order of the file, which breaks ties between routes.
    #[schemars(with = "BTreeMap<String, PluginConfig>")]
    pub plugins: IndexMap<String, PluginConfig>,
    /// The absolute path of the file.
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    /// The drop folder.
    pub plugins_dir: PathBuf,
    /// Offer `search`, `list_resources` and `read_resource` as tools.
    pub tools: bool,
    /// Added to what the server tells every model about itself.
    pub instructions: String,
    /// The largest reply, as serialised.
    pub max_reply: Size,
    /// Names, besides loopback and the listening address, by which clients reach this server.
    pub allowed_hosts: Vec<String>,
    /// Web origins, besides loopback, whose pages may call this server.
    pub allowed_origins: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CacheConfig {
    /// The most memory that stored results take, keys and indexes included.
    pub memory: Size,
    /// Where search indexes and converted texts are kept. By default, in the user's cache folder.
    pub dir: Option<PathBuf>,
    /// The most room that they take there. With 0, none is kept.
    pub disk: Size,
    /// Milliseconds for which a client may treat a result as fresh.
    pub ttl_ms: Option<u32>,
    /// Whether shared caches may hand a result to other callers.
    pub scope: Option<Scope>,
    /// Hints for the lists alone.
    pub lists: AskedHints,
    /// A Redis or Valkey through which replicas share results and invalidations, as
    /// `redis://…`. A change takes a restart.
    pub redis: Option<Secret>,
}

/// What all plugins may use between them. A change takes a restart.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OverallLimits {
    /// Instances running at once.
    pub instances: u16,
    /// Memory of all instances.
    pub memory: Size,
    /// Calls that may wait for each plugin before callers are told that it is busy.
    pub queue: usize,
}

impl Config {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        Self::parse(&read_text(path)?, path)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(text: &str, path: &Path) -> anyhow::Result<Self> {
        let mut config = Self::from_text(text).map_err(|mistake| mistake.report(text, path))?;
        config.path = std::path::absolute(path)?;
        Ok(config)
    }

    /// The only entries that are ever read, compiled or run.
    pub fn enabled_plugins(&self) -> impl Iterator<Item = (&String, &PluginConfig)> {
        self.plugins.iter().filter(|(_, plugin)| plugin.enabled)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        paths::resolve(self.folder(), path)
    }

    /// Where the component of plugin `id` is when its entry names none.
    pub fn drop_path(&self, id: &str) -> PathBuf {
        self.resolve(self.server.plugins_dir.join(format!("{id}.wasm")))
    }

    /// Where the copy of a registry's component with this digest is kept.
    pub fn pulled_path(&self, sha256: &str) -> PathBuf {
        self.drop_path(&format!("oci/{}", sha256.to_ascii_lowercase()))
    }

    /// Where converted texts are kept, if there is such a place, and the room that they have.
    pub fn converted_folder(&self) -> Option<(PathBuf, u64)> {
        self.cache_folder("converted", 1)
    }

    /// Likewise for search indexes.
    pub fn index_folder(&self) -> Option<(PathBuf, u64)> {
        self.cache_folder("indexes", 3)
    }

    /// The components in the drop folder that no entry refers to. They are not opened.
    pub fn unlisted_components(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.resolve(&self.server.plugins_dir));
        let is_listed = |path: &PathBuf| {
            let source = Source::File(path.clone());
            self.plugins
                .iter()
                .any(|(id, plugin)| plugin.source(id, self) == source)
        };
        let mut paths: Vec<_> = (entries.into_iter().flatten().flatten())
            .map(|entry| entry.path())
            .filter(|path| {
                path.extension()
                    .is_some_and(|extension| extension == "wasm")
            })
            .filter(|path| !is_listed(path))
            .collect();
        paths.sort();
        paths
    }

    /// Whether any way to present a token is configured.
    pub fn has_tokens(&self) -> bool {
        self.auth.jwt.is_some()
            || self
                .accounts
                .values()
                .any(|account| account.token.is_some())
    }

    /// Whether HTTP callers without a token are served. `exposed` is for a listener
    /// beyond loopback, where that is never the default.
    pub fn allows_anonymous(&self, exposed: bool) -> bool {
        self.auth
            .anonymous
            .unwrap_or(!exposed && !self.has_tokens())
    }

    fn cache_folder(&self, name: &str, quarters: u64) -> Option<(PathBuf, u64)> {
        let chosen = self.cache.dir.as_ref().map(|dir| self.resolve(dir));
        let room = self.cache.disk.get() as u64 / 4 * quarters;
        Some((chosen.or_else(paths::cache_folder)?.join(name), room))
    }

    fn from_text(text: &str) -> Result<Self, Mistake> {
        let mut document = DeTable::parse(text)?;
        expand::expand_variables(document.get_mut())?;
        let config = Self::deserialize(Deserializer::from(document.clone()))?;
        validate::validate(&config).map_err(|invalid| invalid.located_in(document.get_ref()))?;
        Ok(config)
    }
}

impl CacheConfig {
    /// The error does not repeat the URL, which may hold a password.
    pub fn redis_client(url: &Secret) -> anyhow::Result<redis::Client> {
        redis::Client::open(url.reveal()).ok().context(
            "this is not a Redis URL; write one like redis://HOST:6379/0, or rediss:// for TLS",
        )
    }

    pub fn hints(&self) -> AskedHints {
        AskedHints {
            ttl_ms: self.ttl_ms,
            scope: self.scope,
        }
    }
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            plugins_dir: "plugins".into(),
            tools: true,
            instructions: String::new(),
            // Some clients drop the connection past 10 MiB.
            max_reply: Size::bytes(10_000_000),
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
        }
    }
}

impl Default for CacheConfig {
    fn default() -> Self {
        Self {
            memory: Size::mebibytes(256),
            dir: None,
            disk: Size::mebibytes(4096),
            ttl_ms: None,
            scope: None,
            lists: AskedHints::default(),
            redis: None,
        }
    }
}

impl Default for OverallLimits {
    fn default() -> Self {
        Self {
            instances: 128,
            memory: Size::mebibytes(2048),
            queue: 4096,
        }
    }
}

fn read_text(path: &Path) -> anyhow::Result<String> {
    let shown = path.display();
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(anyhow!(
            "{shown} does not exist; write one with `purvey init`, or name yours with --config"
        )),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(anyhow!(
            "{shown} is not in the UTF-8 encoding that TOML requires; save it again as UTF-8"
        )),
        result => result.with_context(|| format!("cannot read {shown}")),
    }
}
