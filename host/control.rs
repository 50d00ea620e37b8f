//! How `purvey invalidate` reaches the running servers, stdio ones too.
//!
//! Each server listens on a Unix socket in a folder that only its owner can enter. The
//! folder is not taken from the environment, which MCP clients strip for their servers.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;

use crate::fleet::Undelivered;
use crate::service::Service;

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_ORDER_BYTES: u64 = 16 << 20;

/// Every server gets the order, and obeys if the configuration is its own. Comparing
/// then, and not by the socket's name, follows links that were swapped since it started.
#[derive(Serialize, Deserialize)]
struct Order {
    config: PathBuf,
    tags: Vec<String>,
}

/// A server's one-byte answer.
const NOT_OURS: u8 = 0;
const DONE: u8 = 1;
const DONE_HERE_ONLY: u8 = 2;

/// A server's end. Its socket is removed when it is dropped.
pub struct Channel(NamedTempFile<UnixListener>);

impl Channel {
    pub fn open() -> anyhow::Result<Self> {
        let mut name = tempfile::Builder::new();
        let socket = name
            .prefix("server-")
            .make_in(folder()?, |path| UnixListener::bind(path))?;
        Ok(Self(socket))
    }

    pub async fn serve(&self, service: &Arc<Service>) {
        loop {
            match self.0.as_file().accept().await {
                Ok((stream, _)) => drop(tokio::spawn(timeout(
                    PATIENCE,
                    obey(stream, service.clone()),
                ))),
                // Out of descriptors, for now.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}

/// Invalidates `tags` in every running server of `config`, and says how many there were.
pub async fn invalidate(config: &Path, tags: Vec<String>) -> anyhow::Result<usize> {
    let config = config
        .canonicalize()
        .with_context(|| format!("cannot find {}", config.display()))?;
    let order = serde_json::to_vec(&Order { config, tags })?;
    let sockets: Vec<_> = fs::read_dir(folder()?)?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    let sends = sockets
        .iter()
        .map(|socket| timeout(PATIENCE, send(socket, &order)));
    let replies = futures::future::join_all(sends).await;
    let count = |answer| {
        let answers = replies.iter().flatten().flatten();
        answers.filter(|given| **given == answer).count()
    };
    ensure!(count(DONE_HERE_ONLY) == 0, Undelivered);
    let reached = count(DONE);
    let silent = replies.iter().filter(|reply| reply.is_err()).count();
    ensure!(
        silent == 0,
        "reached {reached} servers, but {silent} did not answer within {PATIENCE:?}; try again"
    );
    Ok(reached)
}

/// An error means that the server is gone, and its cache with it.
async fn send(socket: &Path, order: &[u8]) -> io::Result<u8> {
    let mut stream = UnixStream::connect(socket).await.inspect_err(|error| {
        let age = fs::metadata(socket)
            .and_then(|file| file.modified())
            .map(|time| time.elapsed());
        // A socket that was only just bound refuses too.
        if error.kind() == io::ErrorKind::ConnectionRefused
            && matches!(age, Ok(Ok(age)) if age > PATIENCE)
        {
            fs::remove_file(socket).ok();
        }
    })?;
    stream.write_all(order).await?;
    stream.shutdown().await?;
    stream.read_u8().await
}

async fn obey(mut stream: UnixStream, service: Arc<Service>) -> io::Result<()> {
    let mut order = Vec::new();
    (&mut stream)
        .take(MAX_ORDER_BYTES)
        .read_to_end(&mut order)
        .await?;
    let order: Order = serde_json::from_slice(&order)?;
    let is_ours = service
        .state()
        .config
        .path
        .canonicalize()
        .is_ok_and(|own| own == order.config);
    if !is_ours {
        return stream.write_u8(NOT_OURS).await;
    }
    service.invalidate(&order.tags);
    tracing::info!(tags = order.tags.len(), "invalidated");
    let delivery = service.invalidations_delivered().await;
    stream
        .write_u8(delivery.map_or(DONE_HERE_ONLY, |()| DONE))
        .await
}

fn folder() -> anyhow::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = PathBuf::from(format!("/tmp/purvey-{user}"));
    let made = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder);
    made.with_context(|| format!("cannot create {}", folder.display()))?;
    let found = fs::symlink_metadata(&folder)?;
    ensure!(
        found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0,
        "{} is not a folder that only you can use; remove it",
        folder.display()
    );
    Ok(folder)
}
