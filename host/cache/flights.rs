//! Lets concurrent misses share one call.
//!
//! No result passes through here. Waiters are only told to look in the cache again, so
//! they can never take something that the cache would not serve them.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Address;

const SHARDS: usize = 32;

#[derive(Default)]
pub struct Flights {
    shards: [Mutex<HashMap<Address, watch::Sender<bool>>>; SHARDS],
}

pub enum Turn {
    Lead(Lead),
    Wait(Flight),
}

/// The duty to make a result. Dropped without [`Lead::land`], as when its caller is
/// cancelled, it passes to one of the waiters.
pub struct Lead {
    flights: Arc<Flights>,
    address: Address,
    landed: watch::Sender<bool>,
}

pub struct Flight(watch::Receiver<bool>);

impl Flights {
    pub fn join(self: &Arc<Self>, address: Address) -> Turn {
        match self.shard(address).lock().entry(address) {
            Entry::Occupied(flight) => Turn::Wait(Flight(flight.get().subscribe())),
            Entry::Vacant(place) => Turn::Lead(Lead {
                flights: self.clone(),
                address,
                landed: place.insert(watch::Sender::new(false)).clone(),
            }),
        }
    }

    fn shard(&self, address: Address) -> &Mutex<HashMap<Address, watch::Sender<bool>>> {
        &self.shards[address as usize % SHARDS]
    }
}

impl Turn {
    pub fn lead(self) -> Option<Lead> {
        match self {
            Self::Lead(lead) => Some(lead),
            Self::Wait(_) => None,
        }
    }
}

impl Lead {
    /// Says that the call ran to its end, whatever came of it.
    pub fn land(self) {
        self.landed.send_replace(true);
    }

    pub(super) fn address(&self) -> Address {
        self.address
    }

    pub(super) fn has_waiters(&self) -> bool {
        self.landed.receiver_count() > 0
    }
}

impl Drop for Lead {
    fn drop(&mut self) {
        self.flights
            .shard(self.address)
            .lock()
            .remove(&self.address);
    }
}

impl Flight {
    /// Waits for the leader. False if it gave up.
    pub async fn landed(mut self) -> bool {
        self.0.wait_for(|landed| *landed).await.is_ok()
    }
}
