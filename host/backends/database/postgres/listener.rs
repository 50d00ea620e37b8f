//! Turns `NOTIFY purvey, 'TAG'` into invalidations.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use postgres_protocol::message::backend::Message;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::error;
use super::idle::Idle;
use super::server::Server;
use super::wire::Wire;
use crate::backends::database::QueryError;
use crate::model::inputs::Invalidations;

/// A connection can die in silence, so it must answer this often, and within as long again.
const HEARTBEAT: Duration = Duration::from_secs(5);

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(10);

pub struct Listener {
    status: watch::Receiver<Status>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Starting,
    Listening,
    Down,
}

struct Task {
    server: Arc<Server>,
    idle: Arc<Idle>,
    invalidations: Arc<Invalidations>,
    status: watch::Sender<Status>,
}

impl Listener {
    pub fn start(server: Arc<Server>, idle: Arc<Idle>, invalidations: Arc<Invalidations>) -> Self {
        let (sender, status) = watch::channel(Status::Starting);
        let task = Task {
            server,
            idle,
            invalidations,
            status: sender,
        };
        Self {
            status,
            _task: AbortOnDropHandle::new(tokio::spawn(task.run())),
        }
    }

    /// Waits only for the outcome of the very first connection.
    pub async fn is_listening(&self) -> bool {
        let mut status = self.status.clone();
        let settled = status.wait_for(|status| *status != Status::Starting).await;
        settled.is_ok_and(|status| *status == Status::Listening)
    }
}

impl Task {
    async fn run(self) {
        let mut pause = FIRST_RETRY;
        loop {
            let Err(error) = self.listen().await;
            let before = self.status.send_replace(Status::Down);
            if before != Status::Down {
                tracing::warn!(
                    "results from PostgreSQL are not cached until LISTEN works: {error}"
                );
            }
            if before == Status::Listening {
                self.invalidate_database();
                self.idle.clear();
                pause = FIRST_RETRY;
            }
            sleep(pause).await;
            pause = LAST_RETRY.min(pause * 2);
        }
    }

    /// For when notifications may have been missed.
    fn invalidate_database(&self) {
        self.invalidations.invalidate([self.server.tag()]);
    }

    async fn listen(&self) -> Result<Infallible, QueryError> {
        let (mut wire, _) = self.server.connect().await?;
        loop {
            // Listening again changes nothing, so it serves as the heartbeat.
            wire.script("LISTEN purvey")?;
            wire.send().await?;
            timeout(HEARTBEAT, self.receive(&mut wire))
                .await
                .map_err(|_| QueryError::Unavailable("the server stopped answering".into()))??;
            if *self.status.borrow() == Status::Down {
                tracing::info!("listening for PostgreSQL's notifications again");
                self.invalidate_database();
            }
            self.status.send_replace(Status::Listening);
            timeout(HEARTBEAT, self.receive(&mut wire))
                .await
                .unwrap_or(Ok(()))?;
        }
    }

    /// Passes notifications on until the server has answered a request.
    async fn receive(&self, wire: &mut Wire) -> Result<(), QueryError> {
        loop {
            match wire.listen().await? {
                Message::NotificationResponse(body) => {
                    self.invalidations.invalidate([body.message()?])
                }
                Message::ErrorResponse(body) => return Err(error::reported(&body, true)),
                Message::ReadyForQuery(_) => return Ok(()),
                _ => {}
            }
        }
    }
}
