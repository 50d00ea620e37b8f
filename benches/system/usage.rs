//! Figures from /proc.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

/// The unit of the times in /proc, whatever the kernel's own tick is.
const TICK: Duration = Duration::from_millis(10);

/// What one process uses.
pub struct Usage(PathBuf);

impl Usage {
    pub fn of(id: u32) -> Self {
        Self(format!("/proc/{id}").into())
    }

    pub fn own() -> Self {
        Self::of(std::process::id())
    }

    /// User and system time so far, over all threads.
    pub fn cpu(&self) -> Result<Duration> {
        let stat = fs::read_to_string(self.0.join("stat"))?;
        let (_, after_name) = stat.rsplit_once(')').context("stat has no name")?;
        let times = after_name.split_whitespace().skip(11).take(2);
        Ok(TICK * times.map(str::parse::<u32>).sum::<Result<u32, _>>()?)
    }

    /// Resident bytes.
    pub fn memory(&self) -> Result<f64> {
        Ok(status(&self.0, "VmRSS")? as f64 * 1024.0)
    }

    pub fn peak_memory(&self) -> Result<f64> {
        Ok(status(&self.0, "VmHWM")? as f64 * 1024.0)
    }

    pub fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(self.0.join("fd"))?.count())
    }

    /// How often the threads that exist now have gone to sleep.
    pub fn sleeps(&self) -> Result<u64> {
        fs::read_dir(self.0.join("task"))?
            .map(|thread| status(&thread?.path(), "voluntary_ctxt_switches"))
            .sum()
    }
}

pub fn hardware() -> Result<String> {
    let processor = field(Path::new("/proc/cpuinfo"), "model name");
    let processor = processor.unwrap_or_else(|_| std::env::consts::ARCH.into());
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    Ok(format!("{processor}, Linux {}", kernel.trim()))
}

fn status(folder: &Path, name: &str) -> Result<u64> {
    let value = field(&folder.join("status"), name)?;
    Ok(value.trim_end_matches(" kB").parse()?)
}

fn field(file: &Path, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = (fields.find(|(key, _)| key.trim() == name))
        .with_context(|| format!("{} has no {name}", file.display()))?;
    Ok(value.trim().to_owned())
}
