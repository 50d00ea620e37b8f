use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};

use super::{Http, eventually};

/// A running `purvey serve`, which is killed when this is dropped.
pub struct Server {
    pub child: Mutex<Child>,
    /// Of the MCP endpoint; empty on stdio.
    pub url: String,
    log: Arc<Mutex<String>>,
}

impl Server {
    /// Waits until `command` says where it listens.
    pub async fn start(command: Command) -> Self {
        let mut server = Self::spawn(command);
        let announced = "serving MCP at ";
        let log = server.logged(announced).await;
        let url = log
            .split(announced)
            .nth(1)
            .unwrap()
            .split_inclusive("/mcp")
            .next();
        server.url = url.unwrap().to_owned();
        server
    }

    pub fn spawn(mut command: Command) -> Self {
        let piped = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        let log = Arc::<Mutex<String>>::default();
        let written = log.clone();
        std::thread::spawn(move || {
            for line in stderr.lines().map_while(Result::ok) {
                written.lock().unwrap().extend([&line, "\n"]);
            }
        });
        Self {
            child: child.into(),
            url: String::new(),
            log,
        }
    }

    /// An anonymous client of the newest revision.
    pub fn client(&self) -> Http {
        Http::new(&self.url, None)
    }

    /// A client for one of [`super::accounts`].
    pub fn client_as(&self, account: &str) -> Http {
        Http::new(&self.url, Some(&super::token(account)))
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// Waits for `text` to be in the log, and returns the log.
    pub async fn logged(&self, text: &str) -> String {
        self.logged_times(text, 1).await
    }

    pub async fn logged_times(&self, text: &str, times: usize) -> String {
        let is_there = async || self.log().matches(text).count() >= times;
        eventually(&format!("the log has {text:?}"), is_there).await;
        self.log()
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child.lock().unwrap()), Signal::TERM).unwrap();
    }

    pub async fn exit_status(&self) -> ExitStatus {
        let status = || self.child.lock().unwrap().try_wait().unwrap();
        eventually("the server exits", async || status().is_some()).await;
        status().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log());
        }
        let child = self.child.get_mut().unwrap();
        child.kill().ok();
        child.wait().ok();
    }
}
