//! Load over stdio: a window of requests is kept under way.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memchr::{memchr, memchr2, memmem};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};

use super::{Call, Tally, patiently};
use crate::report::median;
use crate::system::Process;

/// Ids come round again after this many requests.
const IDS: usize = 1 << 14;
const READ_SIZE: usize = 256 << 10;

pub struct StdioServer {
    input: ChildStdin,
    output: ChildStdout,
    pub process: Process,
}

impl StdioServer {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut process = Process::spawn(command)?;
        Ok(Self {
            input: ChildStdin::from_std(process.child.stdin.take().context("no stdin")?)?,
            output: ChildStdout::from_std(process.child.stdout.take().context("no stdout")?)?,
            process,
        })
    }

    /// Makes one call, and verifies its reply.
    pub async fn call(&mut self, call: &Call) -> Result<()> {
        let lines = [call.line(0)];
        let tally = self.run(call, &lines, 1, Duration::ZERO).await?;
        let verdict = tally.flawless().map(drop);
        verdict.with_context(|| self.process.last_words())
    }

    /// The median time of a call that is made `rounds` times.
    pub async fn time(&mut self, call: &Call, rounds: u16) -> Result<Duration> {
        let mut times = Vec::new();
        for _ in 0..rounds {
            let started = Instant::now();
            self.call(call).await?;
            times.push(started.elapsed());
        }
        Ok(median(times))
    }

    /// Repeats a call for a time, with `window` requests under way.
    pub async fn repeat(&mut self, call: &Call, window: usize, time: Duration) -> Result<Tally> {
        let lines: Vec<_> = (0..IDS).map(|id| call.line(id)).collect();
        self.run(call, &lines, window, time).await
    }

    async fn run(
        &mut self,
        call: &Call,
        lines: &[String],
        window: usize,
        time: Duration,
    ) -> Result<Tally> {
        let (mut tally, started, mut sent) = (Tally::default(), Instant::now(), 0);
        let mut sent_at = vec![started; lines.len()];
        let (mut requests, mut replies) = (String::new(), Vec::with_capacity(READ_SIZE));
        loop {
            let now = Instant::now();
            while sent < tally.replies() + window && (sent == 0 || now < started + time) {
                requests += &lines[sent % lines.len()];
                sent_at[sent % lines.len()] = now;
                sent += 1;
            }
            if sent == tally.replies() {
                tally.elapsed = started.elapsed();
                return Ok(tally);
            }
            let exchanged = patiently("a reply comes", self.exchange(&requests, &mut replies));
            (exchanged.await).with_context(|| self.process.last_words())?;
            requests.clear();

            let mut unread = replies.as_slice();
            while let Some(end) = memchr(b'\n', unread) {
                let reply = &unread[..end];
                let at = id_of(reply).and_then(|id| sent_at.get(id));
                let at = *at.context("a reply has no id that was sent")?;
                tally.record(tally.replies(), at, &call.expected, (reply, end));
                unread = &unread[end + 1..];
            }
            replies.drain(..replies.len() - unread.len());
        }
    }

    /// A window of requests fits in a pipe, so the write never waits for the read.
    async fn exchange(&mut self, requests: &str, replies: &mut Vec<u8>) -> Result<()> {
        self.input.write_all(requests.as_bytes()).await?;
        let count = self.output.read_buf(replies).await?;
        ensure!(count > 0, "the server closed its stdout");
        Ok(())
    }
}

fn id_of(reply: &[u8]) -> Option<usize> {
    let key = br#""id":"#;
    let rest = &reply[memmem::find(reply, key)? + key.len()..];
    str::from_utf8(&rest[..memchr2(b',', b'}', rest)?])
        .ok()?
        .parse()
        .ok()
}
