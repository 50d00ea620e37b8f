//! Owns stored contents, and answers reads.

mod explain;
mod hints;
mod observe;
mod ranges;
mod shared;
mod store;

use std::sync::Arc;

use bytes::Bytes;
use smallvec::SmallVec;

pub use explain::Explanation;
use observe::Observed;
pub use ranges::Ranges;
use store::{Contents, FailedCall};
pub use store::{Encoder, Origin, Store};

use super::changes::Changes;
use super::error::ReadError;
use super::plugins::{Granted, Permit, Plugin, Plugins, State};
use crate::backends::sandbox::Verdict;
use crate::backends::telemetry::Telemetry;
use crate::base::account::Account;
use crate::base::content::{Hints, Request, Scope};
use crate::model::inputs::Inputs;
use crate::model::routing::Uri;

pub struct Reads {
    plugins: Arc<Plugins>,
    store: Arc<Store>,
    telemetry: Arc<Telemetry>,
    changes: Changes,
}

pub struct Read {
    /// Each content as the [`Encoder`] serialised it.
    pub contents: SmallVec<Bytes, 1>,
    pub hints: Hints,
    pub origin: Origin,
    /// In place of `contents`, for a resource that is too large to be read whole.
    pub(super) ranges: Option<Box<Ranges>>,
    pub(super) plugin: Arc<Plugin>,
    request: Request,
    inputs: Arc<Inputs>,
    why_private: Option<&'static str>,
}

/// What the reader can make use of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accept {
    Whole,
    WholeOrRanges,
}

impl Read {
    pub(super) fn uri(&self) -> &str {
        &self.request.uri
    }
}

impl Reads {
    pub fn new(
        plugins: Arc<Plugins>,
        store: Arc<Store>,
        telemetry: Arc<Telemetry>,
        changes: Changes,
    ) -> Self {
        Self {
            plugins,
            store,
            telemetry,
            changes,
        }
    }

    pub async fn read(
        &self,
        account: &Arc<Account>,
        uri: &str,
        accept: Accept,
    ) -> Result<Read, ReadError> {
        let observed = (self.telemetry.is_on())
            .then(|| Observed::begin(&self.plugins, &self.telemetry, account, uri));
        let result = self.take_steps(account, uri, accept).await;
        match observed {
            Some(observed) => observed.end(result).await,
            None => result,
        }
    }

    pub fn explain(&self, read: &Read, indexed: String) -> Explanation {
        Explanation::of(read, indexed, &self.store, &self.changes)
    }

    pub fn why_not_stored(&self, read: &Read) -> Option<String> {
        explain::why_not_stored(read, &self.store, &self.changes)
    }

    async fn take_steps(
        &self,
        account: &Arc<Account>,
        uri: &str,
        accept: Accept,
    ) -> Result<Read, ReadError> {
        let uri = Uri::parse(uri)?;
        if self.plugins.state().is_loading() {
            Box::pin(self.plugins.await_route(&uri)).await;
        }
        let state = self.plugins.state();
        let steps = async {
            let granted = state.authorize(&uri, account).await?;
            let (entry, origin) = match self.store.fetch(&granted).await {
                Ok(fetched) => fetched,
                Err(call) if accept == Accept::Whole => return Err(call.error),
                Err(call) => return Box::pin(in_ranges(granted, call)).await,
            };
            let mut verdict = granted.verdict();
            let contents = visible_contents(&state, &granted, &mut verdict, &entry.value).await?;
            let (asked, why_private) = hints::resolve(
                &state,
                granted.index(),
                verdict,
                entry.value.hints,
                &entry.inputs,
            );
            Ok(Read {
                contents,
                hints: Hints {
                    ttl_ms: self.changes.ttl_ms(asked, &entry.inputs),
                    scope: why_private.map_or(Scope::Public, |_| Scope::Private),
                },
                origin,
                ranges: None,
                plugin: granted.plugin().clone(),
                request: granted.into_request(),
                inputs: entry.inputs.clone(),
                why_private,
            })
        };
        (steps.await).inspect_err(|error| state.log_cause(error, account, &uri))
    }
}

/// Tries in parts what could not be had whole. If that fails too, the first error stands.
async fn in_ranges(granted: Granted<'_>, call: FailedCall) -> Result<Read, ReadError> {
    if !Ranges::may_help(&call.error) {
        return Err(call.error);
    }
    let (plugin, request) = (granted.plugin().clone(), granted.request().clone());
    let ranges = Ranges::open(Box::new(granted.into_owned()), None).await;
    Ok(Read {
        contents: SmallVec::new(),
        hints: Hints {
            ttl_ms: 0,
            scope: Scope::Private,
        },
        origin: Origin::Miss,
        ranges: Some(ranges.ok_or(call.error)?.into()),
        plugin,
        request,
        inputs: call.inputs,
        why_private: None,
    })
}

/// Leaves out the contents under other URIs that this caller may not have, and adds
/// what their checks observed to `verdict`.
async fn visible_contents(
    state: &State,
    granted: &Granted<'_>,
    verdict: &mut Verdict,
    stored: &Contents,
) -> Result<SmallVec<Bytes, 1>, ReadError> {
    let mut visible = SmallVec::new();
    let mut refusal = ReadError::NotFound;
    for part in &stored.parts {
        if let Some(uri) = &part.other_uri {
            let check = state.check_among_contents(granted.index(), uri, granted.account());
            match Box::pin(check).await {
                Ok(other) => *verdict = verdict.and(other.verdict()),
                Err(denial @ (ReadError::Denied { .. } | ReadError::NotFound)) => {
                    *verdict = verdict.and(Verdict::PERSONAL);
                    refusal = denial;
                    continue;
                }
                // Answering with a part missing would be a wrong result, not a denial.
                Err(error) => return Err(error),
            }
        }
        visible.push(part.encoded.clone());
    }
    if visible.is_empty() {
        Err(refusal)
    } else {
        Ok(visible)
    }
}
