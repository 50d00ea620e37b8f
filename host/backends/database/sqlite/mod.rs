//! SQLite files. Queries run on blocking threads, each with a pooled connection.

mod authorizer;
mod clock;
mod connection;
mod file;
mod math;
mod quotes;
mod vfs;
mod writers;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::connection::{Connection, Failure};
use self::file::DatabaseFile;
use super::{Description, Limits, MAX_CONNECTIONS, QueryError, Table, Value};
use crate::model::inputs::{Dependency, Recorder, Unobservable};

/// How long a query waits for a writer's lock, and how often it tries meanwhile.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const BUSY_RETRY: Duration = Duration::from_millis(2);

pub struct Sqlite {
    file: Arc<DatabaseFile>,
    turns: Arc<Semaphore>,
    limits: Limits,
}

/// What to do with a connection. It is done again while the file is locked.
trait Work<T>: Fn(&mut Connection) -> Result<T, Failure> + Send + Sync + 'static {}

impl<T, F: Fn(&mut Connection) -> Result<T, Failure> + Send + Sync + 'static> Work<T> for F {}

/// One try at the work, and what it depended on.
struct Attempt<T> {
    dependency: Arc<dyn Dependency>,
    read_clock: bool,
    result: Result<T, QueryError>,
}

impl Sqlite {
    pub fn open(path: &Path, limits: Limits) -> anyhow::Result<Arc<Self>> {
        let file = DatabaseFile::open(path, limits)
            .with_context(|| format!("cannot read {} as a SQLite database", path.display()))?;
        Ok(Arc::new(Self {
            file,
            turns: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            limits,
        }))
    }

    pub async fn query(
        self: &Arc<Self>,
        statement: String,
        parameters: Vec<Value>,
        recorder: &Recorder,
    ) -> Result<Table, QueryError> {
        let limits = self.limits;
        let query = move |connection: &mut Connection| {
            connection.minding_quotes(&statement, |it, text| it.run(text, &parameters, limits))
        };
        self.perform(query, recorder).await
    }

    pub async fn describe(
        self: &Arc<Self>,
        statement: String,
        recorder: &Recorder,
    ) -> Result<Description, QueryError> {
        let describe = move |connection: &mut Connection| {
            connection.minding_quotes(&statement, Connection::describe)
        };
        self.perform(describe, recorder).await
    }

    async fn perform<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl Work<T>,
        recorder: &Recorder,
    ) -> Result<T, QueryError> {
        let abandoned = CancellationToken::new();
        let _stop_if_dropped = abandoned.clone().drop_guard();
        let work = Arc::new(move |connection: &mut Connection| {
            connection.stop_when(abandoned.clone())?;
            work(connection)
        });
        let deadline = Instant::now() + BUSY_TIMEOUT;
        let attempt = loop {
            match self.attempt_off_runtime(Arc::clone(&work)).await {
                Err(failure) if failure.is_busy() && Instant::now() < deadline => {
                    sleep(BUSY_RETRY).await;
                }
                attempt => break attempt?,
            }
        };
        recorder.depends_on(attempt.dependency);
        if attempt.read_clock {
            recorder.unobservable(Unobservable::CLOCK);
        }
        attempt.result
    }

    async fn attempt_off_runtime<T: Send + 'static>(
        self: &Arc<Self>,
        work: Arc<impl Work<T>>,
    ) -> Result<Attempt<T>, Failure> {
        let turn = Arc::clone(&self.turns).acquire_owned().await;
        let this = Arc::clone(self);
        // The thread keeps the turn, so abandoned queries cannot pile up behind the limit.
        let thread = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            this.attempt(&*work)
        });
        thread.await.map_err(Failure::unavailable)?
    }

    fn attempt<T>(&self, work: &impl Work<T>) -> Result<Attempt<T>, Failure> {
        let (dependency, mut pooled) = self.file.check_out()?;
        let (result, read_clock) = clock::watch(|| work(&mut pooled.connection));
        self.file.give_back(pooled)?;
        let result = match result {
            Err(failure) if failure.is_busy() => return Err(failure),
            result => result.map_err(QueryError::from),
        };
        Ok(Attempt {
            dependency,
            read_clock,
            result,
        })
    }
}
