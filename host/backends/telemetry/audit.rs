//! The audit line, and its way to stderr.
//!
//! The log formats it like any other line, but may drop those. So these have a queue and a
//! thread of their own, which tells each read when its line is out.

use std::cell::RefCell;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::{Outcome, Stderr, traces};
use crate::base::account::Account;

/// The target of audit lines in the log.
pub const TARGET: &str = "purvey::audit";
/// Past this, reads wait for a place.
const QUEUED_LINES: usize = 1024;

static QUEUE: LazyLock<mpsc::Sender<Line>> = LazyLock::new(start_writing);
static DROPPED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static CAPTURED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Where the log must put the events of [`TARGET`], on the thread that emits them.
pub struct Capture;

/// A place in the queue.
pub struct Reservation(mpsc::Permit<'static, Line>);

struct Line {
    text: Vec<u8>,
    written: oneshot::Sender<io::Result<()>>,
}

/// A read that has ended.
pub struct ReadRecord<'a> {
    pub account: &'a Account,
    pub uri: &'a str,
    pub plugin: Option<&'a str>,
    pub outcome: Outcome,
    pub took: Duration,
}

/// A search. The reads that it made have lines of their own.
pub struct SearchRecord<'a> {
    pub account: &'a Account,
    pub query: &'a str,
    pub within: Option<&'a str>,
    pub is_exact: bool,
}

/// What has a line in the audit. Both of the log's formats quote and escape its fields, so no
/// caller can forge one.
pub trait Record {
    fn log(&self);
}

pub async fn reserve() -> io::Result<Reservation> {
    QUEUE
        .reserve()
        .await
        .map(Reservation)
        .map_err(io::Error::other)
}

/// For a read that was abandoned: nothing was served, and nobody is left to wait.
pub fn write_or_drop(read: &ReadRecord<'_>) {
    match QUEUE.try_reserve() {
        Ok(place) => drop(Reservation(place).write(read)),
        Err(_) => {
            DROPPED.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// The lines that found no place, or that stderr refused.
pub fn dropped() -> usize {
    DROPPED.load(Ordering::Relaxed)
}

impl Reservation {
    /// Queues the line at once. The future says whether stderr took it.
    pub fn write(self, record: &dyn Record) -> impl Future<Output = io::Result<()>> + use<> {
        let (written, outcome) = oneshot::channel();
        record.log();
        let text = CAPTURED.take();
        self.0.send(Line { text, written });
        async { outcome.await.map_err(io::Error::other)? }
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        CAPTURED.with_borrow_mut(|captured| captured.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn start_writing() -> mpsc::Sender<Line> {
    let (queue, mut lines) = mpsc::channel(QUEUED_LINES);
    let write_all = move || {
        while let Some(Line { text, written }) = lines.blocking_recv() {
            let outcome = Stderr.write_all(&text);
            DROPPED.fetch_add(outcome.is_err().into(), Ordering::Relaxed);
            written.send(outcome).ok();
        }
    };
    // Without the thread the queue is closed, and reads fail.
    if let Err(error) = std::thread::Builder::new()
        .name("audit".into())
        .spawn(write_all)
    {
        tracing::error!("cannot start writing the audit: {error}");
    }
    queue
}

impl Record for ReadRecord<'_> {
    fn log(&self) {
        tracing::info!(
            target: TARGET,
            account = self.account.id.as_deref(),
            uri = self.uri,
            plugin = self.plugin,
            verdict = self.outcome.verdict(),
            cache = self.outcome.cache(),
            micros = self.took.as_micros() as u64,
            trace_id = traces::current_id().map(tracing::field::display),
            "read"
        );
    }
}

impl Record for SearchRecord<'_> {
    fn log(&self) {
        tracing::info!(
            target: TARGET,
            account = self.account.id.as_deref(),
            query = self.query,
            within = self.within,
            exact = self.is_exact,
            trace_id = traces::current_id().map(tracing::field::display),
            "search"
        );
    }
}
