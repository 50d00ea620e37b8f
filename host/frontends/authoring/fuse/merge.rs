//! Writes a graph's members as one module. They share one memory and one table, so only types,
//! functions and globals are renumbered.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;

use anyhow::{Context, Result, bail, ensure};
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ElementSection, Elements, EntityType, ExportKind,
    ExportSection, Function, FunctionSection, GlobalSection, ImportSection, Instruction,
    MemorySection, TableSection, TypeSection,
};
use wasmparser::{ElementItems, ElementKind, Operator, TypeRef};

use super::graph::{Graph, Kind, Module, Origin};
use crate::backends::sandbox::RESOURCES;

const SHARED_TABLE: &str = "__indirect_function_table";

pub fn merge(graph: &Graph) -> Result<Vec<u8>> {
    let mut merged = Merged::default();
    let types = merged.add_types_and_imports(graph)?;
    let functions = merged.number_functions(graph);
    let globals = merged.add_globals(graph)?;
    for ((instance, module), first_type) in graph.members().zip(types) {
        let origins = |kind, defined: usize| {
            let count = module.imports(kind).len() + defined;
            (0..count as u32).map(move |index| graph.origin(instance, kind, index))
        };
        let mut renumbering = Renumbering {
            first_type,
            functions: origins(Kind::Function, module.bodies.len())
                .map(|origin| Ok(functions[&origin?]))
                .collect::<Result<_>>()?,
            globals: origins(Kind::Global, module.globals.len())
                .map(|origin| Ok(globals[&origin?]))
                .collect::<Result<_>>()?,
        };
        merged.add(module, &mut renumbering)?;
    }
    for (instance, module) in graph.glue() {
        merged.add_table_entries(module, |index| {
            Ok(functions[&graph.origin(instance, Kind::Function, index)?])
        })?;
    }
    merged.finish()
}

#[derive(Default)]
struct Merged<'a> {
    /// In the order of `imports`.
    imported: Vec<Origin<'a>>,
    types: TypeSection,
    imports: ImportSection,
    functions: FunctionSection,
    tables: TableSection,
    memories: MemorySection,
    globals: GlobalSection,
    exports: ExportSection,
    elements: ElementSection,
    code: CodeSection,
    data: DataSection,
}

#[derive(Clone, Copy)]
enum Global {
    Constant(i32),
    Variable(u32),
}

/// From one member's indices to the merged module's.
struct Renumbering {
    first_type: u32,
    functions: Vec<u32>,
    globals: Vec<Global>,
}

impl<'a> Merged<'a> {
    /// Returns where each member's types start.
    fn add_types_and_imports(&mut self, graph: &Graph<'a>) -> Result<Vec<u32>> {
        let mut first_types = Vec::new();
        for (instance, module) in graph.members() {
            let first_type = self.types.len();
            first_types.push(first_type);
            for signature in &module.types {
                let signature = RoundtripReencoder.func_type(signature.clone())?;
                self.types.ty().func_type(&signature);
            }
            for (index, import) in (0..).zip(&module.function_imports) {
                let origin = graph.origin(instance, Kind::Function, index)?;
                if let (Origin::Host(interface, name), TypeRef::Func(ty)) = (origin, import.ty)
                    && !self.imported.contains(&origin)
                {
                    self.imported.push(origin);
                    (self.imports).import(interface, name, EntityType::Function(first_type + ty));
                }
            }
        }
        Ok(first_types)
    }

    /// The imports come first, then each member's own, then the one that [`Self::finish`] adds.
    fn number_functions(&self, graph: &Graph<'a>) -> HashMap<Origin<'a>, u32> {
        let defined = graph.members().flat_map(|(instance, module)| {
            (0..module.bodies.len()).map(move |index| Origin::Defined(instance, index))
        });
        let all = self.imported.iter().copied().chain(defined);
        all.chain([Origin::Unused]).zip(0..).collect()
    }

    /// An address in the global offset table is mutable only so that it can be relocated.
    fn add_globals(&mut self, graph: &Graph<'a>) -> Result<HashMap<Origin<'a>, Global>> {
        let mut addresses = HashSet::new();
        for (instance, module) in graph.members() {
            for (index, import) in (0..).zip(&module.global_imports) {
                if import.module.starts_with("GOT.") {
                    addresses.insert(graph.origin(instance, Kind::Global, index)?);
                }
            }
        }
        let mut globals = HashMap::new();
        for (instance, module) in graph.members() {
            for (index, global) in module.globals.iter().enumerate() {
                let origin = Origin::Defined(instance, index);
                let mut value = 0_i32;
                for operator in global.init_expr.get_operators_reader() {
                    // A library's addresses are its base plus an offset.
                    value = value.wrapping_add(match operator? {
                        Operator::I32Const { value } => value,
                        Operator::GlobalGet { global_index } => {
                            match globals.get(&graph.origin(
                                instance,
                                Kind::Global,
                                global_index,
                            )?) {
                                Some(Global::Constant(base)) => *base,
                                _ => bail!("a global starts from one that is not constant"),
                            }
                        }
                        Operator::I32Add | Operator::End => 0,
                        other => bail!("a global starts from {other:?}"),
                    });
                }
                let merged = if global.ty.mutable && !addresses.contains(&origin) {
                    let ty = RoundtripReencoder.global_type(global.ty)?;
                    self.globals.global(ty, &ConstExpr::i32_const(value));
                    Global::Variable(self.globals.len() - 1)
                } else {
                    Global::Constant(value)
                };
                globals.insert(origin, merged);
            }
        }
        Ok(globals)
    }

    fn add(&mut self, module: &Module, renumbering: &mut Renumbering) -> Result<()> {
        for (ty, body) in module.function_types.iter().zip(&module.bodies) {
            self.functions.function(renumbering.first_type + ty);
            renumbering.parse_function_body(&mut self.code, body.clone())?;
        }
        for table in &module.tables {
            self.tables.table(renumbering.table_type(*table)?);
        }
        for memory in &module.memories {
            self.memories.memory(renumbering.memory_type(*memory)?);
        }
        for element in &module.elements {
            renumbering.parse_element(&mut self.elements, element.clone())?;
        }
        for data in &module.data {
            renumbering.parse_data(&mut self.data, data.clone())?;
        }
        if module
            .exports
            .keys()
            .any(|name| name.starts_with(RESOURCES))
        {
            let mut exports = Vec::from_iter(&module.exports);
            exports.retain(|(name, _)| name.contains("purvey:") || **name == "cabi_realloc");
            exports.sort();
            for (name, index) in exports {
                let index = renumbering.functions.get(*index as usize);
                let index = index.with_context(|| format!("`{name}` is not a function"))?;
                self.exports.export(name, ExportKind::Func, *index);
            }
        }
        Ok(())
    }

    /// Glue fills the shared table with the functions whose addresses one library takes from another.
    fn add_table_entries(
        &mut self,
        glue: &Module,
        renumber: impl Fn(u32) -> Result<u32>,
    ) -> Result<()> {
        for element in &glue.elements {
            if let ElementKind::Active {
                table_index,
                offset_expr,
            } = &element.kind
                && let Some(table) = glue.table_imports.get(table_index.unwrap_or(0) as usize)
                && table.name == SHARED_TABLE
            {
                let ElementItems::Functions(indices) = element.items.clone() else {
                    bail!("the shared table is filled from expressions");
                };
                let indices = indices.into_iter().map(|index| renumber(index?));
                let functions = Elements::Functions(indices.collect::<Result<_>>()?);
                let offset = RoundtripReencoder.const_expr(offset_expr.clone())?;
                self.elements.active(None, &offset, functions);
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<u8>> {
        ensure!(
            self.tables.len() == 1 && self.memories.len() == 1,
            "the modules do not share one memory and one table"
        );
        self.exports.export("memory", ExportKind::Memory, 0);

        let mut unused = Function::new([]);
        unused.instructions().unreachable().end();
        self.functions.function(self.types.len());
        self.types.ty().function([], []);
        self.code.function(&unused);

        let mut module = wasm_encoder::Module::new();
        module
            .section(&self.types)
            .section(&self.imports)
            .section(&self.functions)
            .section(&self.tables)
            .section(&self.memories)
            .section(&self.globals)
            .section(&self.exports)
            .section(&self.elements)
            .section(&self.code)
            .section(&self.data);
        Ok(module.finish())
    }
}

impl Reencode for Renumbering {
    type Error = Infallible;

    fn type_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(self.first_type + index)
    }

    fn function_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(self.functions[index as usize])
    }

    fn instruction<'a>(
        &mut self,
        operator: Operator<'a>,
    ) -> Result<Instruction<'a>, reencode::Error> {
        Ok(match operator {
            Operator::GlobalGet { global_index } => match self.globals[global_index as usize] {
                Global::Constant(value) => Instruction::I32Const(value),
                Global::Variable(index) => Instruction::GlobalGet(index),
            },
            Operator::GlobalSet { global_index } => match self.globals[global_index as usize] {
                // Only a relocation does this, and none runs again.
                Global::Constant(_) => Instruction::Unreachable,
                Global::Variable(index) => Instruction::GlobalSet(index),
            },
            operator => reencode::utils::instruction(self, operator)?,
        })
    }
}
