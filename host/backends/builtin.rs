//! The plugins that ship inside the binary. They are ordinary components, built from
//! `builtins/`, with no privilege that another lacks.

use anyhow::Context;

pub struct Builtin {
    pub name: &'static str,
    pub bytes: &'static [u8],
    /// Its SHA-256, in hex.
    pub digest: &'static str,
}

macro_rules! builtin {
    ($name:literal) => {
        Builtin {
            name: $name,
            bytes: include_bytes!(concat!("../../prebuilt/", $name, ".wasm")),
            digest: env!(concat!("SHA256_", $name)),
        }
    };
}

pub static DOCUMENTS: Builtin = builtin!("documents");
pub static ENTITIES: Builtin = builtin!("entities");
static ALL: [&Builtin; 4] = [&DOCUMENTS, &ENTITIES, &builtin!("files"), &builtin!("http")];

pub fn component(name: &str) -> anyhow::Result<&'static Builtin> {
    let found = ALL.into_iter().find(|builtin| builtin.name == name);
    found.with_context(|| {
        let names = ALL.map(|builtin| format!("builtin:{}", builtin.name));
        format!(
            "there is no builtin:{name}; set `component` to one of {}",
            names.join(", ")
        )
    })
}
