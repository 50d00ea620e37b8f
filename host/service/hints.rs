//! `ttlMs` and `cacheScope`. A shared proxy skips `check-access`, so `public` is hard to get.

use super::access::Granted;
use super::catalog::View;
use super::{Service, State};
use crate::content::{AskedHints, Hints, Scope};
use crate::inputs::{Inputs, Lifetime};

const ACCOUNT_INTERFACE: &str = "purvey:provider/account";

impl Service {
    /// The hints for a read, and why it is `private` if it is.
    pub(super) fn read_hints(
        &self,
        state: &State,
        granted: &Granted<'_>,
        declared: AskedHints,
        inputs: &Inputs,
    ) -> (Hints, Option<&'static str>) {
        let entry = &state.slots[granted.route.plugin].config;
        let operator = entry.cache.hints().or(state.config.cache.hints());
        let asked = declared.or(operator);
        let why_private = if inputs.asked_about_account() || granted.verdict.asked_about_account {
            Some("the provider asked about the account")
        } else if !entry.roles.is_empty() {
            Some("the plugin has `roles`")
        } else if inputs.private_upstream() || granted.verdict.private_upstream {
            Some("an upstream reply said private or no-store")
        } else if operator.scope == Some(Scope::Private) {
            Some("plugins.toml says private")
        } else if asked.scope != Some(Scope::Public) {
            Some("public was not asked for, or the provider asked for private")
        } else if operator.scope.is_none() && !state.config.allows_anonymous(false) {
            Some("the server demands a token, and only the provider asked for public")
        } else {
            None
        };
        let hints = Hints {
            ttl_ms: self.ttl_ms(asked, inputs),
            scope: why_private.map_or(Scope::Public, |_| Scope::Private),
        };
        (hints, why_private)
    }

    /// The scope depends on no page's checks, so that all pages have the same.
    pub(super) fn list_hints(&self, state: &State, views: &[View]) -> Hints {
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
            .map(|view| self.ttl_ms(asked(view), &view.listing.inputs))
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

    fn ttl_ms(&self, asked: AskedHints, inputs: &Inputs) -> u32 {
        match (asked.ttl_ms.unwrap_or(0), inputs.lifetime()) {
            (0, _) | (_, Lifetime::None(_)) => 0,
            (asked, Lifetime::Permanent) => asked,
            (asked, Lifetime::Until(end)) => {
                let left = end.saturating_duration_since(self.options.clock.now());
                left.as_millis().min(asked.into()) as u32
            }
        }
    }
}

fn callers_can_differ(state: &State) -> bool {
    let can_tell_callers_apart = |slot: &super::Slot| {
        let interface = slot
            .running
            .as_ref()
            .map(|running| &running.plugin.provider.component().interface);
        !slot.config.roles.is_empty() || interface.is_some_and(|it| it.imports(ACCOUNT_INTERFACE))
    };
    let has_accounts = state.config.has_tokens() || !state.config.accounts.is_empty();
    has_accounts && state.slots.iter().any(can_tell_callers_apart)
}
