//! Finds a listed URI by each of its spellings.

use std::borrow::Cow;
use std::sync::Arc;

use imbl::GenericHashMap;
use imbl::shared_ptr::DefaultSharedPtr;

use crate::model::routing::spelling::composed;
use crate::model::routing::{Listed, Uri};

type Map = GenericHashMap<Arc<str>, ListedRoute, foldhash::fast::RandomState, DefaultSharedPtr>;

#[derive(Clone, Default)]
pub struct ListedRoutes {
    /// By normal URI, and by relaxed URI where that is free.
    plain: Map,
    /// The URIs that have accents, by their composed form.
    accented: Map,
    /// Whether two entries have wanted one spelling, so that removing one may uncover another.
    pub is_contested: bool,
}

#[derive(Clone)]
pub struct ListedRoute {
    pub plugin: usize,
    pub listed: Arc<Listed>,
}

impl ListedRoutes {
    /// Takes entries with their normal URIs. The first to want a spelling has it.
    pub fn add(&mut self, plugin: usize, entries: &[(&Arc<str>, &Arc<Listed>)]) {
        let mut claim = |map: &mut Map, spelling: Arc<str>, listed: &Arc<Listed>| {
            let (before, listed) = (map.len(), listed.clone());
            (map.entry(spelling)).or_insert(ListedRoute { plugin, listed });
            self.is_contested |= map.len() == before;
        };
        for (uri, listed) in entries {
            claim(&mut self.plain, Arc::clone(uri), listed);
        }
        for (_, listed) in entries {
            if let Some(relaxed) = relaxed(&listed.uri) {
                claim(&mut self.plain, relaxed.into(), listed);
            }
            if let Some(composed) = composed(&listed.uri) {
                claim(&mut self.accented, composed.into(), listed);
            }
        }
    }

    pub fn remove(&mut self, uri: &Uri) {
        self.plain.remove(uri.as_str());
        relaxed(uri).and_then(|relaxed| self.plain.remove(&*relaxed));
        composed(uri).and_then(|composed| self.accented.remove(&*composed));
    }

    pub fn find(&self, uri: &Uri) -> Option<&ListedRoute> {
        (self.plain.get(uri.as_str())).or_else(|| self.plain.get(&*relaxed(uri)?))
    }

    pub fn with_other_accents(&self, uri: &Uri) -> Option<&ListedRoute> {
        self.accented.get(&*composed(uri)?)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Listed> {
        self.plain.values().map(|route| &*route.listed)
    }
}

/// None if it is the same.
fn relaxed(uri: &Uri) -> Option<Cow<'_, str>> {
    Some(uri.relaxed()).filter(|relaxed| relaxed.len() != uri.as_str().len())
}
