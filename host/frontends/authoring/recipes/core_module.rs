//! What C and Go share: their compilers know neither WIT nor components.

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_bindgen_core::WorldGenerator;
use wit_component::{ComponentEncoder, StringEncoding};

use crate::frontends::authoring::kit::Files;
use crate::frontends::authoring::world::World;

// The bindings always export `completion` and `ranges`. Each SDK also exports one of these markers
// if the provider implements that interface.
const COMPLETION_MARKER: &str = "purvey-completes";
const RANGES_MARKER: &str = "purvey-reads-ranges";

/// Bindings for the whole contract. The linker drops the imports that a provider never calls.
pub fn bindings(mut generator: Box<dyn WorldGenerator>) -> Result<Files> {
    let (mut resolve, world) = World::FULL.resolve()?;
    let mut files = wit_bindgen_core::Files::default();
    generator.generate(&mut resolve, world, &mut files)?;
    Ok(files
        .iter()
        .map(|(path, contents)| (path.into(), contents.into()))
        .collect())
}

/// Wraps a WASI preview 1 reactor as a component that imports only what the module does.
pub fn into_component(mut module: Vec<u8>) -> Result<Vec<u8>> {
    let (resolve, world) = World {
        completion: exports(&module, COMPLETION_MARKER)?,
        ranges: exports(&module, RANGES_MARKER)?,
        ..World::FULL
    }
    .resolve()?;
    wit_component::embed_component_metadata(
        &mut module,
        &resolve,
        world,
        StringEncoding::UTF8,
        false,
    )?;
    ComponentEncoder::default()
        .validate(true)
        .module(&module)?
        .adapter(
            WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME,
            WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
        )?
        .encode()
        .context("cannot make a component of the compiled module")
}

fn exports(module: &[u8], name: &str) -> Result<bool> {
    for payload in Parser::new(0).parse_all(module) {
        if let Payload::ExportSection(exports) = payload? {
            return Ok(exports
                .into_iter()
                .flatten()
                .any(|export| export.name == name));
        }
    }
    Ok(false)
}
