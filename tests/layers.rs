//! The shape of the host, as `ARCHITECTURE.md` draws it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// Lowest first.
const LAYERS: [&str; 5] = ["base", "model", "backends", "service", "frontends"];

/// Module paths, such as `["model", "config"]`.
type Segments = Vec<String>;

struct Source {
    module: Segments,
    /// Every path in the file, with `self` and `super` resolved to start at `crate`.
    paths: Vec<Segments>,
}

impl Source {
    fn parse(module: Segments, text: &str) -> Self {
        let paths = Vec::new();
        let mut source = Self { module, paths };
        source.visit_file(&syn::parse_file(text).unwrap());
        source
    }

    fn add(&mut self, path: Segments) {
        let is_relative = |segment: &&String| ["self", "super"].contains(&segment.as_str());
        let steps = path.iter().take_while(is_relative).count();
        if steps == 0 {
            return self.paths.push(path);
        }
        let ups = path.iter().filter(|segment| *segment == "super").count();
        let start = &self.module[..self.module.len() - ups];
        (self.paths).push([&["crate".into()], start, &path[steps..]].concat());
    }

    fn add_tree(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.add(with(&name.ident)),
            syn::UseTree::Rename(name) => self.add(with(&name.ident)),
            syn::UseTree::Glob(_) => self.add(prefix.into()),
            syn::UseTree::Group(group) => {
                (group.items.iter()).for_each(|tree| self.add_tree(prefix, tree));
            }
        }
    }
}

impl Visit<'_> for Source {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names = path.segments.iter().map(|it| it.ident.to_string());
        self.add(names.collect());
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn sources() -> Vec<Source> {
    fn collect(path: &Path, module: Segments, into: &mut Vec<Source>) {
        if path.is_dir() && path.join("mod.rs").exists() {
            for entry in fs::read_dir(path).unwrap() {
                let path = entry.unwrap().path();
                let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
                let mut module = module.clone();
                module.extend((name != "mod").then_some(name));
                collect(&path, module, into);
            }
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            into.push(Source::parse(module, &fs::read_to_string(path).unwrap()));
        }
    }
    let host = Path::new(env!("CARGO_MANIFEST_DIR")).join("host");
    let mut sources = Vec::new();
    for layer in LAYERS {
        collect(&host.join(layer), vec![layer.into()], &mut sources);
    }
    sources
}

/// What each module of a layer, such as `model::config`, imports of the others.
fn imports(sources: &[Source]) -> BTreeMap<String, BTreeSet<String>> {
    let name = |module: &[String]| module[..module.len().min(2)].join("::");
    let mut graph: BTreeMap<_, BTreeSet<_>> = (sources.iter())
        .map(|source| (name(&source.module), BTreeSet::new()))
        .collect();
    for source in sources {
        let from = name(&source.module);
        for path in source.paths.iter().filter(|path| path[0] == "crate") {
            // What is not a module is an item of the layer's own file.
            let to = Some(name(&path[1..])).filter(|to| graph.contains_key(to));
            let to = to.unwrap_or_else(|| path[1].clone());
            if to != from {
                graph.get_mut(&from).unwrap().insert(to);
            }
        }
    }
    // A layer's own file declares its modules.
    for module in graph.keys().cloned().collect::<Vec<_>>() {
        if let Some((layer, _)) = module.split_once("::") {
            graph.entry(layer.into()).or_default().insert(module);
        }
    }
    graph
}

/// The modules that are in a cycle, or import one.
fn cyclic(mut graph: BTreeMap<String, BTreeSet<String>>) -> Vec<String> {
    while let Some((leaf, _)) = graph.iter().find(|(_, imported)| imported.is_empty()) {
        let leaf = leaf.clone();
        graph.remove(&leaf);
        (graph.values_mut()).for_each(|imported| _ = imported.remove(&leaf));
    }
    graph.into_keys().collect()
}

#[test]
fn no_module_imports_a_higher_layer() {
    let level = |module: &str| LAYERS.iter().position(|it| module.starts_with(it)).unwrap();
    let graph = imports(&sources());
    assert!(graph["service::reads"].contains("model::cache"));
    for (from, imported) in &graph {
        for to in imported {
            assert!(level(to) <= level(from), "{from} imports {to}");
        }
    }
}

#[test]
fn no_modules_import_each_other() {
    let mut sources = sources();
    assert_eq!(cyclic(imports(&sources)), [""; 0]);

    let module = ["model", "routing", "uri"].map(String::from).into();
    sources.push(Source::parse(module, "use super::super::{config::Size};"));
    assert!(cyclic(imports(&sources)).contains(&"model::config".into()));
}

#[test]
fn each_platform_is_known_to_one_module() {
    let homes = [
        ("wasmtime", "backends::sandbox"),
        ("tantivy::Index", "backends::index"),
        ("rustix", "base::unix"),
        ("std::os", "base::unix"),
        ("tokio::signal::unix", "base::unix"),
    ];
    let sources = sources();
    for (library, home) in homes {
        let uses = |source: &&Source| {
            (source.paths.iter()).any(|path| path.join("::").starts_with(library))
        };
        let users = sources.iter().filter(uses).map(|it| it.module.join("::"));
        let (inside, outside): (Vec<_>, Vec<_>) = users.partition(|it| it.starts_with(home));
        assert!(!inside.is_empty(), "nothing uses {library}");
        assert_eq!(outside, [""; 0], "{library} belongs in {home}");
    }
}

#[test]
fn only_the_indexer_reads_without_an_access_check() {
    let issues_passes = |source: &Source| {
        (source.paths.iter()).any(|path| path.ends_with(&["IndexPass".into(), "issue".into()]))
    };
    let users = sources().into_iter().filter(issues_passes);
    let users: Vec<_> = users.map(|source| source.module.join("::")).collect();
    assert_eq!(users, ["service::search::reading"]);
}
