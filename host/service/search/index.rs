//! One plugin's index, and bringing it up to date for a search.

use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Context;
use super::ledger::Ledger;
use super::reading::Reading;
use super::snapshot::Snapshot;
use crate::backends::index::{Folder, Reader};
use crate::base::scheduling::off_thread;
use crate::model::inputs::Tracker;
use crate::model::routing::Listed;
use crate::service::plugins::Plugin;

/// A search reads up to this many outdated resources itself. More are left to the background.
pub const FEW_RESOURCES: usize = 1000;
/// What was read goes into memory in parts of this size, as a large tree must if it has no disk.
const BYTES_AT_ONCE: usize = 32 << 20;

pub struct Index {
    pub plugin: Arc<Plugin>,
    pub folder: Option<Folder>,
    pub context: Arc<Context>,
    pub status: watch::Sender<IndexStatus>,
    /// A search is waiting for the background.
    pub urgent: Notify,
    ledger: Mutex<Ledger>,
    /// Searches take turns to catch up, so that they do not all read the same.
    turn: tokio::sync::Mutex<()>,
}

/// Stops the index's background work when it is dropped.
pub struct RunningIndex {
    pub index: Arc<Index>,
    _stop: DropGuard,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IndexStatus {
    pub resources: usize,
    /// Those that the background has yet to read.
    pub backlog: usize,
    /// On disk.
    pub bytes: u64,
    /// Why nothing is being written to disk, with the remedy.
    pub problem: Option<String>,
    /// Whether the background has nothing that it could do now.
    #[serde(skip)]
    pub is_resting: bool,
}

impl RunningIndex {
    pub fn start(context: Arc<Context>, plugin: Arc<Plugin>, folder: Option<Folder>) -> Self {
        let changes = context.changes.clone();
        let tracker = Tracker::new(context.follows_changes.then(|| changes.watcher.clone()));
        let ledger = Ledger::new(
            &plugin.id,
            tracker,
            folder.clone().map(Reader::new),
            changes,
        );
        let stop: CancellationToken = plugin.retired.child_token();
        let index = Arc::new(Index {
            plugin,
            folder,
            context,
            status: watch::Sender::default(),
            urgent: Notify::new(),
            ledger: ledger.into(),
            turn: tokio::sync::Mutex::default(),
        });
        tokio::spawn(
            stop.clone()
                .run_until_cancelled_owned(index.clone().keep_current()),
        );
        let _stop = stop.drop_guard();
        Self { index, _stop }
    }
}

impl Index {
    /// The index with every write that has finished, or as much of that as `deadline` allows.
    pub async fn caught_up(self: &Arc<Self>, deadline: Instant) -> anyhow::Result<Snapshot> {
        let began = self.context.changes.clock.now();
        let _turn = timeout_at(deadline, self.turn.lock()).await;
        let mut status = self.status.subscribe();
        loop {
            let has_disk = status.borrow_and_update().problem.is_none();
            let look = move |ledger: &mut Ledger| {
                let is_ours = ledger.outdated().len() <= FEW_RESOURCES || !has_disk;
                let outdated = is_ours.then(|| ledger.outdated().cloned().collect::<Vec<_>>());
                (ledger.snapshot(), outdated)
            };
            match self.synced(Some(began), look).await {
                (snapshot, Some(outdated)) => {
                    return self.read_now(snapshot, outdated, deadline).await;
                }
                (snapshot, None) if Instant::now() >= deadline => return Ok(snapshot),
                (_, None) => self.urgent.notify_one(),
            }
            timeout_at(deadline, status.changed()).await.ok();
        }
    }

    /// Takes in all changes, and then does `work`.
    pub async fn synced<T: Send + 'static>(
        self: &Arc<Self>,
        search: Option<std::time::Instant>,
        work: impl FnOnce(&mut Ledger) -> T + Send + 'static,
    ) -> T {
        let (context, plugin) = (self.context.clone(), self.plugin.clone());
        let sync = move |ledger: &mut Ledger| {
            let state = context.plugins.state().clone();
            if let Some((position, running)) = state
                .position(&plugin.id)
                .zip(state.running(plugin.generation))
            {
                let is_served = |listed: &Listed| state.router.may_serve(position, &listed.uri);
                ledger.sync(running.catalog(), is_served, search);
            }
            work(ledger)
        };
        self.with_ledger(sync).await
    }

    pub async fn with_ledger<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Ledger) -> T + Send + 'static,
    ) -> T {
        let index = self.clone();
        let work = move || {
            let ledger = &mut index.ledger.lock();
            let outcome = work(ledger);
            index.report(|status| {
                status.resources = ledger.resources();
                status.backlog = ledger.backlog.len();
                status.bytes = ledger.disk.as_ref().map_or(0, Reader::bytes);
            });
            outcome
        };
        off_thread(work).await
    }

    pub fn report(&self, change: impl FnOnce(&mut IndexStatus)) {
        self.status.send_if_modified(|status| {
            let before = status.clone();
            change(status);
            *status != before
        });
    }

    /// Each is read in a task of its own, so a conversion that nobody waits for is not wasted.
    pub fn read(
        &self,
        resources: impl Iterator<Item = Arc<Listed>>,
        at_once: usize,
    ) -> impl Stream<Item = Reading> {
        let read = |listed| {
            tokio::spawn(Reading::of(
                self.context.clone(),
                self.plugin.clone(),
                listed,
            ))
        };
        let readings = stream::iter(resources.map(read)).buffer_unordered(at_once);
        readings.filter_map(|joined| std::future::ready(joined.ok()))
    }

    async fn read_now(
        self: &Arc<Self>,
        mut snapshot: Snapshot,
        outdated: Vec<Arc<Listed>>,
        deadline: Instant,
    ) -> anyhow::Result<Snapshot> {
        let time_is_up = tokio::time::sleep_until(deadline);
        let mut readings = self
            .read(outdated.into_iter(), 4)
            .take_until(time_is_up)
            .boxed();
        loop {
            let (mut some, mut bytes) = (Vec::new(), 0);
            while bytes < BYTES_AT_ONCE
                && let Some(reading) = readings.next().await
            {
                bytes += reading.text.len();
                some.push(reading);
            }
            if some.is_empty() {
                return Ok(snapshot);
            }
            let hold = |ledger: &mut Ledger| ledger.hold(some).map(|()| ledger.snapshot());
            let round = snapshot.round;
            snapshot = Snapshot {
                round,
                ..self.with_ledger(hold).await?
            };
        }
    }
}
