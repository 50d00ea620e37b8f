//! `ttlMs` and `cacheScope` for a list.

use super::View;
use crate::base::content::{Hints, Scope};
use crate::service::changes::Changes;
use crate::service::plugins::{Slot, State};

const ACCOUNT_INTERFACE: &str = "purvey:provider/account";

/// The scope depends on no page's checks, so that all pages have the same.
pub fn of(state: &State, views: &[View], changes: &Changes) -> Hints {
    let cache = &state.config.cache;
    let overall = cache.lists.or(cache.hints());
    let asked = |view: &View| {
        view.listing
            .hints
            .or(state.slots[view.index].config.cache.hints())
            .or(overall)
    };
    let is_private = |view: &View| {
        let by_operator = state.slots[view.index].config.cache.scope;
        [view.listing.hints.scope, by_operator].contains(&Some(Scope::Private))
            || view.listing.inputs.private_upstream()
    };
    let is_public = overall.scope == Some(Scope::Public)
        && !callers_can_differ(state)
        && !views.iter().any(is_private);
    let least = views
        .iter()
        .map(|view| changes.ttl_ms(asked(view), &view.listing.inputs))
        .min();
    Hints {
        ttl_ms: least
            .or(overall.ttl_ms)
            .filter(|_| !state.is_loading())
            .unwrap_or(0),
        scope: if is_public {
            Scope::Public
        } else {
            Scope::Private
        },
    }
}

fn callers_can_differ(state: &State) -> bool {
    let can_tell_callers_apart = |slot: &Slot| {
        let component = (slot.running.as_ref()).map(|running| running.plugin.component());
        let mut templates =
            (slot.running.iter()).flat_map(|running| running.catalog().templates.iter());
        !slot.config.roles.is_empty()
            || templates.any(|entry| !entry.roles().is_empty())
            || component.is_some_and(|it| it.interface().imports(ACCOUNT_INTERFACE))
    };
    let has_accounts = state.config.has_tokens() || !state.config.accounts.is_empty();
    has_accounts && state.slots.iter().any(can_tell_callers_apart)
}
