//! The wall clock, noting that it was read.

use std::time::{Duration, SystemTime};

use wasmtime_wasi::HostWallClock;

use crate::inputs::{Recorder, Unseen};

pub struct ObservedClock(pub Recorder);

impl HostWallClock for ObservedClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        self.0.unseen(Unseen::Clock);
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }
}
