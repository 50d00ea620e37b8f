//! Load over HTTP: each connection sends its next request when it has the last reply.

use std::borrow::Borrow;
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use futures::future::try_join_all;
use futures::stream::FuturesUnordered;
use tokio::time::{interval, sleep};

use super::{Call, Connection, PATIENCE, Tally};
use crate::system::HttpServer;

#[derive(Clone, Copy)]
pub struct Load {
    pub connections: usize,
    /// The time from one request of a connection to its next, at the least.
    pub pace: Option<Duration>,
}

impl Load {
    pub const USUAL: Self = Self {
        connections: 32,
        pace: None,
    };

    /// Sends `calls` round and round for a time.
    pub async fn repeat(
        self,
        server: &HttpServer,
        calls: &[Call],
        time: Duration,
    ) -> Result<Tally> {
        let end = Instant::now() + time;
        let next = |number: usize| (Instant::now() < end).then(|| &calls[number % calls.len()]);
        self.run(server, next).await
    }

    /// Sends `next(0)`, `next(1)` and so on, until that gives no call.
    pub async fn run<C: Borrow<Call>>(
        self,
        server: &HttpServer,
        next: impl Fn(usize) -> Option<C>,
    ) -> Result<Tally> {
        let connections = try_join_all((0..self.connections).map(|_| server.connect())).await?;
        let (tally, sent) = (RefCell::new(Tally::default()), Cell::new(0));
        let drive = async |mut connection: Connection| {
            let mut turns = self.pace.map(interval);
            loop {
                if let Some(turns) = &mut turns {
                    turns.tick().await;
                }
                let number = sent.replace(sent.get() + 1);
                let Some(call) = next(number) else {
                    return anyhow::Ok(());
                };
                let (call, at) = (call.borrow(), Instant::now());
                let body = connection.exchange(call, Tally::verifies(number)).await?;
                (tally.borrow_mut()).record(number, at, &call.expected, (body.start, body.length));
            }
        };
        let started = Instant::now();
        let drivers: FuturesUnordered<_> = connections.into_iter().map(drive).collect();
        let outcome = tokio::select! {
            outcome = drivers.try_collect() => outcome,
            outcome = watch_for_stall(&sent) => outcome,
        };
        outcome.with_context(|| server.process.last_words())?;
        let mut tally = tally.take();
        tally.elapsed = started.elapsed();
        Ok(tally)
    }
}

/// One timer for the run costs less than one for each request.
async fn watch_for_stall(sent: &Cell<usize>) -> Result<()> {
    loop {
        let before = sent.get();
        sleep(PATIENCE).await;
        ensure!(sent.get() > before, "the server has stopped replying");
    }
}
