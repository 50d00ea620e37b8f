//! The servers that Purvey is compared with. The Rust ones are this executable, run again.

mod floor;
mod native;
pub mod tantivy;

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::bench::Bench;
use crate::workshop;

#[derive(Clone, Copy, PartialEq)]
pub enum Rival {
    Rmcp,
    TypeScript,
    FastMcp,
}

#[derive(clap::Subcommand)]
pub enum Builtin {
    /// Be the rmcp server, on stdio if there is no port
    #[command(hide = true)]
    ServeRmcp { port: Option<u16> },
    /// Be bare hyper, answering every request with a file's bytes
    #[command(hide = true)]
    ServeFloor { reply: PathBuf, port: u16 },
    /// Be bare tantivy, indexing a tree
    #[command(hide = true)]
    IndexTree { tree: PathBuf, index: PathBuf },
}

impl Rival {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rmcp => "rmcp",
            Self::TypeScript => "TypeScript SDK",
            Self::FastMcp => "FastMCP",
        }
    }

    /// How many runs it needs to reach its pace. Node compiles as it goes.
    pub fn warm_up_runs(self) -> u32 {
        match self {
            Self::TypeScript => 5,
            Self::Rmcp | Self::FastMcp => 1,
        }
    }

    /// Takes a port as one more argument.
    pub fn command(self, bench: &Bench) -> Result<Command> {
        match self {
            Self::Rmcp => builtin(bench, "serve-rmcp"),
            Self::TypeScript => workshop::typescript_server(bench),
            Self::FastMcp => workshop::fastmcp_server(bench),
        }
    }
}

/// Takes a port as one more argument.
pub fn floor(bench: &Bench, reply: PathBuf) -> Result<Command> {
    let mut command = builtin(bench, "serve-floor")?;
    command.arg(reply);
    Ok(command)
}

impl Builtin {
    /// On the default runtime and the system's allocator, as most Rust servers are.
    #[tokio::main]
    pub async fn serve(self) -> Result<()> {
        match self {
            Self::ServeRmcp { port: Some(port) } => native::serve_http(port).await,
            Self::ServeRmcp { port: None } => native::serve_stdio().await,
            Self::ServeFloor { reply, port } => floor::serve(&reply, port).await,
            Self::IndexTree { tree, index } => tantivy::index(&tree, &index),
        }
    }
}

fn builtin(bench: &Bench, name: &str) -> Result<Command> {
    let mut command = bench.pinned(std::env::current_exe()?);
    command.arg(name);
    Ok(command)
}

async fn listen<F, B>(
    port: u16,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) -> Result<()>
where
    F: Future<Output = Result<Response<B>, hyper::Error>> + Send,
    B: Body<Data: Send, Error = Infallible> + Send + 'static,
{
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let service = service_fn(answer.clone());
        tokio::spawn(async move {
            let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
            connection.await
        });
    }
}
