//! What a component imports and exports, read without compiling it.

use anyhow::{Context, bail};
use wasmparser::{Parser, Payload};

pub const RESOURCES: &str = "purvey:provider/resources@0.1.0";
pub const COMPLETION: &str = "purvey:provider/completion@0.1.0";
pub const RANGES: &str = "purvey:provider/ranges@0.1.0";
pub const SECTIONS: &str = "purvey:provider/sections@0.1.0";
pub const CONVERSION: &str = "purvey:converter/conversion@0.1.0";
const MEDIA_TYPES_SECTION: &str = "purvey:media-types";
const CONTRACT_VERSION: &str = "0.1";
const WASI_VERSION: &str = "0.2";

/// Interface names, such as `wasi:http/types@0.2.6`.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    /// What a converter says that it takes, if it says so in a custom section.
    pub media_types: Vec<String>,
}

impl Interface {
    pub fn read(bytes: &[u8]) -> anyhow::Result<Self> {
        if Parser::is_core_wasm(bytes) {
            bail!(
                "it is a core WebAssembly module, not a component; build it for wasm32-wasip2 \
                 or with `purvey build`"
            );
        }
        if !Parser::is_component(bytes) {
            bail!("it is not a WebAssembly component; name the .wasm file that the build wrote");
        }
        Self::parse(bytes).context("the component is cut short or damaged; copy or build it again")
    }

    /// Whether the interface named `name`, in any version, is imported.
    pub fn imports(&self, name: &str) -> bool {
        self.imports
            .iter()
            .any(|import| split_version(import).0 == name)
    }

    pub fn is_converter(&self) -> bool {
        let exports = |name| self.exports.iter().any(|export| export == name);
        exports(CONVERSION) && !exports(RESOURCES)
    }

    /// Refuses a component that was built for another contract or another WASI.
    pub fn check_versions(&self) -> anyhow::Result<()> {
        for full_name in self.exports.iter().chain(&self.imports) {
            let (name, version) = split_version(full_name);
            let is_of = |series: &str| {
                version
                    .strip_prefix(series)
                    .is_some_and(|rest| rest.starts_with('.'))
            };
            if name.starts_with("purvey:") && !is_of(CONTRACT_VERSION) {
                bail!(
                    "it was built for {full_name}, and this Purvey has version \
                     {CONTRACT_VERSION} of the contract; build it against this release's wit/, \
                     or upgrade Purvey"
                );
            }
            if name.starts_with("wasi:") && !is_of(WASI_VERSION) {
                bail!(
                    "it uses {full_name}, and Purvey provides WASI {WASI_VERSION}; build it \
                     for WASI {WASI_VERSION} (the wasm32-wasip2 target)"
                );
            }
        }
        Ok(())
    }

    fn parse(bytes: &[u8]) -> wasmparser::Result<Self> {
        let mut interface = Self::default();
        let mut depth = 0;
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    for import in imports {
                        interface.imports.push(import?.name.name.to_owned());
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        interface.exports.push(export?.name.name.to_owned());
                    }
                }
                Payload::CustomSection(section) if section.name() == MEDIA_TYPES_SECTION => {
                    let lines = String::from_utf8_lossy(section.data());
                    (interface.media_types).extend(lines.split_whitespace().map(str::to_owned));
                }
                _ => {}
            }
        }
        Ok(interface)
    }
}

fn split_version(name: &str) -> (&str, &str) {
    name.split_once('@').unwrap_or((name, ""))
}
