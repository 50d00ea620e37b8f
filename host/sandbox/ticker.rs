//! Interrupts running guests each millisecond, so that they share threads and can be
//! stopped. While no guest runs, its thread sleeps.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(1);

pub struct Ticker {
    demand: Arc<Demand>,
    thread: Thread,
}

/// Keeps the ticks coming while it lives.
pub struct Ticking(Arc<Demand>);

#[derive(Default)]
struct Demand {
    one_tick: AtomicBool,
    holders: AtomicUsize,
    stopped: AtomicBool,
}

impl Ticker {
    pub fn start(engine: &Engine) -> std::io::Result<Self> {
        let (engine, demand) = (engine.clone(), Arc::<Demand>::default());
        let wanted = demand.clone();
        let tick = move || {
            while !wanted.stopped.load(SeqCst) {
                if wanted.one_tick.swap(false, SeqCst) || wanted.holders.load(SeqCst) > 0 {
                    thread::sleep(TICK);
                    engine.increment_epoch();
                } else {
                    thread::park();
                }
            }
        };
        let thread = thread::Builder::new().name("ticker".into()).spawn(tick)?;
        let thread = thread.thread().clone();
        Ok(Self { demand, thread })
    }

    /// Promises at least one tick after now. Under load this only reads shared memory.
    pub fn request_tick(&self) {
        if !self.demand.one_tick.load(SeqCst) {
            self.demand.one_tick.store(true, SeqCst);
            self.thread.unpark();
        }
    }

    /// For a call that has outlasted its first tick.
    pub fn keep_ticking(&self) -> Ticking {
        self.demand.holders.fetch_add(1, SeqCst);
        self.thread.unpark();
        Ticking(self.demand.clone())
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.demand.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        self.0.holders.fetch_sub(1, SeqCst);
    }
}
