//! Python: snapshotted inside CPython by componentize-py.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::frontends::authoring::fuse::fuse;
use crate::frontends::authoring::tools::{PYTHON, Tools};
use crate::frontends::authoring::world::{self, World};
use crate::frontends::authoring::{Project, kit};

const COMPONENTIZE_VERSION: &str = "0.26.0";
/// The Python inside that version's components.
const GUEST_VERSION: &str = "3.15";

pub fn build(project: &Project, tools: &Tools) -> Result<Vec<u8>> {
    PYTHON.require("a recent Python", &["-c", "from typing import Self"])?;
    let tool = tools.pip(
        &format!("componentize-py-{COMPONENTIZE_VERSION}"),
        &[format!("componentize-py=={COMPONENTIZE_VERSION}")],
    )?;
    let scratch = project.scratch();
    let mut import_path = vec![project.root.clone(), project.sdk()];
    import_path.extend(requirements(project, tools)?);

    // Stand-ins for the host's interfaces, which also give editors their types.
    let stubs = project.root.join(kit::FOLDER).join("bindings");
    if !stubs.exists() {
        let mut generate = componentize_py(&tool, &World::FULL.write(&scratch)?);
        PYTHON.run("generating bindings", generate.arg("bindings").arg(&stubs))?;
    }

    let report = scratch.join("uses.json");
    let mut probe = python(env::join_paths(import_path.iter().chain([&stubs]))?);
    probe.args(["-m", "purvey._probe"]).arg(&report);
    PYTHON.run("loading the provider", probe.current_dir(&project.root))?;

    let component = scratch.join("component.wasm");
    let mut componentize = componentize_py(&tool, &World::read(&report)?.write(&scratch)?);
    componentize.args(["componentize", "purvey._component"]);
    for folder in &import_path {
        componentize.arg("--python-path").arg(folder);
    }
    PYTHON.run("componentizing", componentize.arg("-o").arg(&component))?;
    fuse(&fs::read(component)?).context("cannot merge the component's modules")
}

/// Installs the project's `requirements.txt`. Only pure Python can run in a component.
fn requirements(project: &Project, tools: &Tools) -> Result<Option<PathBuf>> {
    let file = project.root.join("requirements.txt");
    if !file.exists() {
        return Ok(None);
    }
    let digest = hex::encode(&Sha256::digest(fs::read(&file)?)[..8]);
    let options = ["--platform=any", "--python-version", GUEST_VERSION, "-r"].map(OsStr::new);
    let arguments = [&options[..], &[file.as_os_str()]].concat();
    tools
        .pip(&format!("requirements-{digest}"), &arguments)
        .map(Some)
}

fn componentize_py(tool: &Path, wit: &Path) -> Command {
    let mut command = python(tool);
    command
        .arg(tool.join("bin/componentize-py"))
        .args(["--quiet", "--world", world::NAME, "--wit-path"])
        .arg(wit)
        .env_remove("VIRTUAL_ENV");
    command
}

/// Sees only `import_path`, so that a package that happens to be installed here is not relied on.
fn python(import_path: impl AsRef<OsStr>) -> Command {
    let mut command = PYTHON.command();
    command.args(["-B", "-S"]).env("PYTHONPATH", import_path);
    command
}
