//! Runs providers and converters. This is the only module that knows wasmtime.

mod admission;
mod bindings;
mod budget;
mod capabilities;
mod component;
mod component_file;
mod converter;
mod engine;
mod guest;
mod instance;
mod interface;
mod limits;
mod log;
mod provider;
mod runner;
mod ticker;
mod warm;

use std::sync::Arc;

use tokio::sync::Semaphore;
use wasmtime::Engine;
use wasmtime::component::Linker;

use budget::Budget;
use capabilities::Capabilities;
pub use capabilities::{OffLimits, Want};
pub use component::{Component, ProviderComponent};
pub use component_file::ComponentFile;
pub use converter::{Converter, ConverterComponent, Document, Unconverted};
use guest::Guest;
pub use interface::{Interface, RESOURCES};
pub use log::PluginLog;
pub use provider::{CallResult, Provider, Range, RawCatalog, RawContents, Verdict};
pub use runner::Failure;
use ticker::Ticker;

use crate::base::clock::Clock;
use crate::base::unix::process::{descriptor_limit, raise_descriptor_limit};
use crate::model::config::OverallLimits;
use crate::model::inputs::Invalidations;

/// Idle instances cost little but address space, and every plugin wants a few.
const WARM_SLOTS_PER_RUNNING: usize = 2;
/// Instances up to these sizes may use the part of a budget that is held back.
const MODEST_MEMORY: usize = 32 << 20;
const MODEST_OPEN_FILES: usize = 4;

/// What all plugins share: the engine, and the overall budgets.
pub struct Sandbox {
    engine: Engine,
    linker: Linker<Guest>,
    ticker: Ticker,
    limits: OverallLimits,
    /// The engine's pool errors when it is full, so its slots are handed out here.
    running_slots: Semaphore,
    warm_slots: Arc<Semaphore>,
    memory: Arc<Budget>,
    open_files: Arc<Budget>,
    clock: Clock,
    invalidations: Arc<Invalidations>,
}

impl Sandbox {
    pub fn new(
        limits: OverallLimits,
        clock: Clock,
        invalidations: Arc<Invalidations>,
    ) -> anyhow::Result<Self> {
        raise_descriptor_limit();
        let running = usize::from(limits.instances);
        let warm = running * WARM_SLOTS_PER_RUNNING;
        let engine = engine::new((running + warm) as u32)?;
        Ok(Self {
            linker: Capabilities::linker(&engine)?,
            ticker: Ticker::start(&engine)?,
            engine,
            limits,
            running_slots: Semaphore::new(running),
            warm_slots: Arc::new(Semaphore::new(warm)),
            memory: Budget::new(limits.memory.get(), MODEST_MEMORY),
            // The rest are for connections, and for the folders that each instance holds.
            open_files: Budget::new(descriptor_limit() / 3, MODEST_OPEN_FILES),
            clock,
            invalidations,
        })
    }
}
