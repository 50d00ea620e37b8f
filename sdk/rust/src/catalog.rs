use crate::bindings::types;
use crate::{Cache, Tool, Value};

pub use types::{Audience, Icon};

/// Everything that a provider offers.
#[derive(Debug, Default)]
pub struct Catalog {
    /// The resources with fixed URIs.
    pub resources: Vec<Resource>,
    /// The families of resources.
    pub templates: Vec<Template>,
    /// How the catalog itself may be cached.
    pub cache: Option<Cache>,
}

/// A part of a large catalog.
#[derive(Debug, Default)]
pub struct Section {
    /// Only the first section gives templates and cache metadata. Each URI is in one section.
    pub catalog: Catalog,
    /// The names of further sections.
    pub more: Vec<String>,
}

/// A resource with a fixed URI.
#[derive(Clone, Debug)]
#[must_use]
pub struct Resource(types::ResourceInfo);

/// A family of resources whose URIs follow one pattern.
#[derive(Clone, Debug)]
#[must_use]
pub struct Template(types::ResourceTemplate, Option<Tool>);

/// The setters that resources and templates have in common.
macro_rules! descriptive_setters {
    () => {
        /// A name for people to read.
        pub fn title(mut self, title: impl Into<String>) -> Self {
            self.0.title = Some(title.into());
            self
        }

        /// What it holds, written for the model that will choose among resources.
        pub fn description(mut self, description: impl Into<String>) -> Self {
            self.0.description = Some(description.into());
            self
        }

        /// The type of any content that gives none itself.
        pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
            self.0.mime_type = Some(mime_type.into());
            self
        }

        /// Adds to those whom it is meant for.
        pub fn audience(mut self, audience: Audience) -> Self {
            annotations(&mut self.0.annotations).audience.push(audience);
            self
        }

        /// From 0 (optional) to 1 (required).
        pub fn priority(mut self, priority: f64) -> Self {
            annotations(&mut self.0.annotations).priority = Some(priority);
            self
        }

        /// When it last changed, as an RFC 3339 timestamp.
        pub fn last_modified(mut self, timestamp: impl Into<String>) -> Self {
            annotations(&mut self.0.annotations).last_modified = Some(timestamp.into());
            self
        }

        /// Adds an icon.
        pub fn icon(mut self, icon: Icon) -> Self {
            self.0.icons.get_or_insert_default().push(icon);
            self
        }

        /// A JSON object, sent as `_meta`.
        pub fn meta(mut self, meta: Value) -> Self {
            self.0.meta = Some(meta.to_string());
            self
        }
    };
}

impl Resource {
    /// Put others' text into `uri` through [`encode_segment`](crate::encode_segment).
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(types::ResourceInfo {
            uri: uri.into(),
            name: name.into(),
            template: None,
            title: None,
            description: None,
            mime_type: None,
            size: None,
            annotations: None,
            icons: None,
            meta: None,
        })
    }

    /// Names the template that this URI is an instance of, so that requests carry its variables.
    pub fn template(mut self, name: impl Into<String>) -> Self {
        self.0.template = Some(name.into());
        self
    }

    /// Like [`template`](Self::template), and takes the template's MIME type if it has none.
    pub fn instance_of(mut self, template: &Template) -> Self {
        self.0.mime_type = self.0.mime_type.or_else(|| template.0.mime_type.clone());
        self.template(&template.0.name)
    }

    /// The size in bytes, before any encoding.
    pub fn size(mut self, bytes: u64) -> Self {
        self.0.size = Some(bytes);
        self
    }

    pub(crate) fn into_uri(self) -> String {
        self.0.uri
    }

    descriptive_setters!();
}

impl Template {
    /// Takes an RFC 6570 template, such as `users://{id}`, and a name that no other template has.
    pub fn new(uri_template: impl Into<String>, name: impl Into<String>) -> Self {
        let template = types::ResourceTemplate {
            uri_template: uri_template.into(),
            name: name.into(),
            title: None,
            description: None,
            mime_type: None,
            annotations: None,
            icons: None,
            meta: None,
        };
        Self(template, None)
    }

    /// Also offers it as the tool `PLUGIN_NAME`, with the template's title and description.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.1 = Some(tool);
        self
    }

    descriptive_setters!();
}

impl Catalog {
    /// Also offers the templates' tools to the host.
    pub(crate) fn into_wit(self) -> types::Catalog {
        let offer = |Template(template, tool)| {
            tool.into_iter().for_each(|tool| tool.offer(&template.name));
            template
        };
        types::Catalog {
            resources: self
                .resources
                .into_iter()
                .map(|resource| resource.0)
                .collect(),
            templates: self.templates.into_iter().map(offer).collect(),
            cache: self.cache.map(|cache| cache.0),
        }
    }
}

fn annotations(slot: &mut Option<types::Annotations>) -> &mut types::Annotations {
    slot.get_or_insert(types::Annotations {
        audience: Vec::new(),
        priority: None,
        last_modified: None,
    })
}
