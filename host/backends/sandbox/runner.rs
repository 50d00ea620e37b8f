//! One call in a new instance, within the plugin's limits.

use std::sync::Arc;

use wasmtime::component::{ComponentExportIndex, ComponentNamedList, Lift, Lower, TypedFunc};
use wasmtime::{Trap, WasmBacktrace};

use super::admission::{Admission, Admitted};
use super::component::Linked;
use super::guest::Context;
use super::instance::Instance;
use super::limits::Limit;
use crate::base::account::Account;
use crate::base::scheduling::within;
use crate::model::inputs::Recorder;

pub struct Runner {
    pub context: Arc<Context>,
    admission: Admission,
}

/// The function to call, and the limit that bounds its result.
#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub linked: &'a Linked,
    pub index: &'a ComponentExportIndex,
    pub size_limit: Limit,
}

/// A new instance after its first call.
pub struct Used<'a, P, R> {
    pub instance: Instance,
    pub function: TypedFunc<P, (R,)>,
    _admitted: Admitted<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The only message that a client may see.
    #[error("{0}")]
    InvalidRequest(String),
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    TimedOut(String),
    /// It failed because a granted folder or database is out of reach.
    #[error("{0}")]
    Unavailable(String),
    #[error("busy: {0}")]
    Busy(String),
}

/// Why a call did not return.
pub struct Stopped {
    pub failure: Failure,
    pub hit_a_limit: bool,
}

impl Runner {
    pub fn new(context: Context) -> Self {
        Self {
            admission: Admission::new(context.limits.concurrency),
            context: Arc::new(context),
        }
    }

    pub async fn call<P, R>(
        &self,
        export: Export<'_>,
        arguments: P,
        account: &Arc<Account>,
        recorder: &Recorder,
    ) -> Result<(R, Used<'_, P, R>), Stopped>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let Context {
            sandbox, limits, ..
        } = &*self.context;
        let admission = (self.admission).admit(sandbox, export.linked.slots, limits.timeout().0);
        let admitted = admission.await.map_err(|limit| self.limit_hit(limit))?;
        let instance = Instance::new(&self.context, account, recorder.clone());
        let mut instance = instance.map_err(|error| Stopped {
            failure: Failure::Unavailable(format!("{error:#}")),
            hit_a_limit: false,
        })?;
        let max_size = match export.size_limit {
            Limit::Catalog => limits.catalog,
            _ => limits.result,
        };
        let call = async {
            let function = instance.function(export.linked, export.index).await?;
            let returned = instance.call(function, arguments, max_size).await?;
            wasmtime::Result::Ok((function, returned))
        };
        let (function, (returned,)) = (within(limits.timeout().0, call).await)
            .unwrap_or_else(|| Err(Limit::Timeout.into()))
            .map_err(|error| self.stopped(&error, export.size_limit, &instance))?;
        let used = Used {
            instance,
            function,
            _admitted: admitted,
        };
        Ok((returned, used))
    }

    pub fn limit_hit(&self, limit: Limit) -> Stopped {
        Stopped {
            failure: limit.failure(&self.context.id, &self.context.limits),
            hit_a_limit: true,
        }
    }

    /// Says why a guest stopped. An exception is a bare trap, explained only by its output.
    fn stopped(&self, error: &wasmtime::Error, size_limit: Limit, instance: &Instance) -> Stopped {
        let trapped = || {
            let cause = match error.is::<Trap>() || error.is::<WasmBacktrace>() {
                true => error.root_cause().to_string(),
                false => format!("{error:#}"),
            };
            Failure::Failed(match instance.guest().output().last_lines() {
                lines if lines.is_empty() => format!("it stopped: {cause}"),
                lines => format!("it stopped: {cause}; its last output was:\n{lines}"),
            })
        };
        let limit = Limit::behind(error, size_limit);
        let failure = limit.map_or_else(trapped, |limit| self.limit_hit(limit).failure);
        Stopped {
            failure: failure.blamed(instance),
            hit_a_limit: limit.is_some(),
        }
    }
}

impl Failure {
    /// A provider that fails after a source did is not at fault.
    pub(super) fn blamed(self, instance: &Instance) -> Self {
        match self {
            Self::Failed(cause) | Self::TimedOut(cause)
                if instance.guest().recorder.inputs().met_outage =>
            {
                Self::Unavailable(cause)
            }
            other => other,
        }
    }
}
