//! The calls of the provider contract.

use std::sync::Arc;

use wasmtime::component::{ComponentExportIndex, ComponentNamedList, Lift, Lower};

use super::bindings::{self, types};
use super::guest::Context;
use super::instance::Instance;
use super::limits::Limit;
use super::runner::{Export, Runner, Used};
use super::warm::{Warm, WarmPool, is_worth_keeping};
use super::{Failure, PluginLog, ProviderComponent, Sandbox};
use crate::base::account::Account;
use crate::base::content::{AskedHints, Content, Request, Resource, ResourceTemplate, Variable};
use crate::base::scheduling::within;
use crate::base::tool::Tool;
use crate::model::config::{Config, PluginConfig};
use crate::model::inputs::{Inputs, Recorder};

/// A component with one plugin's grants, limits and configuration.
pub struct Provider {
    component: Arc<ProviderComponent>,
    runner: Runner,
    warm: WarmPool,
}

/// What came of a call, and what the call observed on the way.
pub struct CallResult<T> {
    pub outcome: Result<T, Failure>,
    pub inputs: Inputs,
}

#[derive(Default)]
pub struct RawCatalog {
    pub resources: Vec<Resource>,
    pub templates: Vec<ResourceTemplate>,
    pub tools: Vec<Tool>,
    pub hints: AskedHints,
    pub problems: Vec<String>,
    /// The names of further sections, if this is one.
    pub more: Vec<String>,
}

/// With no contents, there is no such resource.
#[derive(Default)]
pub struct RawContents {
    pub contents: Vec<Content>,
    pub hints: AskedHints,
}

/// Some bytes of a resource.
pub struct Range {
    pub bytes: Vec<u8>,
    /// Of the whole resource.
    pub size: u64,
    pub mime_type: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub allowed: bool,
    pub asked_about_account: bool,
    pub private_upstream: bool,
    /// If not, the same caller always gets the same verdict.
    pub read_data: bool,
}

/// Every function of the contract returns this.
type Returned<T> = Result<T, types::ProviderError>;

impl Provider {
    /// Checks the grants of plugin `id`, and runs nothing yet.
    pub fn new(
        sandbox: Arc<Sandbox>,
        component: Arc<ProviderComponent>,
        id: &str,
        config: &Config,
    ) -> anyhow::Result<Self> {
        let context = Context::new(sandbox, &component.interface, id, config)?;
        Ok(Self {
            component,
            warm: WarmPool::new(context.limits.concurrency.into()),
            runner: Runner::new(context),
        })
    }

    pub fn component(&self) -> &Arc<ProviderComponent> {
        &self.component
    }

    pub fn log(&self) -> &PluginLog {
        &self.runner.context.log
    }

    /// False if `config` would let a new version reach other things under the same grants.
    pub fn is_current(&self, entry: &PluginConfig, config: &Config) -> bool {
        self.runner.context.capabilities.are_current(entry, config)
    }

    /// The granted folders and databases that cannot be used now, each with its remedy.
    pub async fn outages(&self) -> Vec<String> {
        self.runner
            .context
            .capabilities
            .outages(&self.runner.context.recorder())
            .await
    }

    pub async fn catalog(&self, account: &Arc<Account>) -> CallResult<RawCatalog> {
        let recorder = self.runner.context.recorder();
        let export = &self.component.get_resources;
        let returned = self
            .call_new(export, (), Limit::Catalog, account, &recorder)
            .await;
        CallResult {
            outcome: returned
                .and_then(|(catalog, used)| bindings::catalog(catalog, used.instance.guest())),
            inputs: recorder.finish(),
        }
    }

    /// None if the provider lists only the whole catalog.
    pub async fn section(&self, name: &str) -> Option<CallResult<RawCatalog>> {
        let export = self.component.get_section.as_ref()?;
        let (recorder, anonymous) = (self.runner.context.recorder(), Arc::default());
        let arguments = (name.to_owned(),);
        let call = self.call_new(export, arguments, Limit::Catalog, &anonymous, &recorder);
        let outcome = call.await.and_then(|(section, used)| {
            let bindings::Section { catalog, more } = section;
            let catalog = bindings::catalog(catalog, used.instance.guest())?;
            Ok(RawCatalog { more, ..catalog })
        });
        let inputs = recorder.finish();
        Some(CallResult { outcome, inputs })
    }

    /// Always in a new instance, so that nothing unobserved can get into the result.
    pub async fn content(
        &self,
        request: &Request,
        account: &Arc<Account>,
    ) -> CallResult<RawContents> {
        let recorder = self.runner.context.recorder();
        let (export, arguments) = (
            &self.component.get_resource_content,
            (bindings::request(request),),
        );
        let returned = self
            .call_new(export, arguments, Limit::Result, account, &recorder)
            .await;
        CallResult {
            outcome: returned.and_then(|(found, _)| match found {
                Some(result) => bindings::contents(result, request, &recorder),
                None => Ok(RawContents::default()),
            }),
            inputs: recorder.finish(),
        }
    }

    /// None if the provider does not serve this resource in parts.
    pub async fn range(
        &self,
        request: &Request,
        offset: u64,
        length: u32,
        account: &Arc<Account>,
        recorder: Option<&Recorder>,
    ) -> Result<Option<Range>, Failure> {
        let Some(export) = &self.component.get_range else {
            return Ok(None);
        };
        let recorder = (recorder.cloned()).unwrap_or_else(|| self.runner.context.recorder());
        let arguments = (bindings::request(request), offset, length);
        let call = self.call_new(export, arguments, Limit::Result, account, &recorder);
        let (found, _): (Option<bindings::Range>, _) = call.await?;
        Ok(found.map(|range| Range {
            bytes: range.bytes,
            size: range.size,
            mime_type: range.mime_type.or_else(|| request.mime_type.clone()),
        }))
    }

    pub async fn check_access(
        &self,
        request: &Request,
        account: &Arc<Account>,
    ) -> Result<Verdict, Failure> {
        let sandbox = &self.runner.context.sandbox;
        if let Some(mut warm) = self.warm.take(account, sandbox).await {
            warm.instance.act_for(account);
            let arguments = (bindings::request(request),);
            let call = warm.instance.call(
                warm.check_access,
                arguments,
                self.runner.context.limits.result,
            );
            match within(self.runner.context.limits.timeout().0, call).await {
                Some(Ok((returned,))) => {
                    let failed = |error| bindings::failure(error).blamed(&warm.instance);
                    let verdict = verdict(returned.map_err(failed)?, &warm.instance);
                    if is_worth_keeping(&warm.instance, sandbox) {
                        self.warm.put(warm);
                    }
                    return Ok(verdict);
                }
                None => return Err(self.runner.limit_hit(Limit::Timeout).failure),
                // What earlier calls left behind may be the cause, so it gets a second try.
                Some(Err(_trap)) => {}
            }
        }
        Box::pin(self.check_access_anew(request, account)).await
    }

    /// None if the provider leaves completion to the host.
    pub async fn complete(
        &self,
        template: &str,
        partial: &Variable,
        known: &[Variable],
        account: &Arc<Account>,
    ) -> Option<Result<Vec<String>, Failure>> {
        let export = self.component.complete.as_ref()?;
        let known: Vec<_> = known.iter().map(bindings::variable).collect();
        let arguments = (template.to_owned(), bindings::variable(partial), known);
        let recorder = self.runner.context.recorder();
        let returned = self
            .call_new(export, arguments, Limit::Result, account, &recorder)
            .await;
        Some(returned.map(|(values, _)| values))
    }

    async fn check_access_anew(
        &self,
        request: &Request,
        account: &Arc<Account>,
    ) -> Result<Verdict, Failure> {
        let (sandbox, recorder) = (&self.runner.context.sandbox, self.runner.context.recorder());
        let (export, arguments) = (&self.component.check_access, (bindings::request(request),));
        let (access, used) = self
            .call_new(export, arguments, Limit::Result, account, &recorder)
            .await?;
        let verdict = verdict(access, &used.instance);
        if is_worth_keeping(&used.instance, sandbox)
            && let Ok(slots) = sandbox
                .warm_slots
                .clone()
                .try_acquire_many_owned(self.component.linked.slots)
        {
            self.warm.put(Warm {
                instance: used.instance,
                check_access: used.function,
                _slots: slots,
            });
        }
        Ok(verdict)
    }

    /// Calls `export` in a new instance. `size_limit` is the one that bounds its result.
    async fn call_new<P, T>(
        &self,
        export: &ComponentExportIndex,
        arguments: P,
        size_limit: Limit,
        account: &Arc<Account>,
        recorder: &Recorder,
    ) -> Result<(T, Used<'_, P, Returned<T>>), Failure>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        T: Lift + Send + Sync + 'static,
    {
        let export = Export {
            linked: &self.component.linked,
            index: export,
            size_limit,
        };
        let call = self.runner.call(export, arguments, account, recorder);
        let (returned, used): (Returned<T>, _) = call.await.map_err(|stopped| stopped.failure)?;
        let returned = returned.map_err(|error| bindings::failure(error).blamed(&used.instance))?;
        Ok((returned, used))
    }
}

impl Verdict {
    /// For an outcome that may be another for the next caller.
    pub const PERSONAL: Self = Self {
        allowed: true,
        asked_about_account: true,
        private_upstream: false,
        read_data: false,
    };

    pub fn and(self, other: Self) -> Self {
        Self {
            allowed: self.allowed && other.allowed,
            asked_about_account: self.asked_about_account || other.asked_about_account,
            private_upstream: self.private_upstream || other.private_upstream,
            read_data: self.read_data || other.read_data,
        }
    }
}

fn verdict(access: types::Access, instance: &Instance) -> Verdict {
    let inputs = instance.guest().recorder.inputs();
    Verdict {
        allowed: access == types::Access::Allowed,
        asked_about_account: inputs.asked_about_account(),
        private_upstream: inputs.private_upstream(),
        read_data: inputs.read_data(),
    }
}
