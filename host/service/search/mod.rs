//! Owns the indexes, and answers searches.
//!
//! An index only proposes. Each hit is an ordinary read by the caller, and its lines come from that.

mod audience;
mod background;
mod exact;
mod gap;
mod index;
mod indexes;
mod ledger;
mod operator;
mod ranked;
mod reading;
mod request;
mod scope;
mod snapshot;
mod survey;

use std::num::NonZero;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::anyhow;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::gap::Gap;
pub use self::index::IndexStatus;
use self::indexes::Indexes;
use self::request::Limits;
pub use self::request::{Found, Hit, SearchError, SearchRequest};
use super::changes::Changes;
use super::lists::Lists;
use super::plugins::{Plugins, State};
use super::texts::Texts;
use crate::backends::telemetry::audit::{self, SearchRecord};
use crate::base::account::Account;
use crate::base::scheduling::off_thread;

/// How long a search waits for the index before it answers with what there is.
const PATIENCE: Duration = Duration::from_secs(5);
const ENDLESS: Duration = Duration::from_secs(24 * 3600);
/// The handshake and the first reads come before any indexing.
const START_DELAY: Duration = Duration::from_millis(250);

pub struct Search {
    context: Arc<Context>,
    lists: Arc<Lists>,
    indexes: Mutex<Arc<Indexes>>,
    /// Each search has a thread to itself.
    turns: Arc<Semaphore>,
}

/// What the indexes need of the rest of the service.
pub struct Context {
    pub plugins: Arc<Plugins>,
    pub texts: Arc<Texts>,
    pub changes: Changes,
    pub follows_changes: bool,
}

impl Search {
    /// A server starts to index at once. A command does when it searches.
    pub fn start(context: Context, lists: Arc<Lists>, stopping: &CancellationToken) -> Arc<Self> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let search = Arc::new(Self {
            context: context.into(),
            lists,
            indexes: Mutex::default(),
            turns: Semaphore::new(4 * cores).into(),
        });
        if search.context.follows_changes {
            tokio::spawn(
                stopping
                    .clone()
                    .run_until_cancelled_owned(search.clone().follow_plugins()),
            );
        }
        search
    }

    pub async fn search(
        &self,
        account: &Arc<Account>,
        request: SearchRequest,
    ) -> Result<Found, SearchError> {
        let (question, within) = (request.question()?, request.prefix()?);
        let search = async {
            self.audit(account, &request).await?;
            let patience = if request.is_thorough {
                ENDLESS
            } else {
                PATIENCE
            };
            let scope = self
                .scope(account, within, Instant::now() + patience)
                .await?;
            let turn = self.turns.clone().acquire_owned().await?;
            let (texts, abandoned) = (self.context.texts.clone(), CancellationToken::new());
            let (limits, _abandon) = (request.limits(abandoned.clone()), abandoned.drop_guard());
            // Ranking and cutting lines are too much work for a thread that serves others.
            let answer = move || {
                (
                    Handle::current().block_on(scope.answer(&texts, question, &limits)),
                    turn,
                )
            };
            off_thread(answer).await.0
        };
        let outcome = AssertUnwindSafe(search).catch_unwind().await;
        outcome
            .unwrap_or_else(|_| Err(anyhow!("it panicked")))
            .map_err(|error| {
                tracing::error!("a search by {} failed: {error:#}", account.label());
                SearchError::Failed
            })
    }

    async fn follow_plugins(self: Arc<Self>) {
        let (mut published, mut swept) = (self.context.plugins.subscribe(), Weak::new());
        loop {
            self.context.plugins.loaded().await;
            sleep(START_DELAY).await;
            let state = self.context.plugins.loaded().await;
            let before = self.indexes.lock().clone();
            let is_new = !before.are_for(&state) || !Weak::ptr_eq(&swept, &Arc::downgrade(&before));
            drop(before);
            if !state.config.server.tools {
                *self.indexes.lock() = Arc::default();
            } else if is_new {
                swept = Arc::downgrade(&self.indexes_for(&state));
                // By then, the searches and batches of an index that was replaced have let go of it.
                sleep(PATIENCE).await;
                self.sweep().await;
            }
            published.changed().await.ok();
        }
    }

    fn indexes_for(&self, state: &Arc<State>) -> Arc<Indexes> {
        let mut current = self.indexes.lock();
        if current.are_for(state) {
            return current.clone();
        }
        let indexes = Arc::new(current.renewed(state, &self.context));
        // A search that a reload has overtaken must not bring the old ones back.
        if indexes.are_for(&self.context.plugins.state()) {
            *current = indexes.clone();
        }
        indexes
    }

    /// Removes from disk the indexes that this configuration no longer has.
    async fn sweep(&self) {
        let (indexes, state) = (
            self.indexes.lock().clone(),
            self.context.plugins.state().clone(),
        );
        if indexes.are_for(&state) && !state.is_loading() {
            off_thread(move || indexes.sweep(&state)).await;
        }
    }

    async fn audit(&self, account: &Account, request: &SearchRequest) -> std::io::Result<()> {
        if !self.context.plugins.state().config.telemetry.audit {
            return Ok(());
        }
        let record = SearchRecord {
            account,
            query: &request.query,
            within: request.within.as_deref(),
            is_exact: request.is_exact,
        };
        let written = audit::reserve().await?.write(&record);
        written.await
    }
}
