//! One HTTP/1.1 connection, with one request under way at a time.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use httparse::Status;
use memchr::memmem;
use rustix::net::{RecvFlags, recv};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::TcpStream;

use super::{Call, patiently};

/// Enough for the head of a reply and a small body, in one read.
const FIRST_READ: usize = 16 << 10;
const LARGEST_DISCARD: usize = 1 << 20;

pub struct Connection {
    stream: TcpStream,
    received: Vec<u8>,
    /// Discarding needs a buffer, although nothing is written to it.
    void: Vec<u8>,
}

/// As much of a body as was kept.
pub struct Body<'a> {
    pub start: &'a [u8],
    pub length: usize,
}

impl Connection {
    pub async fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self {
            stream,
            received: Vec::with_capacity(FIRST_READ),
            void: Vec::new(),
        })
    }

    /// The verified result of a call.
    pub async fn result(&mut self, call: &Call) -> Result<Value> {
        call.expected.verify(self.reply(call).await?)
    }

    /// The time that a call takes, apart from verifying its result.
    pub async fn timed(&mut self, call: &Call) -> Result<(Duration, Value)> {
        let started = Instant::now();
        let reply = self.reply(call).await?;
        Ok((started.elapsed(), call.expected.verify(reply)?))
    }

    /// The whole body of the reply, unchecked.
    pub async fn reply(&mut self, call: &Call) -> Result<&[u8]> {
        let body = patiently("the reply comes", self.exchange(call, true)).await?;
        Ok(body.start)
    }

    pub async fn send(&mut self, call: &Call) -> Result<()> {
        self.received.clear();
        Ok(self.stream.write_all(&call.http).await?)
    }

    /// Reads a stream of events up to the next `text`.
    pub async fn skip_to(&mut self, text: &str) -> Result<()> {
        patiently(&format!("the stream has {text}"), async {
            while memmem::find(&self.received, text.as_bytes()).is_none() {
                self.receive().await?;
            }
            self.received.clear();
            Ok(())
        })
        .await
    }

    pub(super) async fn exchange(&mut self, call: &Call, keep_all: bool) -> Result<Body<'_>> {
        self.send(call).await?;
        let (start, length) = self.head().await?;
        let length = match length {
            None => self.join_chunks(start).await?,
            Some(length) if keep_all || start + length <= FIRST_READ => {
                self.receive_to(start + length).await?;
                length
            }
            Some(length) => {
                self.receive_to(FIRST_READ / 2).await?;
                self.discard(start + length - self.received.len()).await?;
                length
            }
        };
        Ok(Body {
            start: &self.received[start..],
            length,
        })
    }

    /// Where the body starts, and its length unless it is chunked.
    async fn head(&mut self) -> Result<(usize, Option<usize>)> {
        loop {
            self.receive().await?;
            let mut headers = [httparse::EMPTY_HEADER; 16];
            let mut head = httparse::Response::new(&mut headers);
            if let Status::Complete(start) = head.parse(&self.received)? {
                let mut headers = head.headers.iter();
                let length = headers.find(|one| one.name.eq_ignore_ascii_case("content-length"));
                let length = length.map(|one| anyhow::Ok(str::from_utf8(one.value)?.parse()?));
                return Ok((start, length.transpose()?));
            }
        }
    }

    /// Leaves the bare body at `start`, and returns its length.
    async fn join_chunks(&mut self, start: usize) -> Result<usize> {
        let mut end = start;
        loop {
            let line = httparse::parse_chunk_size(&self.received[end..]);
            let Status::Complete((skip, size)) = line.ok().context("a chunk has no size")? else {
                self.receive().await?;
                continue;
            };
            self.received.drain(end..end + skip);
            end += size as usize;
            self.receive_to(end + 2).await?;
            self.received.drain(end..end + 2);
            if size == 0 {
                return Ok(end - start);
            }
        }
    }

    async fn receive_to(&mut self, length: usize) -> Result<()> {
        while let Some(missing @ 1..) = length.checked_sub(self.received.len()) {
            self.receive_at_most(missing.max(FIRST_READ)).await?;
        }
        Ok(())
    }

    async fn receive(&mut self) -> Result<()> {
        self.receive_at_most(FIRST_READ).await
    }

    async fn receive_at_most(&mut self, limit: usize) -> Result<()> {
        self.received.reserve(limit);
        let mut room = bytes::BufMut::limit(&mut self.received, limit);
        let count = self.stream.read_buf(&mut room).await?;
        ensure!(count > 0, "the server closed the connection");
        Ok(())
    }

    /// With `MSG_TRUNC`, Linux drops the bytes without copying them.
    async fn discard(&mut self, mut missing: usize) -> Result<()> {
        if self.void.is_empty() {
            self.void = vec![0; LARGEST_DISCARD];
        }
        while missing > 0 {
            let void = &mut self.void[..missing.min(LARGEST_DISCARD)];
            let drop_some = || Ok(recv(&self.stream, &mut *void, RecvFlags::TRUNC)?.1);
            let count = self.stream.async_io(Interest::READABLE, drop_some).await?;
            ensure!(count > 0, "the server closed the connection");
            missing -= count;
        }
        Ok(())
    }
}
