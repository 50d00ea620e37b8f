//! Follows a change to a few listed URIs without going through all the others.

use super::{Mount, Router};
use crate::model::routing::{Difference, Listed};

impl Router {
    /// The same as [`Self::new`], and quick where `mounts` list nearly what this one's do.
    pub fn updated(&self, mounts: Vec<Mount>) -> Self {
        self.patched(&mounts).unwrap_or_else(|| Self::new(mounts))
    }

    /// None if the change might bear on any route but the changed entries' own.
    fn patched(&self, mounts: &[Mount]) -> Option<Self> {
        if mounts.len() != self.mounts.len() || self.refusals.iter().any(Option::is_some) {
            return None;
        }
        let mut router = self.clone();
        mounts.clone_into(&mut router.mounts);
        for (plugin, (now, then)) in mounts.iter().zip(&self.mounts).enumerate() {
            let (new, old) = match (&now.catalog, &then.catalog) {
                _ if (&now.id, &now.prefixes) != (&then.id, &then.prefixes) => return None,
                (None, None) => continue,
                (Some(new), Some(old)) if new.has_templates_of(old) => (new, old),
                _ => return None,
            };
            for Difference { uri, old, new } in new.differences(old) {
                for (listed, is_new) in [(old, false), (new, true)] {
                    match listed.filter(|listed| self.may_serve(plugin, &listed.uri)) {
                        None => {}
                        Some(listed) if !self.concerns_only(plugin, listed) => return None,
                        Some(listed) if is_new => router.listed.add(plugin, &[(uri, listed)]),
                        Some(listed) => router.listed.remove(&listed.uri),
                    }
                }
            }
        }
        (!router.listed.is_contested).then_some(router)
    }

    /// An entry without a template has lookalikes, and one under a rival's template may overlap.
    fn concerns_only(&self, plugin: usize, listed: &Listed) -> bool {
        let mut ranks = (self.template_set.candidates(listed.uri.as_str())).into_iter();
        let is_reserved = !self.owners(&listed.uri).is_empty();
        listed.template.is_some()
            && (is_reserved || ranks.all(|rank| self.templates[rank].plugin == plugin))
    }
}
