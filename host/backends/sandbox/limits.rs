//! The limits that a call can hit, and the setting that raises each.

use wasmtime::component::ResourceTableError;
use wasmtime::{ResourceLimiter, Trap};

use super::Failure;
use super::budget::Share;
use crate::model::config::{PluginLimits, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a limit was hit")]
pub enum Limit {
    Timeout,
    Memory,
    Handles,
    Result,
    Catalog,
    Concurrency,
    OverallInstances,
    OverallMemory,
    OverallFiles,
}

/// Wasmtime's own limiter counts each memory and table apart, so a guest could multiply it.
pub struct MemoryLimiter {
    pub limit: Size,
    pub share: Share,
}

impl Limit {
    /// The limit that stopped a guest, if one did. `size_limit` is the one for its result.
    pub fn behind(error: &wasmtime::Error, size_limit: Self) -> Option<Self> {
        if let Some(ResourceTableError::Full) = error.downcast_ref() {
            return Some(Self::Handles);
        }
        if let Some(Trap::HostcallFuelExhausted) = error.downcast_ref() {
            return Some(size_limit);
        }
        error.downcast_ref().copied()
    }

    pub fn failure(self, plugin: &str, limits: &PluginLimits) -> Failure {
        let own = |what: String, key: &str| {
            format!("{what}; to allow more, raise `limits.{key}` under [plugins.{plugin}]")
        };
        let overall =
            |what: &str, key: &str| format!("{what}; to allow more, raise `{key}` under [limits]");
        match self {
            Self::Timeout => Failure::TimedOut(own(format!("it took more than {}", limits.timeout()), "timeout")),
            Self::Memory => Failure::Failed(own(format!("it wanted more than {} of memory", limits.memory), "memory")),
            Self::Handles => Failure::Failed(own(format!("it held more than {} handles", limits.handles), "handles")),
            Self::Result => Failure::Failed(own(format!("its result is larger than {}", limits.result), "result")),
            Self::Catalog => Failure::Failed(own(format!("its catalog is larger than {}", limits.catalog), "catalog")),
            Self::Concurrency => Failure::Busy(own(
                format!("{} of its calls are running and more are waiting", limits.concurrency),
                "concurrency",
            )),
            Self::OverallInstances => Failure::Busy(overall("all instances are in use", "instances")),
            Self::OverallMemory => Failure::Busy(overall("the memory for all providers is in use", "memory")),
            Self::OverallFiles => Failure::Busy(
                "providers hold a third of the process's descriptors; to allow more, raise `ulimit -n`".into(),
            ),
        }
    }
}

impl MemoryLimiter {
    /// Traps rather than refuses: a guest that coped could store a result shaped by the load.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let wanted = self.share.held().saturating_add(bytes);
        if wanted > self.limit.get() {
            return Err(Limit::Memory.into());
        }
        if !self.share.grow_to(wanted) {
            return Err(Limit::OverallMemory.into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for MemoryLimiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }
}
