//! The stdio transport: a JSON message on each line.
//!
//! One thread reads, and answers on the spot whatever needs no waiting, as hits do. The
//! rest become tasks. Another thread writes, so that a client may send ahead of reading.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::sync::{Arc, mpsc};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use bytes::Buf;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::error::RpcError;
use super::exchange::{Answer, Exchange};
use super::listen::{Listening, notification};
use super::message::{self, Incoming, MAX_MESSAGE_BYTES, Message};
use super::reply::Reply;
use super::session::Session;
use crate::backends::auth::Credential;
use crate::base::unix::process::unbuffered_stdio;
use crate::service::{Followed, Service};

const BUFFER_BYTES: usize = 256 << 10;
/// Past either of these, reading waits for the client to catch up.
const MAX_UNWRITTEN_BYTES: usize = 64 << 20;
const MAX_RUNNING_REQUESTS: usize = 1024;
const MAX_STREAMS: usize = 256;
/// Requests that came before the end of input may be waiting for a first compile.
const GRACE: Duration = Duration::from_secs(60);

struct Connection {
    service: Arc<Service>,
    credential: Credential,
    session: Arc<Session>,
    output: mpsc::Sender<Option<(Vec<Reply>, OwnedSemaphorePermit)>>,
    unwritten: Arc<Semaphore>,
    requests: TaskTracker,
    running: Arc<Semaphore>,
    streams: TaskTracker,
}

/// Serves until the input ends, the output breaks or the service is stopping.
pub async fn serve(service: Arc<Service>, credential: Credential) -> io::Result<()> {
    let (input, stdout) = unbuffered_stdio()?;
    let (output, outgoing) = mpsc::channel();
    let connection = Arc::new(Connection {
        session: Session::new(&service, credential.clone()),
        service,
        credential,
        output,
        unwritten: Arc::new(Semaphore::new(MAX_UNWRITTEN_BYTES)),
        requests: TaskTracker::new(),
        running: Arc::new(Semaphore::new(MAX_RUNNING_REQUESTS)),
        streams: TaskTracker::new(),
    });
    let (reader, runtime) = (connection.clone(), Handle::current());
    let read = on_own_thread("stdin", move || runtime.block_on(reader.read_all(input)))?;
    let mut written = on_own_thread("stdout", move || write_all(stdout, &outgoing))?;

    let stopping = connection.service.stopping();
    tokio::select! {
        _ = read => {}
        () = stopping.cancelled() => {}
        // The client has gone.
        _ = &mut written => return Ok(()),
    }
    let drain = async {
        for tasks in [&connection.requests, &connection.streams] {
            tasks.close();
            tasks.wait().await;
            stopping.cancel();
        }
        connection.output.send(None).ok();
        written.await.ok();
    };
    timeout(GRACE, drain).await.ok();
    Ok(())
}

impl Connection {
    /// Runs on a thread of its own, where blocking holds up nobody.
    async fn read_all(self: Arc<Self>, input: File) -> io::Result<()> {
        let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
        let (mut line, mut ready) = (Vec::new(), Vec::new());
        let mut is_notifying = false;
        let mut answering = None;
        while read_line(&mut input, &mut line)? {
            // Shutdown must also wait for what has begun on this thread and is no task yet.
            answering.get_or_insert_with(|| self.requests.token());
            if self.service.stopping().is_cancelled() {
                break;
            }
            if !line
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&line)
                .trim_ascii()
                .is_empty()
            {
                self.start(message::parse(&line), &mut ready).await;
            }
            // Replies to all that has arrived go out in one write.
            if ready.len() >= 64 || !input.buffer().contains(&b'\n') {
                self.send(std::mem::take(&mut ready)).await;
                answering = None;
            }
            if !is_notifying && self.session.revision.get().is_some() {
                is_notifying = true;
                self.send(std::mem::take(&mut ready)).await;
                self.streams.spawn(self.clone().notify_session());
            }
        }
        self.send(ready).await;
        Ok(())
    }

    async fn start(self: &Arc<Self>, incoming: Incoming, ready: &mut Vec<Reply>) {
        let mut work = Box::pin(self.clone().answer(incoming));
        match futures::poll!(tokio::task::unconstrained(work.as_mut())) {
            Poll::Ready(reply) => ready.extend(reply),
            Poll::Pending => {
                self.send(std::mem::take(ready)).await;
                let (connection, turn) = (self.clone(), self.running.clone().acquire_owned().await);
                self.requests.spawn(async move {
                    connection.send(Vec::from_iter(work.await)).await;
                    drop(turn);
                });
            }
        }
    }

    async fn answer(self: Arc<Self>, incoming: Incoming) -> Option<Reply> {
        let answer = match (self.service.authenticate(&self.credential).await, incoming) {
            (Ok(caller), incoming) => {
                let exchange = Exchange {
                    service: &self.service,
                    credential: &self.credential,
                    account: &caller.account,
                    session: Some(&self.session),
                    stated: None,
                    headers: None,
                };
                exchange.answer(incoming).await
            }
            // A reload has removed the account.
            (Err(error), Incoming::One(Message::Request(request))) => {
                Answer::error(Some(&request.id), &RpcError::internal(error.to_string()))
            }
            (Err(error), Incoming::Batch(_)) => {
                Answer::error(None, &RpcError::internal(error.to_string()))
            }
            (Err(_), Incoming::One(_)) => Answer::Accepted,
        };
        match answer {
            Answer::Reply(_, reply) => Some(reply),
            Answer::Stream(listening) => self.stream(*listening),
            Answer::Accepted | Answer::Cancelled => None,
        }
    }

    /// Starts the stream, or returns the refusal.
    fn stream(self: Arc<Self>, mut listening: Listening) -> Option<Reply> {
        if self.streams.len() >= MAX_STREAMS {
            let refusal =
                RpcError::invalid_params(format!("too many streams; the limit is {MAX_STREAMS}"));
            return Some(Reply::error(Some(&listening.id), &refusal));
        }
        let registration = self.session.register(&listening.id);
        self.streams.clone().spawn(async move {
            while let Some(Some(reply)) = registration.unless_cancelled(listening.next()).await {
                self.send(vec![reply]).await;
            }
        });
        None
    }

    async fn notify_session(self: Arc<Self>) {
        let subscription = &self.session.subscription;
        if let Ok(caller) = self.service.authenticate(&self.credential).await {
            subscription.add_lists(&caller.account, Followed::ALL).await;
        }
        while let Some(event) = subscription.next().await {
            self.send(vec![notification(event)]).await;
        }
    }

    async fn send(&self, replies: Vec<Reply>) {
        let bytes = replies
            .iter()
            .map(Buf::remaining)
            .sum::<usize>()
            .min(MAX_UNWRITTEN_BYTES);
        if bytes > 0
            && let Ok(room) = self
                .unwritten
                .clone()
                .acquire_many_owned(bytes as u32)
                .await
        {
            self.output.send(Some((replies, room))).ok();
        }
    }
}

/// False at the end of input. Of a line past the limit, only enough to tell so is kept.
fn read_line(input: &mut BufReader<File>, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    let longest = MAX_MESSAGE_BYTES + "\r\n".len();
    let length = input.take(longest as u64).read_until(b'\n', line)?;
    if line.pop_if(|last| *last == b'\n').is_some() {
        line.pop_if(|last| *last == b'\r');
    } else if length == longest {
        input.skip_until(b'\n')?;
    }
    Ok(length > 0)
}

fn write_all(
    stdout: File,
    outgoing: &mpsc::Receiver<Option<(Vec<Reply>, OwnedSemaphorePermit)>>,
) -> io::Result<()> {
    let mut stdout = BufWriter::with_capacity(BUFFER_BYTES, stdout);
    for first in outgoing {
        for waiting in std::iter::once(first).chain(outgoing.try_iter()) {
            let Some((replies, _room)) = waiting else {
                return stdout.flush();
            };
            for mut reply in replies {
                while reply.has_remaining() {
                    reply.advance(stdout.write(reply.chunk())?);
                }
                stdout.write_all(b"\n")?;
            }
        }
        stdout.flush()?;
    }
    Ok(())
}

/// Not a blocking task of the runtime, whose shutdown would wait for a read that never ends.
fn on_own_thread(
    name: &str,
    work: impl FnOnce() -> io::Result<()> + Send + 'static,
) -> io::Result<oneshot::Receiver<io::Result<()>>> {
    let (done, finished) = oneshot::channel();
    thread::Builder::new()
        .name(name.into())
        .spawn(move || done.send(work()))?;
    Ok(finished)
}
