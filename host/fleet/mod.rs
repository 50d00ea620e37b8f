//! Replicas that share results and invalidations through Redis.
//!
//! Only a miss comes here. Whether a result may be served is still for
//! [`crate::inputs::Inputs`] alone to say.

mod address;
mod link;
mod log;
mod tier;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use arc_swap::ArcSwapOption;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisError, RedisResult};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

pub use address::{Address, Fingerprint};
use link::{Checkpoint, Link};
pub use tier::{MAX_RESULT_BYTES, Visit};

use crate::clock::Clock;
use crate::config::Secret;
use crate::inputs::{Batch, Invalidations};

const CONNECT_PATIENCE: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_millis(200);
/// A miss waits this long for an answer, and then calls the provider.
const TIER_PATIENCE: Duration = Duration::from_millis(250);
/// How long someone who invalidates waits to hear that Redis has it.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(2);
/// Results on their way to Redis. While that many are, others are not shared.
const MAX_WRITERS: usize = 64;

pub struct Fleet {
    client: Client,
    invalidations: Arc<Invalidations>,
    clock: Clock,
    checkpoint: watch::Sender<Option<Arc<Checkpoint>>>,
    /// Apart from the log's connection, so that no large result holds up an invalidation.
    tier: ArcSwapOption<MultiplexedConnection>,
    tier_broke: Notify,
    writers: Arc<Semaphore>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "Redis did not answer, so other replicas may not have heard of the invalidation; it is \
     passed on when Redis is back, unless this server stops first, so try again"
)]
pub struct Undelivered;

impl Fleet {
    /// Returns at once, and keeps connecting in the background until `stopping`.
    /// `invalidations` must be [`Invalidations::among_peers`].
    pub fn join(
        url: &Secret,
        invalidations: Arc<Invalidations>,
        clock: Clock,
        stopping: &CancellationToken,
    ) -> anyhow::Result<Arc<Self>> {
        let fleet = Arc::new(Self {
            client: client(url)?,
            invalidations,
            clock,
            checkpoint: watch::Sender::default(),
            tier: ArcSwapOption::empty(),
            tier_broke: Notify::new(),
            writers: Arc::new(Semaphore::new(MAX_WRITERS)),
        });
        let work = futures::future::join(
            Link::new(fleet.clone()).run(),
            fleet.clone().keep_tier_connected(),
        );
        tokio::spawn(stopping.clone().run_until_cancelled_owned(work));
        Ok(fleet)
    }

    pub fn is_in_step(&self) -> bool {
        self.invalidations.is_in_step(self.clock.now())
    }

    /// None while this replica is out of touch, so that no read waits for a dead Redis.
    pub fn visit(self: &Arc<Self>, address: Address) -> Option<Visit> {
        if !self.is_in_step() {
            return None;
        }
        Some(Visit {
            fleet: self.clone(),
            redis: self.tier.load().as_deref()?.clone(),
            checkpoint: self.checkpoint.borrow().clone()?,
            address,
        })
    }

    /// Waits until Redis has every invalidation that this replica has made so far.
    pub async fn delivered(&self) -> Result<(), Undelivered> {
        let (mark, mut checkpoints) = (self.invalidations.mark(), self.checkpoint.subscribe());
        let delivery = checkpoints.wait_for(|latest| {
            (latest.as_ref()).is_some_and(|checkpoint| checkpoint.delivered.reaches(&mark))
        });
        let outcome = timeout(DELIVERY_PATIENCE, delivery).await;
        outcome.map(drop).map_err(|_| Undelivered)
    }

    async fn keep_tier_connected(self: Arc<Self>) {
        loop {
            // The link reports a Redis that cannot be reached.
            if let Ok(redis) = connect(&self.client, TIER_PATIENCE).await {
                let broke = self.tier_broke.notified();
                self.tier.store(Some(redis.into()));
                broke.await;
                self.tier.store(None);
            }
            sleep(RETRY_DELAY).await;
        }
    }

    fn tier_failed(&self, error: &anyhow::Error) {
        tracing::debug!("going without the shared tier: {error}");
        // A refusal, such as that of a full Redis, leaves the connection as good as it was.
        let is_broken = |error: &RedisError| error.is_io_error() || error.is_unrecoverable_error();
        if error.downcast_ref().is_some_and(is_broken) {
            self.tier_broke.notify_waiters();
        }
    }
}

/// Invalidates `tags` in the fleet from outside it. With none, it shows that this would work.
pub async fn announce(url: &Secret, tags: &[String]) -> anyhow::Result<()> {
    let batch = Batch::Tags(tags.iter().cloned().collect());
    let exchange = async {
        let mut redis = connect(&client(url)?, DELIVERY_PATIENCE).await?;
        log::exchange(&mut redis, &log::Position::default(), &batch).await
    };
    let failure = |error| anyhow!("cannot use the Redis that `cache.redis` names: {error}");
    exchange.await.map(drop).map_err(failure)
}

/// The error does not repeat the URL, which may hold a password.
pub fn client(url: &Secret) -> anyhow::Result<Client> {
    Client::open(url.reveal()).ok().context(
        "this is not a Redis URL; write one like redis://HOST:6379/0, or rediss:// for TLS",
    )
}

async fn connect(client: &Client, patience: Duration) -> RedisResult<MultiplexedConnection> {
    let settings = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_PATIENCE))
        .set_response_timeout(Some(patience));
    client
        .get_multiplexed_async_connection_with_config(&settings)
        .await
}
