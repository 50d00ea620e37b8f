//! Who is calling, and the questions that a provider may ask about them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

/// A caller's identity. The default is the anonymous caller.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Account {
    pub id: Option<String>,
    pub roles: BTreeSet<String>,
    pub scopes: BTreeSet<String>,
    /// String claims as they are, any other as JSON.
    pub claims: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    Id,
    HasRole(String),
    HasScope(String),
    Claim(String),
}

impl Account {
    /// The fact that `question` asks for, if this account has it.
    pub fn answer(&self, question: &Question) -> Option<&str> {
        match question {
            Question::Id => self.id.as_ref(),
            Question::HasRole(role) => self.roles.get(role),
            Question::HasScope(scope) => self.scopes.get(scope),
            Question::Claim(name) => self.claims.get(name),
        }
        .map(String::as_str)
    }

    /// Whether it has one of `roles`. An empty list keeps nobody out.
    pub fn has_any_of(&self, roles: &[String]) -> bool {
        roles.is_empty() || roles.iter().any(|role| self.roles.contains(role))
    }

    /// A name for logs and reports.
    pub fn label(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }
}

/// Spells claims the way providers receive them.
pub fn claims_as_text(
    claims: impl IntoIterator<Item = (String, serde_json::Value)>,
) -> BTreeMap<String, String> {
    claims
        .into_iter()
        .map(|(name, value)| match value {
            serde_json::Value::String(text) => (name, text),
            other => (name, other.to_string()),
        })
        .collect()
}

impl Question {
    /// The role, scope or claim that is asked about.
    pub fn subject(&self) -> &str {
        match self {
            Self::Id => "",
            Self::HasRole(name) | Self::HasScope(name) | Self::Claim(name) => name,
        }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id => f.write_str("id"),
            Self::HasRole(role) => write!(f, "has-role({role:?})"),
            Self::HasScope(scope) => write!(f, "has-scope({scope:?})"),
            Self::Claim(name) => write!(f, "claim({name:?})"),
        }
    }
}
