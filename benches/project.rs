//! A temporary folder with a `plugins.toml`, and Purvey run on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use crate::bench::Bench;
use crate::load::StdioServer;
use crate::system::{self, HttpServer};

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
pub const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
/// Purvey stores no result that was made from files younger than two seconds.
const SETTLING: Duration = Duration::from_millis(2100);

pub struct Project<'a> {
    bench: &'a Bench,
    folder: TempDir,
}

impl<'a> Project<'a> {
    pub fn new(bench: &'a Bench, config: &str) -> Result<Self> {
        fs::create_dir_all(SCRATCH)?;
        let folder = TempDir::with_prefix_in("project-", SCRATCH)?;
        let project = Self { bench, folder };
        project.configure(config)?;
        Ok(project)
    }

    /// Replaces `plugins.toml` in one step, as an editor does.
    pub fn configure(&self, config: &str) -> Result<()> {
        let draft = self.write("plugins.toml.new", config)?;
        Ok(fs::rename(draft, self.path("plugins.toml"))?)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, contents)?;
        Ok(path)
    }

    /// Waits until results made from the files written so far can be cached.
    pub async fn settle(&self) {
        tokio::time::sleep(SETTLING).await;
    }

    /// Loads every plugin once, so that later starts find them compiled.
    pub fn compile(&self) -> Result<()> {
        system::run(&mut self.unpinned(&["check"])).map(drop)
    }

    /// On the load's processor too, for work that is compared with a rival's on both.
    pub fn unpinned(&self, arguments: &[&str]) -> Command {
        let mut purvey = self.bench.unpinned(&self.bench.options.purvey);
        purvey.current_dir(&self.folder).args(arguments);
        purvey
    }

    pub fn purvey(&self, arguments: &[&str]) -> Command {
        let mut purvey = self.bench.pinned(&self.bench.options.purvey);
        purvey.current_dir(&self.folder).args(arguments);
        purvey
    }

    pub async fn serve_http(&self) -> Result<HttpServer> {
        HttpServer::start(self.serve().arg("--http")).await
    }

    pub fn serve_stdio(&self) -> Result<StdioServer> {
        StdioServer::start(&mut self.serve())
    }

    fn serve(&self) -> Command {
        let mut serve = self.purvey(&["serve"]);
        serve.args(&self.bench.options.serve_arguments);
        serve
    }
}

/// The entry of an enabled plugin. More keys may follow it.
pub fn plugin(id: &str, component: impl AsRef<Path>) -> String {
    let component = quoted(component);
    format!("\n[plugins.{id}]\nenabled = true\ncomponent = {component}\n")
}

/// `builtin:files`, serving `folder` as `file:///files/`.
pub fn files_plugin(folder: impl AsRef<Path>) -> String {
    let grant = format!("allow.dirs = {{ '/files' = {} }}\n", quoted(folder));
    plugin("files", "builtin:files") + &grant
}

pub fn documents_plugin() -> String {
    plugin("documents", "builtin:documents")
}

pub fn prebuilt(name: &str) -> PathBuf {
    Path::new(REPOSITORY).join(format!("prebuilt/{name}.wasm"))
}

fn quoted(path: impl AsRef<Path>) -> toml::Value {
    path.as_ref().display().to_string().into()
}
