//! One server in a comparison, and its figures.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::load::{Call, Load, StdioServer};
use crate::report::median;
use crate::system::{HttpServer, Usage};

pub struct Contender {
    name: &'static str,
    server: Server,
    runs: Vec<Figures>,
}

pub enum Server {
    Http(HttpServer),
    Stdio { server: StdioServer, window: usize },
}

pub struct Figures {
    pub name: &'static str,
    pub rate: f64,
    pub cpu_per_request: Duration,
    pub p99: Duration,
    pub memory: f64,
    /// The shares of a core that the server and the load generator took.
    pub server_busy: f64,
    pub load_busy: f64,
}

impl Contender {
    pub fn new(name: &'static str, server: Server) -> Self {
        Self {
            name,
            server,
            runs: Vec::new(),
        }
    }

    /// Makes a run that does not count.
    pub async fn warm_up(&mut self, calls: &[Call], time: Duration) -> Result<()> {
        self.run(calls, time).await?;
        self.runs.clear();
        Ok(())
    }

    pub async fn run(&mut self, calls: &[Call], time: Duration) -> Result<()> {
        let (usage, own) = (self.server.usage(), Usage::own());
        let (cpu_before, own_before) = (usage.cpu()?, own.cpu()?);
        let tally = match &mut self.server {
            Server::Http(server) => Load::USUAL.repeat(server, calls, time).await,
            Server::Stdio { server, window } => server.repeat(&calls[0], *window, time).await,
        };
        let mut tally = (tally.and_then(|tally| tally.flawless())).context(self.name)?;
        let (cpu, own_cpu) = (usage.cpu()? - cpu_before, own.cpu()? - own_before);
        self.runs.push(Figures {
            name: self.name,
            rate: tally.rate(),
            cpu_per_request: cpu.div_f64(tally.replies() as f64),
            p99: tally.p99(),
            memory: usage.memory()?,
            server_busy: cpu.div_duration_f64(tally.elapsed),
            load_busy: own_cpu.div_duration_f64(tally.elapsed),
        });
        Ok(())
    }

    pub fn medians(&self) -> Figures {
        let runs = || self.runs.iter();
        Figures {
            name: self.name,
            rate: median(runs().map(|run| run.rate)),
            cpu_per_request: median(runs().map(|run| run.cpu_per_request)),
            p99: median(runs().map(|run| run.p99)),
            memory: median(runs().map(|run| run.memory)),
            server_busy: median(runs().map(|run| run.server_busy)),
            load_busy: median(runs().map(|run| run.load_busy)),
        }
    }
}

impl Server {
    fn usage(&self) -> Usage {
        match self {
            Self::Http(server) => server.process.usage(),
            Self::Stdio { server, .. } => server.process.usage(),
        }
    }
}

impl Figures {
    /// Whether the load generator set the pace, so that the server could have done more.
    pub fn is_load_bound(&self) -> bool {
        self.load_busy > 0.9 && self.server_busy < 0.95
    }
}
