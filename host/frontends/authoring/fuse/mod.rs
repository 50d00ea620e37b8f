//! Makes one core module of the dynamically linked ones in a Python component.
//!
//! Linking them is most of what a new instance costs: 1,500 imports are resolved, and 5,700 table
//! entries filled, before every call. In one module there is nothing to resolve, the table is filled
//! as it is used, and addresses are constants. This is sound only after the snapshot, which has
//! already run every relocation.

mod graph;
mod merge;

use anyhow::{Context, Result, bail};
use wit_component::{ComponentEncoder, DecodedWasm, StringEncoding};
use wit_parser::WorldKey;

pub fn fuse(component: &[u8]) -> Result<Vec<u8>> {
    let DecodedWasm::Component(mut resolve, world) = wit_component::decode(component)? else {
        bail!("it is a WIT package, not a component");
    };
    // The snapshot's initialiser is the one export that belongs to no package.
    let exports = &mut resolve.worlds[world].exports;
    exports.retain(|key, _| matches!(key, WorldKey::Interface(_)));

    let mut module = merge::merge(&graph::Graph::parse(component)?)?;
    wit_component::embed_component_metadata(
        &mut module,
        &resolve,
        world,
        StringEncoding::UTF8,
        false,
    )?;
    let fused = ComponentEncoder::default().module(&module)?.encode();
    fused.context("cannot wrap the merged module")
}
