//! PostgreSQL servers: a pool of sessions for queries, and one more that listens for tags.

mod listener;
mod plan;
mod screen;
mod server;
mod session;
mod socket;
mod tls;
mod values;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::listener::Listener;
use self::server::Server;
use self::session::Session;
use super::{Description, Limits, MAX_CONNECTIONS, QueryError, Table, Value};
use crate::model::inputs::{Invalidations, Recorder, Unobservable};

/// Firewalls forget quiet connections without a word, and a query on one would hang.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

pub const POSTGRES: Unobservable = Unobservable {
    name: Cow::Borrowed("PostgreSQL"),
    may_hold_rules: true,
    sends_tags: true,
};

pub struct Postgres {
    server: Arc<Server>,
    tag: Arc<str>,
    listener: Listener,
    /// Each with the time of its last query.
    idle: Mutex<Vec<(Session, Instant)>>,
    turns: Arc<Semaphore>,
    limits: Limits,
}

/// A session at work. Unless it is taken back, dropping this stops its statement.
struct InFlight {
    session: Option<(Session, OwnedSemaphorePermit)>,
    server: Arc<Server>,
}

impl Postgres {
    pub fn open(
        url: &str,
        base: &Path,
        limits: Limits,
        invalidations: &Arc<Invalidations>,
    ) -> anyhow::Result<Self> {
        let server = Arc::new(Server::from_url(url, base)?);
        Ok(Self {
            listener: Listener::start(Arc::clone(&server), Arc::clone(invalidations)),
            tag: server.tag().into(),
            server,
            idle: Mutex::default(),
            turns: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            limits,
        })
    }

    pub async fn query(
        &self,
        statement: &str,
        parameters: &[Value],
        recorder: &Recorder,
    ) -> Result<Table, QueryError> {
        let mut in_flight = self.start(recorder).await?;
        let result = in_flight.session().query(statement, parameters).await;
        self.take_back(in_flight);
        result
    }

    pub async fn describe(
        &self,
        statement: &str,
        recorder: &Recorder,
    ) -> Result<Description, QueryError> {
        let mut in_flight = self.start(recorder).await?;
        let result = in_flight.session().describe(statement).await;
        self.take_back(in_flight);
        result
    }

    async fn start(&self, recorder: &Recorder) -> Result<InFlight, QueryError> {
        recorder.unobservable(POSTGRES);
        if !recorder.inputs().tags.contains(&self.tag) {
            recorder.tags([&*self.tag]);
        }
        if !self.listener.is_listening().await {
            recorder.unstable("PostgreSQL's notifications are not being received");
        }

        let turn = Arc::clone(&self.turns).acquire_owned().await;
        let turn = turn.map_err(|closed| QueryError::Unavailable(closed.to_string()))?;
        let session = match self.take_idle() {
            Some(session) => session,
            None => Session::open(&self.server, self.limits).await?,
        };
        Ok(InFlight {
            session: Some((session, turn)),
            server: Arc::clone(&self.server),
        })
    }

    fn take_back(&self, mut in_flight: InFlight) {
        let finished = in_flight.session.take_if(|(session, _)| session.is_idle());
        if let Some((session, _turn)) = finished {
            self.idle.lock().push((session, Instant::now()));
        }
    }

    fn take_idle(&self) -> Option<Session> {
        let mut idle = self.idle.lock();
        idle.retain(|(session, used)| session.is_idle() && used.elapsed() < MAX_IDLE_TIME);
        idle.pop().map(|(session, _)| session)
    }
}

impl InFlight {
    fn session(&mut self) -> &mut Session {
        &mut self
            .session
            .as_mut()
            .expect("only the end of the work takes it")
            .0
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        // The session is never used again: a late cancellation would hit the next query.
        if let Some((session, turn)) = self.session.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let server = Arc::clone(&self.server);
            runtime.spawn(async move {
                session.cancel(&server).await;
                drop(turn);
            });
        }
    }
}

impl From<tokio_postgres::Error> for QueryError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(reported) = error.as_db_error() else {
            return Self::Unavailable(format!("{:#}", anyhow::Error::new(error)));
        };
        let code = reported.code().code();
        let hint = reported.hint().map(|hint| format!(" {hint}"));
        let hint = hint.unwrap_or_default();
        let message = format!("{} (SQLSTATE {code}).{hint}", reported.message());
        // Connections, logins, conflicts, resources, locks, interventions and internal errors.
        let transient = ["08", "28", "3D", "40", "53", "55", "57", "58", "XX"];
        if transient.iter().any(|class| code.starts_with(class)) {
            Self::Unavailable(message)
        } else {
            Self::Failed(message)
        }
    }
}
