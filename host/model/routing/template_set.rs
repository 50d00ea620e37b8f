//! Finds the templates that a URI may match in one pass, however many there are.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::pool::Pool;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use smallvec::SmallVec;

use super::Template;

/// States are built as URIs need them, up to this much for each thread.
const STATE_MEMORY: usize = 32 << 20;

type NewCache = Box<dyn Fn() -> Cache + Send + Sync + UnwindSafe + RefUnwindSafe>;

pub struct TemplateSet {
    automaton: Arc<DFA>,
    caches: Pool<Cache, NewCache>,
}

impl TemplateSet {
    pub fn new<'a>(templates: impl IntoIterator<Item = &'a Template>) -> Self {
        let patterns: Vec<_> = templates.into_iter().map(Template::pattern).collect();
        let settings = DFA::config()
            .match_kind(MatchKind::All)
            .cache_capacity(STATE_MEMORY)
            .skip_cache_capacity_check(true);
        let automaton = DFA::builder()
            .syntax(Template::syntax())
            .configure(settings)
            .build_many(&patterns)
            .expect("templates give valid patterns, and no size limit is set");
        let automaton = Arc::new(automaton);
        let shared = automaton.clone();
        Self {
            automaton,
            caches: Pool::new(Box::new(move || shared.create_cache())),
        }
    }

    /// The positions, in ascending order, of the templates whose pattern `uri` matches.
    pub fn candidates(&self, uri: &str) -> SmallVec<usize, 4> {
        const NEVER_GIVES_UP: &str = "the automaton has no quit bytes and no limit on cache clears";
        let (automaton, cache) = (&self.automaton, &mut *self.caches.get());
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let mut state = automaton
            .start_state(cache, &anchored)
            .expect(NEVER_GIVES_UP);
        for byte in uri.bytes() {
            state = automaton
                .next_state(cache, state, byte)
                .expect(NEVER_GIVES_UP);
        }
        state = automaton
            .next_eoi_state(cache, state)
            .expect(NEVER_GIVES_UP);
        if !state.is_match() {
            return SmallVec::new();
        }
        let mut positions: SmallVec<usize, 4> = (0..automaton.match_len(cache, state))
            .map(|index| automaton.match_pattern(cache, state, index).as_usize())
            .collect();
        positions.sort_unstable();
        positions
    }
}
