//! Writes a provider's WIT world, so that its author never has to.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use wit_parser::{Resolve, WorldId};

use super::kit::{self, Files};

pub const CONTRACT: &str = include_str!("../../../wit/provider.wit");
pub const NAME: &str = "guest";

/// The optional parts of the contract that a provider uses.
///
/// Its world must hold no others: importing `sql` demands a database, and exporting `completion`
/// stops the host completing from the catalog.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct World {
    pub sql: bool,
    pub http: bool,
    pub tools: bool,
    /// Only where the language's own library cannot open files.
    pub files: bool,
    pub completion: bool,
    pub ranges: bool,
}

impl World {
    /// All that the SDKs with a file API of their own can use.
    pub const FULL: Self = Self {
        sql: true,
        http: true,
        tools: true,
        files: false,
        completion: true,
        ranges: true,
    };

    /// Reads what an SDK's probe reported.
    pub fn read(report: &Path) -> Result<Self> {
        let json = fs::read(report).with_context(|| format!("cannot read {}", report.display()))?;
        Ok(serde_json::from_slice(&json)?)
    }

    /// Writes the world with its dependencies beneath `scratch`, and returns their folder.
    pub fn write(self, scratch: &Path) -> Result<PathBuf> {
        let mut files: Files = kit::embedded(&kit::SDKS, "wit");
        files.insert("deps/provider.wit".into(), CONTRACT.into());
        files.insert("world.wit".into(), self.source().into());
        let folder = scratch.join("wit");
        kit::write(&folder, &files)?;
        Ok(folder)
    }

    pub fn resolve(self) -> Result<(Resolve, WorldId)> {
        let scratch = tempfile::tempdir()?;
        let mut resolve = Resolve::new();
        let (package, _) = resolve.push_dir(self.write(scratch.path())?)?;
        let world = resolve.select_world(&[package], Some(NAME))?;
        Ok((resolve, world))
    }

    fn source(self) -> String {
        let items: String = [
            (true, "include purvey:provider/provider@0.1.0"),
            (self.sql, "import purvey:provider/sql@0.1.0"),
            (self.tools, "import purvey:provider/tools@0.1.0"),
            (self.http, "import wasi:http/outgoing-handler@0.2.0"),
            (self.files, "import wasi:filesystem/preopens@0.2.0"),
            (self.completion, "export purvey:provider/completion@0.1.0"),
            (self.ranges, "export purvey:provider/ranges@0.1.0"),
        ]
        .iter()
        .filter(|(is_used, _)| *is_used)
        .map(|(_, item)| format!("    {item};\n"))
        .collect();
        format!("package purvey:sdk;\n\nworld {NAME} {{\n{items}}}\n")
    }
}
