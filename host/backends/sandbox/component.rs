//! A component, compiled and linked once so that each instance starts quickly.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use wasmtime::component::{ComponentExportIndex, InstancePre};

use super::engine::TABLES_PER_SLOT;
use super::guest::Guest;
use super::interface::{COMPLETION, RANGES, RESOURCES, SECTIONS};
use super::{ConverterComponent, Interface, Sandbox};

#[derive(Clone)]
pub enum Component {
    Provider(Arc<ProviderComponent>),
    Converter(Arc<ConverterComponent>),
}

pub struct ProviderComponent {
    pub(super) interface: Interface,
    pub(super) linked: Linked,
    pub(super) get_resources: ComponentExportIndex,
    pub(super) get_resource_content: ComponentExportIndex,
    pub(super) check_access: ComponentExportIndex,
    pub(super) complete: Option<ComponentExportIndex>,
    pub(super) get_range: Option<ComponentExportIndex>,
    pub(super) get_section: Option<ComponentExportIndex>,
}

pub struct Linked {
    pub pre: InstancePre<Guest>,
    /// How many of the pool's slots one instance takes.
    pub slots: u32,
}

impl Component {
    /// Blocks, for many seconds if a large provider is not in the compile cache.
    pub fn new(sandbox: &Arc<Sandbox>, bytes: Cow<'static, [u8]>) -> anyhow::Result<Self> {
        let interface = Interface::read(&bytes)?;
        interface.check_versions()?;
        if interface.is_converter() {
            let component = ConverterComponent::new(sandbox.clone(), interface, bytes)?;
            return Ok(Self::Converter(component.into()));
        }
        let linked = Linked::new(sandbox, &bytes)?;
        let required = |name: &str| {
            linked.function(RESOURCES, name).with_context(|| {
                format!(
                    "it does not export `{name}` of {RESOURCES}, so it is not a provider; \
                     `purvey new` writes one to start from"
                )
            })
        };
        Ok(Self::Provider(Arc::new(ProviderComponent {
            interface,
            get_resources: required("get-resources")?,
            get_resource_content: required("get-resource-content")?,
            check_access: required("check-access")?,
            complete: linked.function(COMPLETION, "complete"),
            get_range: linked.function(RANGES, "get-range"),
            get_section: linked.function(SECTIONS, "get-section"),
            linked,
        })))
    }

    pub fn interface(&self) -> &Interface {
        match self {
            Self::Provider(component) => &component.interface,
            Self::Converter(component) => &component.interface,
        }
    }
}

impl Linked {
    pub fn new(sandbox: &Sandbox, bytes: &[u8]) -> anyhow::Result<Self> {
        let component = wasmtime::component::Component::new(&sandbox.engine, bytes)
            .map_err(|error| anyhow!("it cannot be compiled: {error:#}"))?;
        let pre = sandbox
            .linker
            .instantiate_pre(&component)
            .map_err(|error| {
                anyhow!(
                    "{error}; a provider may import only WASI 0.2 and the interfaces in Purvey's \
                 wit/, so build it without that import"
                )
            })?;
        let needs = (component.resources_required()).context("it imports a core module")?;
        let for_tables = needs.num_tables.div_ceil(TABLES_PER_SLOT);
        Ok(Self {
            pre,
            slots: needs.num_memories.max(for_tables).max(1),
        })
    }

    pub fn function(&self, interface: &str, name: &str) -> Option<ComponentExportIndex> {
        let component = self.pre.component();
        let interface = component.get_export_index(None, interface)?;
        component.get_export_index(Some(&interface), name)
    }
}
