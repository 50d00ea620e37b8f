//! All that a guest can reach. To add a capability, write its module and register it below.

use std::sync::Arc;

use wasmtime::Engine;
use wasmtime::component::Linker;
use wasmtime_wasi::WasiCtxBuilder;

pub use self::files::OffLimits;
use super::guest::Guest;
use super::{Interface, PluginLog, Sandbox};
use crate::model::config::{Config, PluginConfig};
use crate::model::inputs::Recorder;

mod account;
mod clock;
mod configuration;
mod environment;
mod files;
mod http;
mod output;
mod sql;
mod tools;

/// One thing that a guest can reach, as one plugin is granted it. Whatever it lets a guest
/// learn, it must report to the [`Recorder`].
trait Capability: Sized {
    /// What each instance holds of it.
    type State;
    /// The grant that an import of it could use.
    const WANT: Option<Want> = None;

    /// Once for the engine. WASI's own interfaces are linked already.
    fn link(_: &mut Linker<Guest>) -> wasmtime::Result<()> {
        Ok(())
    }

    /// Once for each version of a plugin. An error names the remedy.
    fn validate(plugin: &Setup<'_>) -> anyhow::Result<Self>;

    /// Once for each instance.
    fn build(&self, instance: &mut Builder<'_>) -> wasmtime::Result<Self::State>;

    /// False if a change elsewhere in `config` alters what the plugin may reach.
    fn is_current(&self, _: &PluginConfig, _config: &Config) -> bool {
        true
    }

    /// Tries what is granted, and says what cannot be used now.
    async fn outages(&self, _: &Recorder) -> Vec<String> {
        Vec::new()
    }
}

/// A plugin that is being loaded.
pub struct Setup<'a> {
    pub id: &'a str,
    pub entry: &'a PluginConfig,
    pub config: &'a Config,
    pub interface: &'a Interface,
    pub sandbox: &'a Sandbox,
    pub log: &'a Arc<PluginLog>,
}

/// An instance that is being made.
pub struct Builder<'a> {
    pub wasi: &'a mut WasiCtxBuilder,
    pub recorder: &'a Recorder,
    pub sandbox: &'a Sandbox,
}

/// A grant that an import could use.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Want {
    pub import: &'static str,
    pub grant: &'static str,
    pub example: &'static str,
    /// The plugin does not load without it.
    pub required: bool,
}

macro_rules! register {
    ($($name:ident: $capability:ty,)*) => {
        /// Each capability as one plugin is granted it.
        pub struct Capabilities {
            $($name: $capability,)*
        }

        /// What one instance holds of each.
        #[allow(dead_code, reason = "some hold nothing")]
        pub struct States {
            $($name: <$capability as Capability>::State,)*
        }

        impl Capabilities {
            pub const WANTS: &[Option<Want>] = &[$(<$capability>::WANT),*];

            /// Sockets are linked, since some runtimes always import them, but refuse every address.
            pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<Guest>> {
                let mut linker = Linker::new(engine);
                wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
                $(<$capability>::link(&mut linker)?;)*
                Ok(linker)
            }

            pub fn validate(plugin: &Setup<'_>) -> anyhow::Result<Self> {
                Ok(Self { $($name: <$capability>::validate(plugin)?,)* })
            }

            pub fn build(&self, instance: &mut Builder<'_>) -> wasmtime::Result<States> {
                Ok(States { $($name: self.$name.build(instance)?,)* })
            }

            pub fn are_current(&self, entry: &PluginConfig, config: &Config) -> bool {
                $(self.$name.is_current(entry, config))&&*
            }

            pub async fn outages(&self, recorder: &Recorder) -> Vec<String> {
                [$(self.$name.outages(recorder).await),*].concat()
            }
        }
    };
}

register! {
    account: account::Questions,
    clock: clock::WallClock,
    configuration: configuration::Configuration,
    sql: sql::Sql,
    files: files::Folders,
    http: http::Web,
    environment: environment::Environment,
    output: output::Logging,
    tools: tools::Tools,
}
