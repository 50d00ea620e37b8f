//! The templates that a caller is offered as tools.

use std::sync::Arc;

use super::{Lists, View};
use crate::base::account::Account;
use crate::base::content::Description;
use crate::base::tool::Parameter;
use crate::model::routing::{CatalogTemplate, Template};
use crate::service::error::ReadError;
use crate::service::plugins::State;

pub struct OfferedTool {
    pub name: String,
    templates: Arc<[CatalogTemplate]>,
    position: usize,
}

impl Lists {
    pub async fn tools(&self, account: &Arc<Account>) -> Vec<OfferedTool> {
        let (state, _) = self.plugins.state_for_listing(account).await;
        OfferedTool::all(&state, &self.views(&state, account).await, account)
    }

    /// One that is withheld from `account` is `NotFound`, like one that does not exist.
    pub async fn tool(&self, account: &Arc<Account>, name: &str) -> Result<OfferedTool, ReadError> {
        let owner = |state: &State| {
            let owner = state.tool_names().owner(name);
            owner.filter(|index| state.slots[*index].admits(account))
        };
        let state = self.plugins.await_plugin(owner).await;
        let index = owner(&state).ok_or(ReadError::NotFound)?;
        let view = match state.serving(index) {
            Some(running) => self.view(index, running, account).await,
            None => None,
        };
        let view = view.ok_or_else(|| ReadError::Unavailable {
            plugin: state.slots[index].id.clone(),
            cause: "it has no catalog for this caller".into(),
        })?;
        let mut tools = OfferedTool::all(&state, &[view], account).into_iter();
        (tools.find(|tool| tool.name == name)).ok_or(ReadError::NotFound)
    }
}

impl OfferedTool {
    pub(in crate::service) fn all(state: &State, views: &[View], account: &Account) -> Vec<Self> {
        let (names, mut tools) = (state.tool_names(), Vec::new());
        for view in views {
            let templates = &view.listing.catalog.templates;
            for (position, entry) in templates.iter().enumerate() {
                if entry.tool.is_some()
                    && state.shows(view.index, entry, account)
                    && let Ok(name) = names.of(view.index, &entry.offered.about.name)
                {
                    tools.push(Self {
                        name,
                        templates: templates.clone(),
                        position,
                    });
                }
            }
        }
        tools
    }

    pub fn template(&self) -> &Template {
        &self.entry().template
    }

    pub fn uri_template(&self) -> &str {
        &self.entry().offered.uri_template
    }

    pub fn about(&self) -> &Description {
        &self.entry().offered.about
    }

    /// One for each of the template's variables, in their order.
    pub fn parameters(&self) -> &[Parameter] {
        (self.entry().tool.as_ref()).map_or(&[], |tool| &tool.parameters)
    }

    fn entry(&self) -> &CatalogTemplate {
        &self.templates[self.position]
    }
}

/// As its caller sees it, which leaves out who else has it.
impl PartialEq for OfferedTool {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
            && self.entry().offered == other.entry().offered
            && self.parameters() == other.parameters()
    }
}
