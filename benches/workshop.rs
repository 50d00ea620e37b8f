//! Programs in other languages. They are installed or built under `target/` when first needed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::bench::Bench;
use crate::project::{REPOSITORY, SCRATCH, prebuilt};
use crate::system;

const READY: &str = ".ready";

/// The language of a provider of `bench://` URIs.
#[derive(Clone, Copy)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
}

impl Language {
    pub fn component(self, bench: &Bench) -> Result<PathBuf> {
        let source = match self {
            Self::Rust => return Ok(prebuilt("bench-provider")),
            Self::Python => "providers/python",
            Self::JavaScript => "providers/js",
        };
        let folder = prepared(source, |folder| {
            let mut build = bench.unpinned(&bench.options.purvey);
            run_in(folder, build.args(["build", "--output", "provider.wasm"]))
        })?;
        Ok(folder.join("provider.wasm"))
    }
}

pub fn typescript_server(bench: &Bench) -> Result<Command> {
    node_script(bench, "rivals/typescript", "server.js")
}

pub fn dbhub(bench: &Bench) -> Result<Command> {
    node_script(bench, "rivals/dbhub", "node_modules/.bin/dbhub")
}

pub fn fastmcp_server(bench: &Bench) -> Result<Command> {
    python_script(bench, "rivals/fastmcp", "server.py")
}

pub fn markitdown(bench: &Bench) -> Result<Command> {
    python_script(bench, "rivals/markitdown", "convert.py")
}

fn node_script(bench: &Bench, source: &str, script: &str) -> Result<Command> {
    let folder = prepared(source, |folder| {
        let install = ["install", "--ignore-scripts", "--no-audit"];
        run_in(folder, bench.unpinned("npm").args(install))
    })?;
    let mut node = bench.pinned("node");
    node.arg(folder.join(script));
    Ok(node)
}

fn python_script(bench: &Bench, source: &str, script: &str) -> Result<Command> {
    let python = "venv/bin/python";
    let folder = prepared(source, |folder| {
        run_in(
            folder,
            bench.unpinned("python3").args(["-m", "venv", "venv"]),
        )?;
        let install = [
            "-m",
            "pip",
            "install",
            "--no-compile",
            "-r",
            "requirements.txt",
        ];
        run_in(folder, bench.unpinned(python).args(install))
    })?;
    let mut python = bench.pinned(folder.join(python));
    python.arg(folder.join(script));
    Ok(python)
}

/// A copy of a folder of `benches/`, on which `prepare` has run since its files last changed.
fn prepared(source: &str, prepare: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = Path::new(SCRATCH).join(source);
    fs::create_dir_all(&folder)?;
    for entry in fs::read_dir(Path::new(REPOSITORY).join("benches").join(source))? {
        let entry = entry?;
        let (contents, copy) = (fs::read(entry.path())?, folder.join(entry.file_name()));
        if !fs::read(&copy).is_ok_and(|copied| copied == contents) {
            fs::remove_file(folder.join(READY)).ok();
            fs::write(copy, contents)?;
        }
    }
    if !folder.join(READY).exists() {
        eprintln!(
            "preparing {}; remove it to prepare it anew",
            folder.display()
        );
        prepare(&folder)?;
        fs::write(folder.join(READY), "")?;
    }
    Ok(folder)
}

fn run_in(folder: &Path, command: &mut Command) -> Result<()> {
    system::run(command.current_dir(folder)).map(drop)
}
