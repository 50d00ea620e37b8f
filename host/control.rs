//! How `purvey invalidate` reaches the running servers, stdio ones too.
//!
//! Each server listens on a Unix socket in a folder that only its owner can enter. The
//! folder is not taken from the environment, which MCP clients strip for their servers.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};

use crate::fleet::Undelivered;
use crate::service::Service;

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_ORDER_BYTES: u64 = 16 << 20;

/// Each server has a folder with these two in it. The configuration is named by a link,
/// which still leads to the right file after links on the way have been swapped.
const SOCKET: &str = "socket";
const CONFIG_LINK: &str = "config";

/// A server's one-byte answer.
const DONE: u8 = 1;
const DONE_HERE_ONLY: u8 = 2;

/// A server's end. Its folder is removed when it is dropped.
pub struct Channel {
    listener: UnixListener,
    _folder: TempDir,
}

impl Channel {
    /// `config` is an absolute path.
    pub fn open(config: &Path) -> anyhow::Result<Self> {
        let folder = TempDir::with_prefix_in("server-", folder()?)?;
        let listener = UnixListener::bind(folder.path().join(SOCKET))?;
        symlink(config, folder.path().join(CONFIG_LINK))?;
        Ok(Self {
            listener,
            _folder: folder,
        })
    }

    pub async fn serve(&self, service: &Arc<Service>) {
        tokio::spawn(remove_leftovers());
        loop {
            match self.listener.accept().await {
                Ok((stream, _)) => {
                    tokio::spawn(timeout(PATIENCE, obey(stream, service.clone())));
                }
                // Out of descriptors, for now.
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    }
}

/// Invalidates `tags` in every running server of `config`, and says how many there were.
pub async fn invalidate(config: &Path, tags: Vec<String>) -> anyhow::Result<usize> {
    let config = config
        .canonicalize()
        .with_context(|| format!("cannot find {}", config.display()))?;
    let order = serde_json::to_vec(&tags)?;
    let is_ours = |server: &PathBuf| {
        fs::canonicalize(server.join(CONFIG_LINK)).is_ok_and(|its| its == config)
    };
    let sends = servers()?
        .filter(is_ours)
        .map(|server| timeout(PATIENCE, send(server, &order)));
    let (mut reached, mut silent) = (0, 0);
    for reply in futures::future::join_all(sends).await {
        match reply {
            Ok(Ok(DONE)) => reached += 1,
            Ok(Ok(_)) => return Err(Undelivered.into()),
            // Its cache has gone with it.
            Ok(Err(error)) if is_gone(&error) => {}
            Ok(Err(_)) | Err(_) => silent += 1,
        }
    }
    ensure!(
        silent == 0,
        "reached {reached} servers, but {silent} did not answer; try again"
    );
    Ok(reached)
}

async fn send(server: PathBuf, order: &[u8]) -> io::Result<u8> {
    let mut stream = UnixStream::connect(server.join(SOCKET)).await?;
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
    let tags: Vec<String> = serde_json::from_slice(&order)?;
    service.invalidate(&tags);
    tracing::info!(tags = tags.len(), "invalidated");
    let delivery = service.invalidations_delivered().await;
    stream
        .write_u8(delivery.map_or(DONE_HERE_ONLY, |()| DONE))
        .await
}

/// Clients often kill their stdio servers, which then cannot tidy up.
async fn remove_leftovers() -> anyhow::Result<()> {
    // The link is made last, so a server that has it was listening.
    for server in servers()?.filter(|server| server.join(CONFIG_LINK).is_symlink()) {
        let probe = UnixStream::connect(server.join(SOCKET)).await;
        if probe.is_err_and(|error| is_gone(&error)) {
            fs::remove_dir_all(server).ok();
        }
    }
    Ok(())
}

fn is_gone(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound
    )
}

fn servers() -> anyhow::Result<impl Iterator<Item = PathBuf>> {
    Ok(fs::read_dir(folder()?)?.flatten().map(|entry| entry.path()))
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
