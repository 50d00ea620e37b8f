//! What Purvey does for a caller, whichever way they reach it:
//! route, check access, look in the cache, call the provider.
//!
//! [`Service`] only joins the parts, each of which owns its state.

mod changes;
mod error;
mod lists;
mod plugins;
mod rate;
mod reads;
mod search;
mod subscriptions;
mod texts;

use std::sync::Arc;

use arc_swap::Guard;
use tokio_util::sync::CancellationToken;

pub use error::ReadError;
pub use lists::{
    BadCursor, CompleteError, Completion, Item, ListQuery, NameFilter, OfferedTool, Page,
};
pub use plugins::{Plugin, PluginReport, Running, State, Status};
pub use reads::{Encoder, Explanation, Origin, Read};
pub use search::{Found, Hit, IndexStatus, SearchError, SearchRequest};
pub use subscriptions::{Event, Followed, SubscribeError, Subscription};
pub use texts::{Excerpt, Piece, TextQuery};

use self::changes::Changes;
use self::lists::Lists;
use self::plugins::Plugins;
use self::reads::{Accept, Reads, Store};
use self::search::Search;
use self::subscriptions::Subscriptions;
use self::texts::{ContentDecoder, Texts};
use crate::backends::auth::{AuthError, Caller, Credential};
use crate::backends::fleet::{Fleet, Undelivered};
use crate::backends::telemetry::Telemetry;
use crate::base::account::Account;
use crate::base::clock::Clock;
use crate::base::content::Variable;
use crate::base::watch::Watcher;
use crate::model::cache::Cache;
use crate::model::config::Config;
use crate::model::inputs::Invalidations;

pub struct Service {
    plugins: Arc<Plugins>,
    reads: Arc<Reads>,
    texts: Arc<Texts>,
    search: Arc<Search>,
    lists: Arc<Lists>,
    subscriptions: Arc<Subscriptions>,
    cache: Arc<Cache>,
    fleet: Option<Arc<Fleet>>,
    telemetry: Arc<Telemetry>,
    changes: Changes,
    stopping: CancellationToken,
}

pub struct Options {
    /// Serialises each content once, as it is stored.
    pub encode: Encoder,
    pub decode: ContentDecoder,
    /// Whether to follow changes to the configuration, components and catalogs, and the fleet.
    pub watch: bool,
    pub clock: Clock,
}

impl Service {
    /// Returns at once, and loads the enabled plugins in the background.
    pub fn start(
        config: Config,
        Options {
            encode,
            decode,
            watch,
            clock,
        }: Options,
    ) -> anyhow::Result<Arc<Self>> {
        let stopping = CancellationToken::new();
        let redis = config.cache.redis.as_ref().filter(|_| watch);
        let invalidations = Arc::new(match redis {
            Some(_) => Invalidations::among_peers(clock.now()),
            None => Invalidations::default(),
        });
        let join = |url| Fleet::join(url, invalidations.clone(), clock.clone(), &stopping);
        let fleet = redis.map(join).transpose()?;
        let memory = config.cache.memory.get();
        let cache = Arc::new(Cache::new(memory, clock.clone(), invalidations.clone()));
        let telemetry = Arc::<Telemetry>::default();
        let changes = Changes {
            clock,
            invalidations,
            watcher: Arc::default(),
        };

        let plugins = Plugins::start(
            config,
            cache.clone(),
            telemetry.clone(),
            changes.clone(),
            watch,
            stopping.clone(),
        )?;
        let store = Store::new(cache.clone(), fleet.clone(), encode, telemetry.clone());
        let reads = Arc::new(Reads::new(
            plugins.clone(),
            store.clone(),
            telemetry.clone(),
            changes.clone(),
        ));
        let texts = Arc::new(Texts::new(
            plugins.clone(),
            reads.clone(),
            cache.clone(),
            decode,
        ));
        let lists = Arc::new(Lists::new(plugins.clone(), cache.clone(), changes.clone()));
        let context = search::Context {
            plugins: plugins.clone(),
            texts: texts.clone(),
            changes: changes.clone(),
            follows_changes: watch,
        };
        let search = Search::start(context, lists.clone(), &stopping);
        let subscriptions = Subscriptions::new(
            plugins.clone(),
            store,
            lists.clone(),
            changes.clone(),
            stopping.clone(),
        );
        Ok(Arc::new(Self {
            plugins,
            reads,
            texts,
            search,
            lists,
            subscriptions,
            cache,
            fleet,
            telemetry,
            changes,
            stopping,
        }))
    }

    /// Step one of every request.
    pub fn authenticate(
        &self,
        credential: &Credential,
    ) -> impl Future<Output = Result<Caller, AuthError>> {
        self.plugins.authenticate(credential)
    }

    /// Reads `uri` for a caller whom [`Self::authenticate`] has vouched for.
    pub fn read(
        &self,
        account: &Arc<Account>,
        uri: &str,
    ) -> impl Future<Output = Result<Read, ReadError>> {
        self.reads.read(account, uri, Accept::Whole)
    }

    /// The same read, as a window of the resource's text.
    pub async fn read_text(
        &self,
        account: &Arc<Account>,
        uri: &str,
        query: TextQuery,
    ) -> Result<Excerpt, ReadError> {
        self.texts.read(account, uri, query).await
    }

    pub async fn explain(&self, read: &Read) -> Explanation {
        let indexed = self.search.explain(&read.plugin, read.uri()).await;
        self.reads.explain(read, indexed)
    }

    pub fn why_not_stored(&self, read: &Read) -> Option<String> {
        self.reads.why_not_stored(read)
    }

    /// Finds resources by what they say. Each hit is a [`Self::read`] for the same caller.
    pub async fn search(
        &self,
        account: &Arc<Account>,
        request: SearchRequest,
    ) -> Result<Found, SearchError> {
        self.search.search(account, request).await
    }

    /// By the ids of their plugins.
    pub fn indexes(&self) -> Vec<(String, IndexStatus)> {
        self.search.statuses()
    }

    /// Starts indexing if need be, and waits until all that can be written is.
    pub async fn until_indexed(&self) {
        self.search.until_indexed().await;
    }

    pub async fn list_resources(
        &self,
        account: &Arc<Account>,
        query: ListQuery<'_>,
    ) -> Result<Page, BadCursor> {
        self.lists.resources(account, query).await
    }

    pub async fn list_templates(
        &self,
        account: &Arc<Account>,
        query: ListQuery<'_>,
    ) -> Result<Page, BadCursor> {
        self.lists.templates(account, query).await
    }

    /// The templates that `account` is offered as tools.
    pub async fn list_tools(&self, account: &Arc<Account>) -> Vec<OfferedTool> {
        self.lists.tools(account).await
    }

    /// The one of [`Self::list_tools`] that has this name.
    pub async fn find_tool(
        &self,
        account: &Arc<Account>,
        name: &str,
    ) -> Result<OfferedTool, ReadError> {
        self.lists.tool(account, name).await
    }

    pub async fn complete(
        &self,
        account: &Arc<Account>,
        uri_template: &str,
        partial: &Variable,
        known: &[Variable],
    ) -> Result<Completion, CompleteError> {
        (self.lists.complete(account, uri_template, partial, known)).await
    }

    /// A subscription to nothing yet.
    pub fn subscription(&self, credential: Credential) -> Subscription {
        self.subscriptions.open(credential)
    }

    /// When this returns, no result with one of `tags` is served here again.
    /// [`Self::invalidations_delivered`] says whether the other replicas will follow.
    pub fn invalidate(&self, tags: &[impl AsRef<str>]) {
        self.changes.invalidations.invalidate(tags);
    }

    /// Waits until the invalidations made so far are sure to reach the fleet, if there is one.
    pub async fn invalidations_delivered(&self) -> Result<(), Undelivered> {
        match &self.fleet {
            Some(fleet) => fleet.delivered().await,
            None => Ok(()),
        }
    }

    /// None where there is no fleet.
    pub fn is_in_step_with_fleet(&self) -> Option<bool> {
        self.fleet.as_ref().map(|fleet| fleet.is_in_step())
    }

    pub fn state(&self) -> Guard<Arc<State>> {
        self.plugins.state()
    }

    /// Waits until every enabled plugin is serving or has failed.
    pub async fn loaded(&self) -> Arc<State> {
        self.plugins.loaded().await
    }

    /// Why a balancer should send requests elsewhere, if it should.
    pub fn why_not_ready(&self) -> Option<&'static str> {
        let is_stopping = self.stopping.is_cancelled();
        (is_stopping.then_some("stopping")).or_else(|| self.state().why_not_ready())
    }

    pub fn telemetry(&self) -> &Telemetry {
        &self.telemetry
    }

    pub fn watcher(&self) -> &Arc<Watcher> {
        &self.changes.watcher
    }

    pub fn cache_bytes(&self) -> u64 {
        self.cache.bytes_used()
    }

    /// Cancel this to end the streams and the background work. Calls under way finish.
    pub fn stopping(&self) -> &CancellationToken {
        &self.stopping
    }
}
