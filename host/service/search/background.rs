//! Keeps the index on disk current. Whichever server has the lock does the work for all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use futures::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::index::{FEW_RESOURCES, Index};
use super::ledger::Ledger;
use super::reading::{Life, Reading};
use crate::backends::index::{Reader, WriteLock, Writer};
use crate::base::memory;
use crate::base::scheduling::off_thread;
use crate::base::unix::process::lower_thread_priority;
use crate::model::routing::Listed;

/// A batch is committed after this long, so that searches and other servers gain from it.
const BATCH_TIME: Duration = Duration::from_secs(4);
const READS_AT_ONCE: usize = 2;
/// Text that waits for the writer. Reading stops while that is behind, as it is under load.
const QUEUED_BYTES: usize = 16 << 20;
const LOCK_POLL: Duration = Duration::from_millis(250);
const RETRY_DELAY: Duration = Duration::from_secs(30);
/// Searches see edits at once, so the disk can wait until there are a few.
const SHORTEST_REST: Duration = Duration::from_millis(500);
const REST_PER_WORK: u32 = 30;
/// The terms of deleted documents stay for a second for each so many bytes that must be rewritten.
const PURGED_BYTES_PER_SECOND: u64 = 100_000;

type Queued = (Reading, OwnedSemaphorePermit);

enum Step {
    /// There is more to do at once.
    Onward,
    /// What it wrote may have left something to clear away.
    Wrote,
    Done,
    /// Another server is at work, or many files have yet to settle.
    Soon,
}

impl Index {
    pub(super) async fn keep_current(self: Arc<Self>) {
        let (changes, mut purge) = (&self.context.changes, None);
        let mut has_worked_long = false;
        let mut published = self.context.plugins.subscribe();
        let mut invalidated = changes.invalidations.subscribe();
        loop {
            let began = Instant::now();
            let step = self.step(&mut purge).await;
            has_worked_long |= began.elapsed() > SHORTEST_REST;
            self.note_problem(step.as_ref().err());
            let rest = match &step {
                Ok(Step::Onward) => continue,
                Ok(Step::Wrote | Step::Done) => {
                    (began.elapsed() * REST_PER_WORK).clamp(SHORTEST_REST, RETRY_DELAY)
                }
                Ok(Step::Soon) => LOCK_POLL.max(began.elapsed() * 4),
                Err(_) => RETRY_DELAY,
            };
            let is_done = matches!(step, Ok(Step::Done));
            let is_little = self.status.borrow().backlog <= FEW_RESOURCES;
            self.report(|status| status.is_resting = is_little || step.is_err());
            if std::mem::take(&mut has_worked_long) {
                off_thread(memory::release_unused).await;
            }
            if step.is_err() {
                sleep(rest).await;
            } else if timeout(rest, self.urgent.notified()).await.is_err() && is_done {
                let (listener, due) = self.with_ledger(|ledger| ledger.wake_ups()).await;
                tokio::select! {
                    () = listener.woken() => {}
                    _ = published.changed() => {}
                    _ = invalidated.changed() => {}
                    () = self.urgent.notified() => {}
                    () = changes.until(due.into_iter().chain(purge).min()) => {}
                }
            }
            self.report(|status| status.is_resting = false);
        }
    }

    /// `purge` is when the terms of deleted documents are to go.
    async fn step(self: &Arc<Self>, purge: &mut Option<Instant>) -> anyhow::Result<Step> {
        let folder = self.folder.clone();
        let folder =
            folder.context("there is no room for it; set `dir` and `disk` under [cache]")?;
        let clock = self.context.changes.clock.clone();
        let look = move |ledger: &mut Ledger| {
            let to_purge = ledger.disk.as_ref().map_or(0, Reader::bytes_to_purge);
            let has_work = !ledger.due(clock.now()).is_empty() || !ledger.orphans.is_empty();
            (has_work, to_purge, ledger.take_unused_texts())
        };
        let (has_work, to_purge, unused) = self.synced(None, look).await;
        let texts = self.context.texts.clone();
        off_thread(move || texts.remove_converted(&unused)).await;
        let now = self.context.changes.clock.now();
        let delay = Duration::from_secs(to_purge / PURGED_BYTES_PER_SECOND);
        *purge = (to_purge > 0).then(|| purge.unwrap_or(now + delay));
        let purges = purge.is_some_and(|due| due <= now);
        if !has_work && !purges && self.status.borrow().backlog <= FEW_RESOURCES {
            return Ok(Step::Done);
        }
        let Some(lock) = off_thread(move || WriteLock::acquire(&folder)).await? else {
            return Ok(Step::Soon);
        };
        self.write_batch(lock, purges).await
    }

    async fn write_batch(self: &Arc<Self>, lock: WriteLock, purges: bool) -> anyhow::Result<Step> {
        // The last holder of the lock may have indexed a resource that we have yet to list.
        let (context, now) = (&self.context, self.context.changes.clock.now());
        context.plugins.refresh_in_a_task(&self.plugin, now).await?;
        let clock = context.changes.clock.clone();
        let plan = move |ledger: &mut Ledger| {
            let damage = ledger.disk.as_ref().and_then(|disk| disk.damage.clone());
            (
                ledger.due(clock.now()),
                ledger.orphans.clone(),
                damage,
                ledger.watermark.clone(),
            )
        };
        let (due, orphans, damage, watermark) = self.synced(None, plan).await;
        if due.is_empty() && orphans.is_empty() && !purges {
            return Ok(match self.status.borrow().backlog > FEW_RESOURCES {
                true => Step::Soon,
                false => Step::Done,
            });
        }
        if let Some(damage) = &damage {
            tracing::warn!(
                plugin = self.plugin.id,
                "rebuilding its damaged search index: {damage}"
            );
        }

        let (queue, mut queued) = mpsc::unbounded_channel::<Queued>();
        let (is_large, removals) = (due.len() > FEW_RESOURCES / 10, orphans.clone());
        let written = in_the_background(move || {
            damage.map(|_| lock.clear()).transpose()?;
            let mut writer = Writer::open(lock, is_large)?;
            removals.iter().for_each(|uri| writer.remove(uri));
            while let Some((reading, permit)) = queued.blocking_recv() {
                writer.put(reading.into_stored(), permit)?;
            }
            writer.commit(purges)
        })?;
        let (count, others) = (due.len(), self.feed(due, queue).await);
        let written = written.await.context("its writer stopped");

        let clock = context.changes.clock.clone();
        let settle = move |ledger: &mut Ledger| {
            let (unsettled, local): (Vec<_>, _) = others
                .into_iter()
                .partition(|it| it.life == Life::Unsettled);
            for reading in unsettled {
                ledger
                    .backlog
                    .put_off(reading.listed.uri.as_str(), clock.now());
            }
            ledger.hold(local)?;
            written??;
            ledger.orphans.retain(|uri| !orphans.contains(uri));
            // An invalidation during the batch counts against its documents too.
            ledger.watermark = watermark;
            anyhow::Ok(())
        };
        self.with_ledger(settle).await?;
        let has_more = count > FEW_RESOURCES / 10 || now.elapsed() >= BATCH_TIME;
        self.synced(None, |_| ()).await;
        Ok(if has_more { Step::Onward } else { Step::Wrote })
    }

    /// Reads resources for as long as a batch lasts. Returns those that cannot go to disk.
    async fn feed(
        &self,
        due: Vec<Arc<Listed>>,
        queue: mpsc::UnboundedSender<Queued>,
    ) -> Vec<Reading> {
        let (room, end) = (
            Arc::new(Semaphore::new(QUEUED_BYTES)),
            Instant::now() + BATCH_TIME,
        );
        let in_time = due.into_iter().take_while(move |_| Instant::now() < end);
        let (mut readings, mut others) = (self.read(in_time, READS_AT_ONCE).boxed(), Vec::new());
        while let Some(mut reading) = readings.next().await {
            match reading.life {
                Life::Portable => {
                    let bytes = (reading.text.len() + 4096).min(QUEUED_BYTES) as u32;
                    tokio::select! {
                        Ok(permit) = room.clone().acquire_many_owned(bytes) => {
                            queue.send((reading, permit)).ok();
                        }
                        () = queue.closed() => break,
                    }
                    continue;
                }
                Life::Unsettled => reading.text = String::new(),
                _ => {}
            }
            others.push(reading);
        }
        others
    }

    fn note_problem(&self, error: Option<&anyhow::Error>) {
        let problem = error.map(|error| format!("its search index is not kept on disk: {error:#}"));
        if let Some(problem) = &problem
            && self.status.borrow().problem.is_none()
        {
            tracing::warn!(plugin = self.plugin.id, "{problem}");
        }
        self.report(|status| status.problem = problem);
    }
}

/// Runs `work` on a new thread that yields to all others.
fn in_the_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<oneshot::Receiver<T>> {
    let (done, outcome) = oneshot::channel();
    let run = move || {
        lower_thread_priority();
        done.send(work()).ok();
    };
    std::thread::Builder::new()
        .name("indexer".into())
        .spawn(run)?;
    Ok(outcome)
}
