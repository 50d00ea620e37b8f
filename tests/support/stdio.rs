use std::io::{BufRead, BufReader, Write};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use super::{PATIENCE, Rpc, Server, modern_params};

/// A server on stdio, with its client.
pub struct Stdio {
    pub server: Server,
    lines: Mutex<mpsc::UnboundedReceiver<String>>,
    next_id: AtomicU64,
}

impl Stdio {
    pub fn start(command: Command) -> Self {
        let server = Server::spawn(command);
        let stdout = BufReader::new(server.child.lock().unwrap().stdout.take().unwrap());
        let (sender, lines) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            stdout
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self {
            server,
            lines: lines.into(),
            next_id: AtomicU64::new(1000),
        }
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) {
        let mut child = self.server.child.lock().unwrap();
        child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }

    /// Sends a request with `params` just as they are.
    pub fn send(&self, id: u64, method: &str, params: Value) {
        self.write(format!(
            "{}\n",
            json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
        ));
    }

    /// The next line, which must be JSON. None when the server closes its output.
    pub async fn receive(&self) -> Option<Value> {
        let line = tokio::time::timeout(PATIENCE, self.lines.lock().await.recv()).await;
        Some(serde_json::from_str(&line.expect("a line")?).unwrap())
    }

    /// One request with `params` just as they are, and its response.
    pub async fn exchange(&self, method: &str, params: Value) -> Value {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.send(id, method, params);
        let response = self.receive().await.expect("a response");
        assert_eq!(response["id"], id, "{response}");
        response
    }

    pub fn close_input(&self) {
        self.server.child.lock().unwrap().stdin.take();
    }
}

impl Rpc for Stdio {
    async fn call(&self, method: &str, params: Value) -> Value {
        self.exchange(method, modern_params(params)).await
    }
}
