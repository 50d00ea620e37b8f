//! JavaScript and TypeScript: bundled, then snapshotted inside SpiderMonkey by ComponentizeJS.

use std::fs;

use anyhow::Result;

use crate::frontends::authoring::Project;
use crate::frontends::authoring::tools::{NODE, Tools};
use crate::frontends::authoring::world::{self, World};

/// Names the installed folder, so it changes with any of the versions.
const TOOLS_KEY: &str = "componentize-js-0.23.0-2";
const PACKAGES: [&str; 4] = [
    "@bytecodealliance/componentize-js@0.23.0",
    "@bytecodealliance/jco@1.43.0",
    "@bytecodealliance/preview2-shim@0.32.0",
    "rolldown@1.6.0",
];

pub fn build(project: &Project, tools: &Tools) -> Result<Vec<u8>> {
    let is_recent = "process.exit(parseInt(process.versions.node) >= 26 ? 0 : 1)";
    NODE.require("a recent Node.js", &["-e", is_recent])?;
    let tools = tools.npm(TOOLS_KEY, &PACKAGES)?;
    let scratch = project.scratch();

    let mut bundle = NODE.command();
    bundle.arg(project.sdk().join("build/bundle.js")).args([
        &tools,
        &project.root.join(project.entry),
        &scratch,
    ]);
    NODE.run("loading the provider", bundle.current_dir(&project.root))?;

    let wit = World::read(&scratch.join("uses.json"))?.write(&scratch)?;
    let mut componentize = NODE.command();
    componentize
        .arg(project.sdk().join("build/componentize.js"))
        .args([&tools, &wit])
        .arg(world::NAME);
    NODE.run("componentizing", componentize.current_dir(&scratch))?;
    Ok(fs::read(scratch.join("component.wasm"))?)
}
