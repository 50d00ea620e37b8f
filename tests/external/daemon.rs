//! A server of the test's own on a free loopback port.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::eventually;

/// It is killed when this is dropped.
pub struct Daemon(Child);

pub fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

impl Daemon {
    /// Waits until `command` listens on `port`.
    pub async fn start(mut command: Command, port: u16) -> Self {
        let quiet = command.stdout(Stdio::null()).stderr(Stdio::null());
        let child = quiet.spawn().unwrap_or_else(|error| {
            panic!("cannot start {command:?}: {error}; run .ci/install-fleet")
        });
        let daemon = Self(child);
        let is_listening = async || TcpStream::connect(("127.0.0.1", port)).is_ok();
        eventually(&format!("{command:?} listens"), is_listening).await;
        daemon
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn kill(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}
