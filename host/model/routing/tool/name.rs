//! What tools are called, and which plugin a name belongs to.

use std::cmp::Reverse;

use super::MAX_NAME_BYTES;
use crate::base::text::clipped;

/// The host's own tools, whose names no plugin can have.
#[derive(Clone, Copy)]
pub enum HostTool {
    List,
    Read,
    Search,
}

/// A name belongs to the plugin with the longest id that it starts with. That follows from the
/// configuration alone, so no catalog or outage can move a name from one plugin to another.
pub struct ToolNames<'a> {
    /// Each plugin's id, and what its tools' names start with.
    plugins: Vec<(&'a str, String)>,
}

impl HostTool {
    pub const ALL: [Self; 3] = [Self::List, Self::Read, Self::Search];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::List => "list_resources",
            Self::Read => "read_resource",
            Self::Search => "search",
        }
    }
}

impl<'a> ToolNames<'a> {
    /// Plugins are known by their position among `ids`.
    pub fn new(ids: impl IntoIterator<Item = &'a str>) -> Self {
        let with_prefix = |id: &'a str| {
            // Gemini takes no digit first.
            let is_digit_first = id.starts_with(|first: char| first.is_ascii_digit());
            let lead = if is_digit_first { "_" } else { "" };
            (id, format!("{lead}{}_", name_part(id)))
        };
        Self {
            plugins: ids.into_iter().map(with_prefix).collect(),
        }
    }

    pub fn owner(&self, name: &str) -> Option<usize> {
        (self.plugins.iter().enumerate())
            .filter(|(_, (_, prefix))| name.starts_with(prefix))
            .min_by_key(|(_, (_, prefix))| Reverse(prefix.len()))
            .map(|(position, _)| position)
    }

    /// The name of the tool for a plugin's template, or why it can have none, with the remedy.
    pub fn of(&self, plugin: usize, template: &str) -> Result<String, String> {
        let name = format!("{}{}", self.plugins[plugin].1, name_part(template));
        let cause = match self.owner(&name).filter(|owner| *owner != plugin) {
            _ if name.len() > MAX_NAME_BYTES => {
                format!("model APIs take no name of more than {MAX_NAME_BYTES} characters")
            }
            _ if HostTool::named(&name).is_some() => "the host has a tool of that name".into(),
            Some(owner) => {
                let (id, prefix) = &self.plugins[owner];
                format!("names that start with `{prefix}` belong to the plugin `{id}`")
            }
            None => return Ok(name),
        };
        Err(format!(
            "the tool `{}` is not offered: {cause}; rename the plugin or the template",
            clipped(&name, 200)
        ))
    }
}

/// `text` in the characters that every major model API takes in a tool's name.
pub fn name_part(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
