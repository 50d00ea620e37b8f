//! One loaded version of a plugin. Its provider is private to this file, so contents can be had
//! only through the functions here that take a [`Permit`].

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::access::Permit;
use super::lister::Lister;
use super::state::Slot;
use crate::backends::fleet::Fingerprint;
use crate::backends::sandbox::{
    CallResult, Component, Converter, Failure, PluginLog, Provider, Range, RawCatalog, RawContents,
    Verdict,
};
use crate::backends::telemetry::ReadMeter;
use crate::base::account::Account;
use crate::base::content::{AskedHints, Request, Variable};
use crate::base::scheduling::off_thread;
use crate::model::config::{Config, PluginConfig};
use crate::model::inputs::{Inputs, Recorder};
use crate::model::routing::Catalog;

/// Calls under way keep it alive after it is replaced.
pub struct Plugin {
    pub id: String,
    pub config: Arc<PluginConfig>,
    /// The component's SHA-256, in hex.
    pub digest: String,
    pub meter: Arc<ReadMeter>,
    /// Part of every cache key, so that no other version's results are ever found.
    pub generation: u64,
    /// Does for the fleet what the generation does for this process.
    pub fingerprint: Fingerprint,
    pub loaded: Instant,
    pub(super) lister: Mutex<Lister>,
    /// Cancelled once this version is replaced.
    pub retired: CancellationToken,
    program: Program,
}

/// To routing and lists, a converter is a plugin with an empty catalog.
pub(super) enum Program {
    Provider(Provider),
    Converter(Converter),
}

/// A catalog with what it was made from.
#[derive(Clone)]
pub struct Listing {
    pub catalog: Arc<Catalog>,
    pub hints: AskedHints,
    pub inputs: Arc<Inputs>,
}

impl Plugin {
    pub(super) fn new(
        slot: &Slot,
        program: Program,
        digest: String,
        loaded: Instant,
        retired: CancellationToken,
        lister: Lister,
    ) -> Self {
        static GENERATIONS: AtomicU64 = AtomicU64::new(0);
        Self {
            id: slot.id.clone(),
            config: slot.config.clone(),
            fingerprint: Fingerprint::new(&slot.id, &digest, &slot.config),
            digest,
            meter: slot.meter.clone(),
            generation: GENERATIONS.fetch_add(1, Ordering::Relaxed),
            loaded,
            lister: lister.into(),
            retired,
            program,
        }
    }

    /// Calls the provider that `permit` is for.
    pub async fn contents(permit: &dyn Permit) -> CallResult<RawContents> {
        let provider = permit.plugin().routed_provider();
        provider.content(permit.request(), permit.account()).await
    }

    /// Likewise for a part, if the provider serves this resource in parts.
    pub async fn range(
        permit: &dyn Permit,
        offset: u64,
        length: u32,
        recorder: Option<&Recorder>,
    ) -> Result<Option<Range>, Failure> {
        let provider = permit.plugin().routed_provider();
        (provider.range(permit.request(), offset, length, permit.account(), recorder)).await
    }

    /// For `purvey test`, which asks for what no route leads to. The contents go nowhere.
    pub async fn has_contents(
        &self,
        request: &Request,
        account: &Arc<Account>,
    ) -> Result<bool, Failure> {
        let called = self.routed_provider().content(request, account).await;
        Ok(!called.outcome?.contents.is_empty())
    }

    pub async fn check_access(
        &self,
        request: &Request,
        account: &Arc<Account>,
    ) -> Result<Verdict, Failure> {
        self.routed_provider().check_access(request, account).await
    }

    /// The whole catalog, as it is for `account`.
    pub async fn listing(&self, account: &Arc<Account>) -> anyhow::Result<Listing> {
        let called = self.catalog(account).await;
        let raw = called.outcome?;
        let mut catalog =
            off_thread(|| Catalog::new(raw.resources, raw.templates, raw.tools)).await?;
        catalog.problems.extend(raw.problems);
        Ok(Listing {
            catalog: catalog.into(),
            hints: raw.hints,
            inputs: called.inputs.into(),
        })
    }

    /// None if the provider leaves completion to the host.
    pub async fn complete(
        &self,
        template: &str,
        partial: &Variable,
        known: &[Variable],
        account: &Arc<Account>,
    ) -> Option<Result<Vec<String>, Failure>> {
        (self.provider()?.complete(template, partial, known, account)).await
    }

    pub fn converter(&self) -> Option<&Converter> {
        match &self.program {
            Program::Converter(converter) => Some(converter),
            Program::Provider(_) => None,
        }
    }

    pub fn log(&self) -> &PluginLog {
        match &self.program {
            Program::Provider(provider) => provider.log(),
            Program::Converter(converter) => converter.log(),
        }
    }

    pub fn component(&self) -> Component {
        match &self.program {
            Program::Provider(provider) => Component::Provider(provider.component().clone()),
            Program::Converter(converter) => Component::Converter(converter.component().clone()),
        }
    }

    pub(super) async fn catalog(&self, account: &Arc<Account>) -> CallResult<RawCatalog> {
        match &self.program {
            Program::Provider(provider) => provider.catalog(account).await,
            Program::Converter(converter) => CallResult {
                outcome: Ok(RawCatalog::default()),
                inputs: converter.inputs(),
            },
        }
    }

    /// None if it has no sections.
    pub(super) async fn section(&self, name: &str) -> Option<CallResult<RawCatalog>> {
        self.provider()?.section(name).await
    }

    pub(super) async fn outages(&self) -> Vec<String> {
        match self.provider() {
            Some(provider) => provider.outages().await,
            None => Vec::new(),
        }
    }

    /// Whether it reaches just what `entry` would let a new version reach.
    pub(super) fn has_grants_of(&self, entry: &PluginConfig, config: &Config) -> bool {
        self.config.allow == entry.allow
            && (self.provider()).is_none_or(|provider| provider.is_current(entry, config))
    }

    fn provider(&self) -> Option<&Provider> {
        match &self.program {
            Program::Provider(provider) => Some(provider),
            Program::Converter(_) => None,
        }
    }

    fn routed_provider(&self) -> &Provider {
        self.provider().expect("no route leads to a converter")
    }
}
