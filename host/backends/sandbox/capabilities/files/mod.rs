//! Granted folders. The host sees each path that a guest touches, and keeps some from it.

mod descriptors;
mod off_limits;
mod stream;
mod wasi;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{bail, ensure};
use wasmtime::component::Linker;
use wasmtime::error::Context;
use wasmtime_wasi::FsPerms;

use self::descriptors::Descriptors;
pub use self::off_limits::OffLimits;
use super::{Builder, Capability, Guest, Setup, Want};
use crate::model::config::{Config, PluginConfig};
use crate::model::inputs::{Files, Recorder};

pub struct Folders {
    /// The provider's path, and the host's.
    roots: Vec<(String, PathBuf)>,
    off_limits: Arc<OffLimits>,
}

impl Capability for Folders {
    type State = Descriptors;
    const WANT: Option<Want> = Some(Want {
        import: "wasi:filesystem/preopens",
        grant: "allow.dirs",
        example: r#"allow.dirs = { "/data" = "./data" }"#,
        required: false,
    });

    fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
        wasi::link(linker)
    }

    fn validate(plugin: &Setup<'_>) -> anyhow::Result<Self> {
        let off_limits = Arc::new(OffLimits::of(plugin.entry, plugin.config));
        let mut roots = Vec::new();
        for (guest_path, host_path) in &plugin.entry.allow.dirs {
            let host_path = plugin.config.resolve(host_path);
            let shown = host_path.display();
            ensure!(
                host_path.is_dir(),
                "`allow.dirs` grants {shown}, which is not a folder; create it or correct the path"
            );
            if let Some(covering) = off_limits.covering(&host_path) {
                bail!(
                    "`allow.dirs` grants {shown}, and {} is off limits to providers; grant another folder",
                    covering.display()
                );
            }
            roots.push((guest_path.clone(), Files::root(&host_path)));
        }
        Ok(Self { roots, off_limits })
    }

    fn build(&self, instance: &mut Builder<'_>) -> wasmtime::Result<Descriptors> {
        // Local files answer faster than a hop to another thread would take.
        instance.wasi.allow_blocking_current_thread(true);
        for (guest_path, host_path) in &self.roots {
            (instance.wasi)
                .preopened_dir(host_path, guest_path, FsPerms::ReadOnly)
                .with_context(|| {
                    format!("cannot open the granted folder {}", host_path.display())
                })?;
        }
        let share = instance.sandbox.open_files.share();
        Ok(Descriptors::new(share, self.off_limits.clone()))
    }

    fn is_current(&self, entry: &PluginConfig, config: &Config) -> bool {
        *self.off_limits == OffLimits::of(entry, config)
    }

    async fn outages(&self, _: &Recorder) -> Vec<String> {
        let gone = self.roots.iter().filter(|(_, path)| !path.is_dir());
        gone.map(|(_, path)| {
            let path = path.display();
            format!("the granted folder {path} is gone; restore it, or correct `allow.dirs`")
        })
        .collect()
    }
}
