//! PostgreSQL servers: a pool of sessions for queries, and one more that listens for tags.

mod address;
mod error;
mod idle;
mod listener;
mod plan;
mod screen;
mod server;
mod session;
mod stream;
mod tls;
mod values;
mod wire;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::idle::Idle;
use self::listener::Listener;
use self::server::Server;
use self::session::Session;
use super::{Description, Limits, MAX_CONNECTIONS, QueryError, Table, Value};
use crate::model::inputs::{Invalidations, Recorder, Unobservable};

pub const POSTGRES: Unobservable = Unobservable {
    name: Cow::Borrowed("PostgreSQL"),
    may_hold_rules: true,
    sends_tags: true,
};

pub struct Postgres {
    server: Arc<Server>,
    tag: Arc<str>,
    listener: Listener,
    idle: Arc<Idle>,
    turns: Arc<Semaphore>,
    limits: Limits,
}

/// A session at work. Unless it is taken back, dropping this stops its statement.
struct InFlight {
    session: Option<(Session, OwnedSemaphorePermit)>,
    server: Arc<Server>,
    idle: Arc<Idle>,
}

impl Postgres {
    pub fn open(
        url: &str,
        base: &Path,
        limits: Limits,
        invalidations: &Arc<Invalidations>,
    ) -> anyhow::Result<Self> {
        let server = Arc::new(Server::from_url(url, base)?);
        let idle = Arc::default();
        Ok(Self {
            listener: Listener::start(
                Arc::clone(&server),
                Arc::clone(&idle),
                Arc::clone(invalidations),
            ),
            tag: server.tag().into(),
            server,
            idle,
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
        let session = match self.idle.take() {
            Some(session) => session,
            None => Session::open(&self.server, self.limits).await?,
        };
        Ok(InFlight {
            session: Some((session, turn)),
            server: Arc::clone(&self.server),
            idle: Arc::clone(&self.idle),
        })
    }

    fn take_back(&self, mut in_flight: InFlight) {
        let finished = in_flight.session.take_if(|(session, _)| session.is_idle());
        if let Some((session, _turn)) = finished {
            self.idle.add(session);
        }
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
            if session.is_unanswered() {
                self.idle.clear();
            }
            let server = Arc::clone(&self.server);
            runtime.spawn(async move {
                session.cancel(&server).await;
                drop(turn);
            });
        }
    }
}
