//! Collects the tools that a catalog call offers. A guest learns nothing through it.

use wasmtime::component::{HasSelf, Linker};

use self::generated::purvey::provider::tools;
use super::{Builder, Capability, Guest, Setup};
use crate::base::tool::{Parameter, Tool, ValueType};

/// Far more than any model can be shown.
const MAX_MEBIBYTES: usize = 4;

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        interfaces: "import purvey:provider/tools@0.1.0;",
        imports: { default: trappable },
    });
}

pub struct Tools;

#[derive(Default)]
pub struct Offers {
    tools: Vec<Tool>,
    weight: usize,
}

impl Capability for Tools {
    type State = Offers;

    fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
        tools::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
    }

    fn validate(_: &Setup<'_>) -> anyhow::Result<Self> {
        Ok(Self)
    }

    fn build(&self, _: &mut Builder<'_>) -> wasmtime::Result<Offers> {
        Ok(Offers::default())
    }
}

impl Guest {
    pub fn offered_tools(&self) -> &[Tool] {
        &self.states.tools.tools
    }
}

impl tools::Host for Guest {
    fn offer(&mut self, tool: tools::Tool) -> wasmtime::Result<()> {
        let tool = Tool {
            template: tool.template,
            parameters: tool.parameters.into_iter().map(parameter).collect(),
            roles: tool.roles,
        };
        let offers = &mut self.states.tools;
        offers.weight += tool.weight();
        wasmtime::ensure!(
            offers.weight <= MAX_MEBIBYTES << 20,
            "its tools take more than {MAX_MEBIBYTES} MiB; offer fewer, or with fewer choices"
        );
        offers.tools.push(tool);
        Ok(())
    }
}

fn parameter(given: tools::Parameter) -> Parameter {
    Parameter {
        name: given.name,
        value_type: match given.value_type {
            tools::ValueType::Text => ValueType::Text,
            tools::ValueType::Integer => ValueType::Integer,
            tools::ValueType::Number => ValueType::Number,
            tools::ValueType::Boolean => ValueType::Boolean,
        },
        description: given.description,
        required: given.required,
        choices: given.choices,
    }
}
