//! The load generator. Requests are built beforehand, and most replies are only glanced at,
//! so that one core can keep bare hyper busy.

mod call;
mod connection;
mod http;
mod stdio;
mod tally;

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{sleep, timeout};

pub use call::{Call, Expected};
pub use connection::Connection;
pub use http::Load;
pub use stdio::StdioServer;
pub use tally::Tally;

/// Nothing is waited for longer than this.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls `is_done`.
pub async fn until(what: &str, mut is_done: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    patiently(what, async {
        while !is_done().await? {
            sleep(Duration::from_millis(2)).await;
        }
        Ok(())
    })
    .await
}

async fn patiently<T>(what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = timeout(PATIENCE, work).await;
    outcome.with_context(|| format!("gave up waiting until {what}"))?
}
