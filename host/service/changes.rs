//! Tells whether inputs have changed, and waits until they do.

use std::future::pending;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::base::clock::Clock;
use crate::base::content::AskedHints;
use crate::base::scheduling::off_thread;
use crate::base::unix::SETTLING_TIME;
use crate::base::unix::links::folders_around;
use crate::base::watch::{Watch, Watcher};
use crate::model::inputs::{Check, Freshness, Inputs, Invalidations, Lifetime};

pub const RETRY_DELAY: Duration = Duration::from_secs(10);
/// For a catalog that declares no `max-age` and whose changes the host cannot see.
pub const CATALOG_REFRESH: Duration = Duration::from_secs(60);
/// A save is several events, and clients should hear of it once.
pub const DEBOUNCE: Duration = Duration::from_millis(30);
const MIN_RECHECK: Duration = Duration::from_secs(1);

/// The three things that end a result: time, invalidated tags and changed files.
#[derive(Clone)]
pub struct Changes {
    pub clock: Clock,
    pub invalidations: Arc<Invalidations>,
    pub watcher: Arc<Watcher>,
}

/// Keeps its watch from one wait to the next, so that folders stay watched in between.
#[derive(Default)]
pub struct InputWatch {
    watch: Option<(Arc<Inputs>, Watch)>,
}

impl Changes {
    pub fn check(&self, inputs: &Inputs) -> Check {
        inputs.check(&self.invalidations)
    }

    pub async fn is_fresh(&self, inputs: &Inputs) -> bool {
        let validation = inputs.validate(self.clock.now(), &self.invalidations);
        validation.freshness().await == Freshness::Fresh
    }

    /// When to look again at what was made from `inputs`, if no change is seen first.
    /// `otherwise` is the interval for a result that has no lifetime at all.
    pub fn due(&self, inputs: &Inputs, otherwise: Option<Duration>) -> Option<Instant> {
        let now = self.clock.now();
        let expiry = match inputs.lifetime() {
            Lifetime::Permanent => None,
            Lifetime::Until(end) => Some(end.max(now + MIN_RECHECK)),
            Lifetime::None(_) => otherwise.map(|interval| now + interval),
        };
        expiry.into_iter().chain(self.doubted_until(inputs)).min()
    }

    /// When to try again for what was made from `inputs`, if they cannot be relied on.
    pub fn doubted_until(&self, inputs: &Inputs) -> Option<Instant> {
        let delay = match inputs.files.unsettled() {
            true => SETTLING_TIME,
            false => RETRY_DELAY,
        };
        inputs.instability().map(|_| self.clock.now() + delay)
    }

    pub async fn until(&self, due: Option<Instant>) {
        match due {
            Some(due) => sleep(due.saturating_duration_since(self.clock.now())).await,
            None => pending().await,
        }
    }

    /// The `ttlMs` that was asked for, cut to what is left of the result's lifetime.
    pub fn ttl_ms(&self, asked: AskedHints, inputs: &Inputs) -> u32 {
        match (asked.ttl_ms.unwrap_or(0), inputs.lifetime()) {
            (0, _) | (_, Lifetime::None(_)) => 0,
            (asked, Lifetime::Permanent) => asked,
            (asked, Lifetime::Until(end)) => {
                let left = end.saturating_duration_since(self.clock.now());
                left.as_millis().min(asked.into()) as u32
            }
        }
    }
}

impl InputWatch {
    /// Waits until an input changes, a tag is invalidated, or it is `due`.
    pub async fn until_stale(
        &mut self,
        changes: &Changes,
        inputs: &Arc<Inputs>,
        due: Option<Instant>,
    ) {
        let mut invalidated = changes.invalidations.subscribe();
        let watch = self.watch(changes, inputs).await;
        let tags_change = async {
            while !inputs.invalidated(&changes.invalidations) {
                invalidated.changed().await.ok();
                sleep(DEBOUNCE).await;
            }
        };
        let files_change = async {
            loop {
                let began = Instant::now();
                if !changes.check(inputs).is_unchanged().await {
                    return;
                }
                // However busy the folder, checking a large tree takes a small part of a core.
                let rest = began.elapsed() * 4;
                watch.woken().await;
                sleep(DEBOUNCE.max(rest)).await;
            }
        };
        tokio::select! {
            biased;
            () = tags_change => {}
            () = files_change => {}
            () = changes.until(due) => {}
        }
    }

    async fn watch(&mut self, changes: &Changes, inputs: &Arc<Inputs>) -> &Watch {
        let current = self
            .watch
            .take_if(|(watched, _)| Arc::ptr_eq(watched, inputs));
        let current = match current {
            Some(current) => current,
            None => {
                let (watcher, inputs) = (changes.watcher.clone(), inputs.clone());
                off_thread(move || (inputs.clone(), watcher.watch(folders_of(&inputs)))).await
            }
        };
        &self.watch.insert(current).1
    }
}

fn folders_of(inputs: &Inputs) -> Vec<PathBuf> {
    let databases: Vec<_> = inputs
        .dependencies
        .iter()
        .flat_map(|dependency| dependency.files())
        .collect();
    let replaceable = inputs
        .files
        .roots()
        .chain(databases.iter().map(PathBuf::as_path));
    let inside = inputs.files.folders().map(Path::to_owned);
    replaceable.flat_map(folders_around).chain(inside).collect()
}
