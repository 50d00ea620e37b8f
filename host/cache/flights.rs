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
    shards: [Mutex<HashMap<Address, Waiters>>; SHARDS],
}

/// Most calls have none, and so never pay for a channel.
type Waiters = Option<watch::Sender<bool>>;

pub enum Turn {
    Lead(Lead),
    Wait(Flight),
}

/// The duty to make a result. Dropped without [`Lead::land`], as when its caller is
/// cancelled, it passes to one of the waiters.
pub struct Lead {
    flights: Arc<Flights>,
    address: Address,
    has_landed: bool,
}

pub struct Flight(watch::Receiver<bool>);

impl Flights {
    pub fn join(self: &Arc<Self>, address: Address) -> Turn {
        match self.shard(address).lock().entry(address) {
            Entry::Occupied(waiters) => Turn::Wait(Flight(
                waiters.into_mut().get_or_insert_default().subscribe(),
            )),
            Entry::Vacant(place) => {
                place.insert(None);
                Turn::Lead(Lead {
                    flights: self.clone(),
                    address,
                    has_landed: false,
                })
            }
        }
    }

    fn shard(&self, address: Address) -> &Mutex<HashMap<Address, Waiters>> {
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
    pub fn land(mut self) {
        self.has_landed = true;
    }

    pub(super) fn address(&self) -> Address {
        self.address
    }

    pub(super) fn has_waiters(&self) -> bool {
        let flights = self.flights.shard(self.address).lock();
        flights[&self.address].is_some()
    }
}

impl Drop for Lead {
    fn drop(&mut self) {
        let flight = self
            .flights
            .shard(self.address)
            .lock()
            .remove(&self.address);
        if let Some(waiters) = flight.flatten() {
            waiters.send_replace(self.has_landed);
        }
    }
}

impl Flight {
    /// Waits for the leader. False if it gave up.
    pub async fn landed(mut self) -> bool {
        self.0.wait_for(|landed| *landed).await.is_ok()
    }
}
