//! Accepts HTTP/1.1 and HTTP/2 connections, and ends them gracefully.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::FutureExt;
use http::{Request, Response};
use hyper::body::{Body, Incoming};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::ReusedTimer;
use crate::base::unix::process::descriptor_limit;

/// Longer than the 60 s for which proxies commonly keep an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// How long requests under way have to finish once the server is stopping.
const GRACE: Duration = Duration::from_secs(15);
const BACKLOG: u32 = 4096;
/// Room for a token and the longest URI in base64, which hyper's default lacks.
const MAX_HTTP2_HEADER_BYTES: u32 = 256 << 10;

/// Listens on `HOST:PORT`, or on loopback if only a port is given.
pub async fn bind(address: &str) -> anyhow::Result<TcpListener> {
    let full = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address.to_owned(),
    };
    let listen = async {
        let first = lookup_host(&full)
            .await?
            .min_by_key(|found| found.is_ipv6());
        let first = first.context("it has no address")?;
        let socket = if first.is_ipv6() {
            TcpSocket::new_v6()
        } else {
            TcpSocket::new_v4()
        }?;
        socket.set_reuseaddr(true)?;
        socket.bind(first)?;
        anyhow::Ok(socket.listen(BACKLOG)?)
    };
    listen
        .await
        .with_context(|| format!("cannot listen on {address} (give a free HOST:PORT)"))
}

/// Serves until `stopping`. `handle` also gets the address that the request came in on.
pub async fn serve<H, F, B>(listener: TcpListener, stopping: &CancellationToken, handle: H)
where
    H: Fn(Request<Incoming>, IpAddr) -> F + Clone + Send + 'static,
    F: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data: Send, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
{
    let connections = TaskTracker::new();
    // Connections must leave descriptors for providers' files.
    let room = Arc::new(Semaphore::new(descriptor_limit().min(1 << 24) / 2));

    let accept = async || (room.clone().acquire_owned().await, listener.accept().await);
    while let Some((place, accepted)) = stopping.run_until_cancelled(accept()).await {
        let Ok((local, stream)) =
            accepted.and_then(|(stream, _)| Ok((stream.local_addr()?, stream)))
        else {
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        // A token of its own, since polling a shared one takes a shared lock.
        let (handle, stopping) = (handle.clone(), stopping.child_token());
        connections.spawn(async move {
            converse(stream, &stopping, move |request| {
                handle(request, local.ip())
            })
            .await;
            drop(place);
        });
    }
    drop(listener);
    connections.close();
    timeout(GRACE, connections.wait()).await.ok();
}

/// Serves one connection until it ends, or is `stopping` and has no request under way.
async fn converse<F, B>(
    stream: TcpStream,
    stopping: &CancellationToken,
    handle: impl Fn(Request<Incoming>) -> F,
) where
    F: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data: Send, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
{
    // Hyper's own timeout starts only once it knows which protocol is spoken.
    let first_byte = timeout(IDLE_TIMEOUT, stream.readable());
    let Some(Ok(_)) = stopping.run_until_cancelled(first_byte).await else {
        return;
    };
    let mut protocol = auto::Builder::new(TokioExecutor::new());
    protocol
        .http1()
        .timer(ReusedTimer::default())
        .header_read_timeout(IDLE_TIMEOUT);
    protocol
        .http2()
        .max_header_list_size(MAX_HTTP2_HEADER_BYTES);
    let service = service_fn(move |request| handle(request).map(Ok::<_, Infallible>));
    let mut connection = pin!(protocol.serve_connection(TokioIo::new(stream), service));
    if (stopping.run_until_cancelled(&mut connection).await).is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
