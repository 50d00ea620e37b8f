//! Servers under test. Each ends when it is dropped.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::Usage;
use crate::load::{Connection, until};

const GRACE: Duration = Duration::from_secs(1);

/// Has pipes for stdin and stdout, and a file for stderr.
pub struct Process {
    pub child: Child,
    log: NamedTempFile,
}

pub struct HttpServer {
    pub process: Process,
    pub address: SocketAddr,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let log = NamedTempFile::new()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let child = command.stderr(log.reopen()?).spawn();
        let child = child.with_context(|| format!("cannot run {command:?}"))?;
        Ok(Self { child, log })
    }

    pub fn usage(&self) -> Usage {
        Usage::of(self.child.id())
    }

    /// The end of the log, to explain a failure with.
    pub fn last_words(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let last = &lines[lines.len().saturating_sub(10)..];
        format!("the server's log ends:\n{}\n", last.join("\n"))
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

impl HttpServer {
    /// Gives `command` a free port on loopback as its last argument, and waits until it listens.
    pub async fn start(command: &mut Command) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut process = Process::spawn(command.arg(address.port().to_string()))?;
        until("the server listens", async || {
            ensure!(process.is_running(), "{}", process.last_words());
            Ok(TcpStream::connect(address).is_ok())
        })
        .await?;
        Ok(Self { process, address })
    }

    pub async fn connect(&self) -> Result<Connection> {
        Connection::open(self.address).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Asked first, so that it removes its control socket.
        if self.is_running() {
            kill_process(Pid::from_child(&self.child), Signal::TERM).ok();
        }
        let asked = Instant::now();
        while self.is_running() && asked.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
