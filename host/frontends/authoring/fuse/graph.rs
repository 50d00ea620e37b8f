//! A component's core modules, and what each of their imports is wired to.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use wasmparser::{
    CanonicalFunction, Chunk, ComponentAlias, Data, Element, Export, ExternalKind, FuncType,
    FunctionBody, Global, Import, Instance, MemoryType, Parser, Payload, TableType, TypeRef,
};

#[derive(Default)]
pub struct Graph<'a> {
    modules: Vec<Module<'a>>,
    instances: Vec<Instance<'a>>,
    /// For each of the component's core functions and globals, the export that it is an alias of.
    functions: Vec<Option<(usize, &'a str)>>,
    globals: Vec<Option<(usize, &'a str)>>,
}

#[derive(Default)]
pub struct Module<'a> {
    pub types: Vec<FuncType>,
    pub function_imports: Vec<Import<'a>>,
    pub global_imports: Vec<Import<'a>>,
    pub function_types: Vec<u32>,
    pub bodies: Vec<FunctionBody<'a>>,
    pub globals: Vec<Global<'a>>,
    pub table_imports: Vec<Import<'a>>,
    pub tables: Vec<TableType>,
    pub memories: Vec<MemoryType>,
    pub elements: Vec<Element<'a>>,
    pub data: Vec<Data<'a>>,
    pub exports: HashMap<&'a str, u32>,
    /// It only connects the others, to each other and to the host, and none of its code is kept.
    is_glue: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    Global,
}

/// Where a function or a global comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin<'a> {
    /// An instance, and a position among its module's own definitions.
    Defined(usize, usize),
    /// A WIT interface, and a name in it.
    Host(&'a str, &'a str),
    /// The WASI adapter's `reset_adapter_state`, which only the snapshot called.
    Unused,
}

impl<'a> Graph<'a> {
    pub fn parse(component: &'a [u8]) -> Result<Self> {
        let mut graph = Self::default();
        let (mut parser, mut rest) = (Parser::new(0), component);
        while let Chunk::Parsed { consumed, payload } = parser.parse(rest, true)? {
            rest = &rest[consumed..];
            let length = |range: Range<u64>| (range.end - range.start) as usize;
            match payload {
                Payload::ModuleSection {
                    unchecked_range, ..
                } => {
                    let bytes;
                    (bytes, rest) = rest.split_at(length(unchecked_range));
                    graph.modules.push(Module::parse(bytes)?);
                }
                Payload::ComponentSection {
                    unchecked_range, ..
                } => rest = &rest[length(unchecked_range)..],
                Payload::End(_) => break,
                payload => graph.note(payload)?,
            }
        }
        Ok(graph)
    }

    /// The instances to merge, in the order in which they are made.
    pub fn members(&self) -> impl Iterator<Item = (usize, &Module<'a>)> {
        self.instantiated().filter(|(_, module)| !module.is_glue)
    }

    pub fn glue(&self) -> impl Iterator<Item = (usize, &Module<'a>)> {
        self.instantiated().filter(|(_, module)| module.is_glue)
    }

    /// Follows an index in an instance's module to its origin.
    pub fn origin(&self, instance: usize, kind: Kind, index: u32) -> Result<Origin<'a>> {
        let Instance::Instantiate { module_index, args } = &self.instances[instance] else {
            bail!("instance {instance} has no module");
        };
        let imports = self.modules[*module_index as usize].imports(kind);
        let Some(import) = imports.get(index as usize) else {
            return Ok(Origin::Defined(instance, index as usize - imports.len()));
        };
        match (import.module, import.name) {
            (interface, name) if interface.contains(':') => Ok(Origin::Host(interface, name)),
            ("wasi_snapshot_preview1", "reset_adapter_state") => Ok(Origin::Unused),
            (module, name) => {
                let argument = args.iter().find(|argument| argument.name == module);
                let argument = argument.with_context(|| format!("nothing supplies {module}"))?;
                self.exported(argument.index as usize, kind, name)
            }
        }
    }

    fn exported(&self, instance: usize, kind: Kind, name: &str) -> Result<Origin<'a>> {
        let unknown = || format!("`{name}` is not defined by one of the libraries");
        let Instance::FromExports(exports) = &self.instances[instance] else {
            let module = self.module(instance).filter(|module| !module.is_glue);
            let index = module.and_then(|module| module.exports.get(name));
            return self.origin(instance, kind, *index.with_context(unknown)?);
        };
        let aliases = match kind {
            Kind::Function => &self.functions,
            Kind::Global => &self.globals,
        };
        let export = exports.iter().find(|export| export.name == name);
        let alias = export.and_then(|export| aliases[export.index as usize]);
        let (instance, name) = alias.with_context(unknown)?;
        self.exported(instance, kind, name)
    }

    fn instantiated(&self) -> impl Iterator<Item = (usize, &Module<'a>)> {
        (0..self.instances.len()).filter_map(|instance| Some((instance, self.module(instance)?)))
    }

    fn module(&self, instance: usize) -> Option<&Module<'a>> {
        match self.instances[instance] {
            Instance::Instantiate { module_index, .. } => self.modules.get(module_index as usize),
            Instance::FromExports(_) => None,
        }
    }

    fn note(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::InstanceSection(section) => self.instances.extend(all(section)?),
            Payload::ComponentCanonicalSection(section) => {
                let is_core = |function: &_| !matches!(function, CanonicalFunction::Lift { .. });
                let added = all(section)?.into_iter().filter(is_core);
                self.functions.extend(added.map(|_| None));
            }
            Payload::ComponentAliasSection(section) => {
                for alias in all(section)? {
                    if let ComponentAlias::CoreInstanceExport {
                        kind,
                        instance_index,
                        name,
                    } = alias
                    {
                        let export = Some((instance_index as usize, name));
                        match kind {
                            ExternalKind::Func => self.functions.push(export),
                            ExternalKind::Global => self.globals.push(export),
                            _ => {}
                        }
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl<'a> Module<'a> {
    pub fn imports(&self, kind: Kind) -> &[Import<'a>] {
        match kind {
            Kind::Function => &self.function_imports,
            Kind::Global => &self.global_imports,
        }
    }

    fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut module = Self::default();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::TypeSection(types) => {
                    module.types = all(types.into_iter_err_on_gc_types())?
                }
                Payload::ImportSection(imports) => {
                    for import in all(imports.into_imports())? {
                        module.is_glue |= import.name == "$imports";
                        match import.ty {
                            TypeRef::Func(_) => module.function_imports.push(import),
                            TypeRef::Table(_) => module.table_imports.push(import),
                            TypeRef::Global(_) => module.global_imports.push(import),
                            _ => {}
                        }
                    }
                }
                Payload::FunctionSection(types) => module.function_types = all(types)?,
                Payload::TableSection(tables) => {
                    module
                        .tables
                        .extend(all(tables)?.iter().map(|table| table.ty));
                }
                Payload::MemorySection(memories) => module.memories = all(memories)?,
                Payload::GlobalSection(globals) => module.globals = all(globals)?,
                Payload::ExportSection(exports) => {
                    for Export { name, index, .. } in all(exports)? {
                        module.is_glue |= matches!(name, "$imports" | "cabi_import_realloc");
                        module.exports.insert(name, index);
                    }
                }
                Payload::ElementSection(elements) => module.elements = all(elements)?,
                Payload::DataSection(data) => module.data = all(data)?,
                Payload::CodeSectionEntry(body) => module.bodies.push(body),
                Payload::StartSection { .. } | Payload::TagSection(_) => {
                    bail!("a module has a start function or exception tags")
                }
                _ => {}
            }
        }
        Ok(module)
    }
}

fn all<T>(items: impl IntoIterator<Item = wasmparser::Result<T>>) -> wasmparser::Result<Vec<T>> {
    items.into_iter().collect()
}
