//! Stored results, each served only while its [`Inputs`] hold and only to callers who
//! would have got the same.
//!
//! Which account questions matter is known only after a call, and one answer can decide
//! the next question. So each key leads to a tree: a node names a question, and the
//! caller's answer picks the child. The nodes live in one flat store bounded by bytes,
//! addressed by a hash of the path to them. The tree is only an index: an entry is checked
//! against the key and the caller before it is served.

mod flights;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use quick_cache::sync::DefaultLifecycle;
use quick_cache::{OptionsBuilder, Weighter};

use crate::account::{Account, Question};
use crate::clock::Clock;
use crate::inputs::{Inputs, Invalidations, Lifetime, Standing};
pub use flights::Lead;
use flights::{Flights, Turn};

/// What a node costs besides its payload: the store's slot, index and ghost entries
/// while they are half full, and the allocator's rounding.
const NODE_OVERHEAD: usize = 320;
/// An entry has to fit in one shard, and the default reply limit is 10 MB.
const MIN_SHARD_BYTES: usize = 32 << 20;
const MAX_SHARDS: usize = 64;
const TYPICAL_ENTRY_BYTES: usize = 4096;

pub struct Cache<V> {
    nodes: quick_cache::sync::Cache<Address, Node<V>, ByWeight>,
    flights: Arc<Flights>,
    hasher: RandomState,
    clock: Clock,
    invalidations: Arc<Invalidations>,
}

/// Names a result, whoever it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key<'a> {
    /// Changes whenever the plugin is loaded again.
    pub generation: u64,
    /// Two templates may spell a URI alike.
    pub template: &'a str,
    pub uri: &'a str,
}

pub struct Entry<V> {
    pub value: V,
    pub inputs: Arc<Inputs>,
    generation: u64,
    template: Box<str>,
    uri: Box<str>,
    weight: usize,
}

pub enum Lookup<V> {
    Fresh(Arc<Entry<V>>),
    /// Past its lifetime, within the allowance. The first caller to see it gets the lead,
    /// and should make a new result.
    Stale(Arc<Entry<V>>, Option<Lead>),
    /// The caller should make the result. Others wait for it until the lead is dropped.
    Miss(Option<Lead>),
}

/// The hash of a key and of the answers given so far.
type Address = u64;

enum Node<V> {
    Ask(u64, Arc<Question>),
    Result(Arc<Entry<V>>),
    /// Results here could not be stored, so waiting for another's call would be in vain.
    Unstorable(u64),
}

#[derive(Clone)]
struct ByWeight;

impl<V> Cache<V> {
    pub fn new(capacity: usize, clock: Clock, invalidations: Arc<Invalidations>) -> Self {
        let shards = 1 << (capacity / MIN_SHARD_BYTES).clamp(1, MAX_SHARDS).ilog2();
        let options = OptionsBuilder::new()
            .shards(shards)
            .weight_capacity(capacity as u64)
            .estimated_items_capacity((capacity / TYPICAL_ENTRY_BYTES).max(1))
            .build()
            .expect("the capacities are set");
        let lifecycle = DefaultLifecycle::default();
        Self {
            nodes: quick_cache::sync::Cache::with_options(
                options,
                ByWeight,
                Default::default(),
                lifecycle,
            ),
            flights: Arc::default(),
            hasher: RandomState::new(),
            clock,
            invalidations,
        }
    }

    /// Finds the result for `account`, waiting for a call under way that may yield it.
    pub async fn look_up(
        &self,
        key: Key<'_>,
        account: &Account,
        stale_allowance: Duration,
    ) -> Lookup<V> {
        let mut waited_at = None;
        loop {
            let (address, node) = self.descend(key, account);
            match node {
                Some(Node::Unstorable(_)) => return Lookup::Miss(None),
                Some(Node::Result(entry)) if entry.is_for(key, account) => {
                    match entry.inputs.standing(self.clock.now(), &self.invalidations) {
                        Standing::Fresh => return Lookup::Fresh(entry),
                        Standing::Expired(ago) if ago < stale_allowance && entry.may_go_stale() => {
                            return Lookup::Stale(entry, self.flights.join(address).lead());
                        }
                        Standing::Expired(_) | Standing::Void => self.discard(address, &entry),
                    }
                }
                _ => {}
            }
            if waited_at == Some(address) {
                // The call ended and left nothing for us. Queueing again would be serial.
                return Lookup::Miss(None);
            }
            match self.flights.join(address) {
                // The previous leader may have stored its result since we looked.
                Turn::Lead(_) if self.was_filled(address, key, account) => {}
                Turn::Lead(lead) => return Lookup::Miss(Some(lead)),
                Turn::Wait(flight) => waited_at = flight.landed().await.then_some(address),
            }
        }
    }

    /// Wraps a result, and stores it if its inputs still hold. `weight` is the value's.
    pub fn store(
        &self,
        key: Key<'_>,
        value: V,
        weight: usize,
        inputs: Arc<Inputs>,
        lead: Option<&Lead>,
    ) -> Arc<Entry<V>> {
        let entry = Arc::new(Entry {
            weight: size_of::<Entry<V>>()
                + key.template.len()
                + key.uri.len()
                + weight
                + inputs.weight(),
            value,
            inputs,
            generation: key.generation,
            template: key.template.into(),
            uri: key.uri.into(),
        });
        let inputs = &entry.inputs;
        if inputs.standing(self.clock.now(), &self.invalidations) == Standing::Fresh {
            let mut address = self.hasher.hash_one(key);
            for (question, answer) in &inputs.answers {
                self.nodes.insert(
                    address,
                    Node::Ask(key.generation, Arc::new(question.clone())),
                );
                address = self.child(address, question, answer.as_deref());
            }
            self.nodes.insert(address, Node::Result(entry.clone()));
        } else if let Some(lead) = lead.filter(|lead| lead.has_waiters())
            && matches!(inputs.lifetime(), Lifetime::None(_))
        {
            self.nodes
                .insert(lead.address(), Node::Unstorable(key.generation));
        }
        entry
    }

    /// Drops `entry`, which a newer call has shown to be out of date.
    pub fn supersede(&self, entry: &Arc<Entry<V>>, lead: &Lead) {
        self.discard(lead.address(), entry);
    }

    /// Frees the entries of plugin versions that are gone.
    pub fn remove_generations(&self, gone: &[u64]) {
        self.nodes.retain(|_, node| match node {
            Node::Ask(generation, _) | Node::Unstorable(generation) => !gone.contains(generation),
            Node::Result(entry) => !gone.contains(&entry.generation),
        });
    }

    pub fn has_room_for(&self, weight: usize) -> bool {
        ((weight + NODE_OVERHEAD) as u64) < self.nodes.shard_capacity()
    }

    pub fn set_capacity(&self, capacity: usize) {
        self.nodes.set_capacity(capacity as u64);
    }

    pub fn bytes_used(&self) -> u64 {
        self.nodes.weight()
    }

    /// Follows the caller's answers to where their result is or would be.
    fn descend(&self, key: Key<'_>, account: &Account) -> (Address, Option<Node<V>>) {
        let mut address = self.hasher.hash_one(key);
        loop {
            match self.nodes.get(&address) {
                Some(Node::Ask(_, question)) => {
                    address = self.child(address, &question, account.answer(&question));
                }
                node => return (address, node),
            }
        }
    }

    fn was_filled(&self, address: Address, key: Key<'_>, account: &Account) -> bool {
        match self.nodes.peek(&address) {
            Some(Node::Result(entry)) => entry.is_for(key, account),
            node => node.is_some(),
        }
    }

    fn child(&self, parent: Address, question: &Question, answer: Option<&str>) -> Address {
        self.hasher.hash_one((parent, question, answer))
    }

    fn discard(&self, address: Address, entry: &Arc<Entry<V>>) {
        let is_it = |node: &Node<V>| matches!(node, Node::Result(held) if Arc::ptr_eq(held, entry));
        self.nodes.remove_if(&address, is_it);
    }
}

impl<V> Entry<V> {
    fn is_for(&self, key: Key<'_>, account: &Account) -> bool {
        (self.generation, &*self.template, &*self.uri) == (key.generation, key.template, key.uri)
            && self.inputs.shared_with(account)
    }

    fn may_go_stale(&self) -> bool {
        !self
            .inputs
            .upstream
            .is_some_and(|terms| terms.must_revalidate)
    }
}

impl<V> Clone for Node<V> {
    fn clone(&self) -> Self {
        match self {
            Self::Ask(generation, question) => Self::Ask(*generation, question.clone()),
            Self::Result(entry) => Self::Result(entry.clone()),
            Self::Unstorable(generation) => Self::Unstorable(*generation),
        }
    }
}

impl<V> Weighter<Address, Node<V>> for ByWeight {
    fn weight(&self, _: &Address, node: &Node<V>) -> u64 {
        let payload = match node {
            Node::Ask(_, question) => question.subject().len(),
            Node::Result(entry) => entry.weight,
            Node::Unstorable(_) => 0,
        };
        (NODE_OVERHEAD + payload) as u64
    }
}
