//! A ticket stands for one tracking of a key, so that ending it need not visit its paths.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};

pub type Ticket = u32;

pub struct Tickets<K> {
    keys: HashMap<Ticket, K>,
    current: HashMap<K, Ticket>,
    next: Ticket,
    /// How many have ended, and may still be held by paths.
    pub expired: usize,
    /// The keys whose tickets a change has ended.
    pub changed: HashSet<K>,
}

impl<K: Clone + Eq + Hash> Tickets<K> {
    pub fn new() -> Self {
        Self {
            keys: HashMap::default(),
            current: HashMap::default(),
            next: 0,
            expired: 0,
            changed: HashSet::default(),
        }
    }

    /// Ends any ticket that `key` had before.
    pub fn issue(&mut self, key: K) -> Ticket {
        self.withdraw(&key);
        while self.is_valid(self.next) {
            self.next = self.next.wrapping_add(1);
        }
        let ticket = self.next;
        self.next = ticket.wrapping_add(1);
        self.keys.insert(ticket, key.clone());
        self.current.insert(key, ticket);
        ticket
    }

    pub fn withdraw(&mut self, key: &K) {
        self.changed.remove(key);
        if let Some(ticket) = self.current.get(key) {
            self.expire(*ticket);
        }
    }

    pub fn outdate(&mut self, tickets: impl IntoIterator<Item = Ticket>) {
        for ticket in tickets {
            let key = self.expire(ticket);
            self.changed.extend(key);
        }
    }

    pub fn is_valid(&self, ticket: Ticket) -> bool {
        self.keys.contains_key(&ticket)
    }

    pub fn valid(&self) -> usize {
        self.keys.len()
    }

    fn expire(&mut self, ticket: Ticket) -> Option<K> {
        let key = self.keys.remove(&ticket)?;
        self.current.remove(&key);
        self.expired += 1;
        Some(key)
    }
}
