//! What every suite shares: the options, the choice of cases, and where programs run.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::options::Options;
use crate::system;

pub struct Bench {
    pub options: Options,
    has_run: Cell<bool>,
    failed: RefCell<Vec<String>>,
}

impl Bench {
    /// Moves this process to the load's processor.
    pub fn new(mut options: Options) -> Result<Self> {
        options.purvey = std::path::absolute(&options.purvey)?;
        if !options.list {
            system::raise_descriptor_limit()?;
            let (cpu, id) = (options.load_cpu, std::process::id());
            system::run(Command::new("taskset").args(["-apc", &cpu.to_string(), &id.to_string()]))?;
            println!(
                "{}. Servers on CPU {}, load on CPU {cpu}; medians of {} runs of {} s.\n",
                system::hardware()?,
                options.server_cpus,
                options.rounds,
                options.seconds
            );
        }
        Ok(Self {
            options,
            has_run: Cell::default(),
            failed: RefCell::default(),
        })
    }

    /// Runs a case if it was chosen. Its failure does not stop the others.
    pub async fn case<T>(&self, name: &str, run: impl Future<Output = Result<T>>) -> Option<T> {
        let filters = &self.options.filters;
        if !filters.is_empty() && !filters.iter().any(|filter| name.contains(filter)) {
            return None;
        }
        self.has_run.set(true);
        if self.options.list {
            println!("{name}");
            return None;
        }
        eprintln!("running {name}");
        let note = |error: &anyhow::Error| {
            eprintln!("{name} failed: {error:#}");
            self.failed.borrow_mut().push(name.to_owned());
        };
        run.await.inspect_err(note).ok()
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.has_run.get(), "no case has such a name; see --list");
        let failed = self.failed.into_inner();
        ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
        Ok(())
    }

    pub fn run_time(&self) -> Duration {
        Duration::from_secs_f64(self.options.seconds)
    }

    /// `count`, or fewer under `--shrink`.
    pub fn sized(&self, count: usize) -> usize {
        count.div_ceil(self.options.shrink as usize)
    }

    /// A command that runs on the servers' processors.
    pub fn pinned(&self, program: impl AsRef<OsStr>) -> Command {
        taskset(&self.options.server_cpus, program)
    }

    /// A command for preparations, which may use the load's processor too.
    pub fn unpinned(&self, program: impl AsRef<OsStr>) -> Command {
        let cpus = format!("{},{}", self.options.server_cpus, self.options.load_cpu);
        taskset(&cpus, program)
    }
}

fn taskset(cpus: &str, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", cpus]).arg(program);
    // It would make every error capture a backtrace, which is slow.
    command.env_remove("RUST_BACKTRACE");
    command
}
