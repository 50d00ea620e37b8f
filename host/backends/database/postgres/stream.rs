//! A connection to a server, encrypted if it should be.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use anyhow::{Context as _, ensure};
use bytes::BytesMut;
use postgres_protocol::message::frontend;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio_postgres::config::{Host, SslMode, SslNegotiation};
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::either::Either;

use super::address::{self, Address};
use super::tls;
use crate::base::unix::LocalStream;

type Socket = Either<TcpStream, LocalStream>;
type Encrypted = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

pub type Stream = Either<Socket, Encrypted>;

/// Tells the driver that a stream's TLS is set up already. It logs in on a stream that it only
/// borrows, so that we have it back afterwards.
pub struct AlreadyEncrypted;

pub struct Borrowed<'a>(&'a mut Stream);

pub async fn open(address: &Address) -> anyhow::Result<Stream> {
    let mut socket = dial(address).await?;
    let mode = address.config.get_ssl_mode();
    let (Host::Tcp(name), SslMode::Prefer | SslMode::Require) = (&address.host, mode) else {
        return Ok(Either::Left(socket));
    };
    if address.config.get_ssl_negotiation() == SslNegotiation::Postgres {
        let mut request = BytesMut::new();
        frontend::ssl_request(&mut request);
        socket.write_all(&request).await?;
        if socket.read_u8().await? != b'S' {
            ensure!(
                mode == SslMode::Prefer,
                "the server has no TLS; `sslmode=disable` does without"
            );
            return Ok(Either::Left(socket));
        }
    }
    let tls = MakeTlsConnect::<Socket>::make_tls_connect(&mut address.tls.clone(), name)?;
    match tls.connect(socket).await {
        Ok(encrypted) => Ok(Either::Right(encrypted)),
        // As in libpq. Such a certificate cannot be read, so `prefer` has no TLS to prefer.
        Err(error) if mode == SslMode::Prefer && tls::is_version_1(&error) => {
            Ok(Either::Left(dial(address).await?))
        }
        Err(error) => Err(tls::explain(&error)).context("TLS failed"),
    }
}

async fn dial(address: &Address) -> io::Result<Socket> {
    Ok(match &address.host {
        Host::Tcp(name) => {
            let stream = TcpStream::connect((name.as_str(), address.port)).await?;
            stream.set_nodelay(true)?;
            Either::Left(stream)
        }
        Host::Unix(folder) => {
            Either::Right(LocalStream::connect(address::socket(folder, address.port)).await?)
        }
    })
}

impl<'a> TlsConnect<&'a mut Stream> for AlreadyEncrypted {
    type Stream = Borrowed<'a>;
    type Error = Infallible;
    type Future = Ready<Result<Borrowed<'a>, Infallible>>;

    fn connect(self, stream: &'a mut Stream) -> Self::Future {
        ready(Ok(Borrowed(stream)))
    }
}

impl TlsStream for Borrowed<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        match &*self.0 {
            Either::Left(_) => ChannelBinding::none(),
            Either::Right(encrypted) => encrypted.channel_binding(),
        }
    }
}

impl AsyncRead for Borrowed<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Borrowed<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
