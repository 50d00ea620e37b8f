//! Stored results, each served only while its [`Inputs`] hold and only to callers who
//! would have got the same.
//!
//! Which account questions matter is known only after a call, and one answer can decide
//! the next question. So each key leads to a tree: a node names a question, and the
//! caller's answer picks the child. The nodes live in one flat store bounded by bytes,
//! found by a hash of the path to them. The tree is only an index: an entry is checked
//! against the key and the caller before it is served.

mod single_flight;

use std::any::Any;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::time::Duration;

use foldhash::quality::RandomState;
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{OptionsBuilder, Weighter};

use crate::base::account::{Account, Question};
use crate::base::clock::Clock;
use crate::model::inputs::{Freshness, Inputs, Invalidations, Lifetime};
pub use single_flight::Leader;
use single_flight::{Role, SingleFlight};

/// What a node costs besides its payload: the store's slot, index and ghost entries
/// while they are half full, and the allocator's rounding.
const NODE_OVERHEAD: usize = 320;
/// An entry has to fit in one shard, and the default reply limit is 10 MB.
const MIN_SHARD_BYTES: usize = 32 << 20;
const MAX_SHARDS: usize = 64;
const TYPICAL_ENTRY_BYTES: usize = 4096;

/// Results of every kind share one store, and so one budget.
pub struct Cache {
    nodes: quick_cache::sync::Cache<NodeId, Node, ByWeight>,
    flights: Arc<SingleFlight>,
    hasher: RandomState,
    clock: Clock,
    invalidations: Arc<Invalidations>,
}

/// One kind of result. Only code that can name a kind can reach its entries.
pub trait Kind: 'static {
    /// Names a result within one version of a plugin, whoever it is for.
    type Key: Clone + Eq + Hash + Send + Sync;
    type Value: Send + Sync;

    /// The memory that an entry takes besides its own size.
    fn weight(key: &Self::Key, value: &Self::Value) -> usize;
}

pub struct Entry<K: Kind> {
    pub value: K::Value,
    pub inputs: Arc<Inputs>,
    key: K::Key,
}

pub enum Lookup<K: Kind> {
    Fresh(Arc<Entry<K>>),
    /// Past its lifetime, within the allowance. The first caller to see it is the leader,
    /// and should make a new result.
    Stale(Arc<Entry<K>>, Option<Leader>),
    /// The caller should make the result. Others wait for it until the leader is dropped.
    Miss(Option<Leader>),
}

/// The hash of a key and of the answers given so far.
type NodeId = u64;

#[derive(Clone)]
struct Node {
    /// Changes whenever the plugin is loaded again.
    generation: u64,
    weight: usize,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Ask(Arc<Question>),
    /// An [`Entry`].
    Result(Arc<dyn Any + Send + Sync>),
    /// Results here could not be stored, so waiting for another's call would be in vain.
    Unstorable,
}

#[derive(Clone)]
struct ByWeight;

impl Cache {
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
            hasher: RandomState::default(),
            clock,
            invalidations,
        }
    }

    /// Finds the result for `account`, waiting for a call under way that may yield it.
    pub async fn look_up<K: Kind>(
        &self,
        generation: u64,
        key: &K::Key,
        account: &Account,
        stale_allowance: Duration,
    ) -> Lookup<K> {
        let mut waited_at = None;
        loop {
            let (id, node) = self.descend(generation, key, account);
            if node
                .as_ref()
                .is_some_and(|node| matches!(node.content, Content::Unstorable))
            {
                return Lookup::Miss(None);
            }
            if let Some(entry) = node.and_then(|node| node.entry_for::<K>(generation, key, account))
            {
                match entry
                    .inputs
                    .validate(self.clock.now(), &self.invalidations)
                    .freshness()
                    .await
                {
                    Freshness::Fresh => return Lookup::Fresh(entry),
                    Freshness::Expired(ago) if ago < stale_allowance && entry.may_go_stale() => {
                        return Lookup::Stale(entry, self.flights.join(id).leader());
                    }
                    Freshness::Expired(_) | Freshness::Invalid => self.discard(id, &entry),
                }
            }
            if waited_at == Some(id) {
                // The call ended and left nothing for us. Queueing again would be serial.
                return Lookup::Miss(None);
            }
            let was_filled = || {
                self.nodes.peek(&id).is_some_and(|node| match node.content {
                    Content::Result(_) => node.entry_for::<K>(generation, key, account).is_some(),
                    Content::Ask(_) | Content::Unstorable => true,
                })
            };
            match self.flights.join(id) {
                // The previous leader may have stored its result since we looked.
                Role::Leader(_) if was_filled() => {}
                Role::Leader(leader) => return Lookup::Miss(Some(leader)),
                Role::Waiter(waiter) => waited_at = waiter.finished().await.then_some(id),
            }
        }
    }

    /// Wraps a result, and stores it if its inputs still hold.
    pub fn store<K: Kind>(
        &self,
        generation: u64,
        key: &K::Key,
        value: K::Value,
        inputs: Arc<Inputs>,
        leader: Option<&Leader>,
    ) -> Arc<Entry<K>> {
        let entry = Arc::new(Entry {
            value,
            inputs,
            key: key.clone(),
        });
        let insert = |id, weight, content| {
            let node = Node {
                generation,
                weight,
                content,
            };
            self.nodes.insert(id, node);
        };
        let inputs = &entry.inputs;
        if inputs
            .validate(self.clock.now(), &self.invalidations)
            .may_be_fresh()
        {
            let mut id = self.hasher.hash_one((generation, key));
            for (question, answer) in &inputs.answers {
                let ask = Content::Ask(Arc::new(question.clone()));
                insert(id, question.subject().len(), ask);
                id = self.child(id, question, answer.as_deref());
            }
            let weight = size_of::<Entry<K>>() + K::weight(key, &entry.value) + inputs.weight();
            insert(id, weight, Content::Result(entry.clone()));
        } else if let Some(leader) = leader.filter(|leader| leader.has_waiters())
            && matches!(inputs.lifetime(), Lifetime::None(_))
        {
            insert(leader.id(), 0, Content::Unstorable);
        }
        entry
    }

    /// Drops `entry`, which a newer call has shown to be out of date.
    pub fn supersede<K: Kind>(&self, entry: &Arc<Entry<K>>, leader: &Leader) {
        self.discard(leader.id(), entry);
    }

    /// Frees the entries of plugin versions that are gone.
    pub fn remove_generations(&self, gone: &[u64]) {
        (self.nodes).retain(|_, node| !gone.contains(&node.generation));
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
    fn descend(
        &self,
        generation: u64,
        key: &impl Hash,
        account: &Account,
    ) -> (NodeId, Option<Node>) {
        let mut id = self.hasher.hash_one((generation, key));
        loop {
            let node = self.nodes.get(&id);
            let Some(Content::Ask(question)) = node.as_ref().map(|node| &node.content) else {
                return (id, node);
            };
            id = self.child(id, question, account.answer(question));
        }
    }

    fn child(&self, parent: NodeId, question: &Question, answer: Option<&str>) -> NodeId {
        self.hasher.hash_one((parent, question, answer))
    }

    fn discard<K: Kind>(&self, id: NodeId, entry: &Arc<Entry<K>>) {
        let is_it = |node: &Node| match &node.content {
            Content::Result(held) => std::ptr::addr_eq(Arc::as_ptr(held), Arc::as_ptr(entry)),
            Content::Ask(_) | Content::Unstorable => false,
        };
        self.nodes.remove_if(&id, is_it);
    }
}

impl Node {
    /// The entry here, if it really is the one that was asked for.
    fn entry_for<K: Kind>(
        self,
        generation: u64,
        key: &K::Key,
        account: &Account,
    ) -> Option<Arc<Entry<K>>> {
        let Content::Result(held) = self.content else {
            return None;
        };
        let entry = held.downcast::<Entry<K>>().ok()?;
        let is_it = self.generation == generation && entry.key == *key;
        (is_it && entry.inputs.shared_with(account)).then_some(entry)
    }
}

impl<K: Kind> Entry<K> {
    fn may_go_stale(&self) -> bool {
        !self
            .inputs
            .upstream
            .is_some_and(|policy| policy.must_revalidate)
    }
}

impl Weighter<NodeId, Node> for ByWeight {
    fn weight(&self, _: &NodeId, node: &Node) -> u64 {
        (NODE_OVERHEAD + node.weight) as u64
    }
}
