//! Why a read gave no contents.

use crate::backends::sandbox::Failure;
use crate::model::routing::UriError;

/// The texts name causes, so they are for the operator. Clients get less.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    Invalid(String),
    #[error("there is no such resource")]
    NotFound,
    #[error("plugin `{plugin}` denied the read: {cause}")]
    Denied { plugin: String, cause: String },
    #[error("plugin `{plugin}` failed: {cause}")]
    Failed { plugin: String, cause: String },
    /// Only for a caller who has passed the access check.
    #[error("plugin `{plugin}` failed: {cause}")]
    TimedOut { plugin: String, cause: String },
    #[error("plugin `{plugin}` is unavailable: {cause}")]
    Unavailable { plugin: String, cause: String },
    #[error("plugin `{plugin}` is busy: {cause}")]
    Busy { plugin: String, cause: String },
}

impl ReadError {
    pub(super) fn of(plugin: &str, failure: Failure) -> Self {
        let plugin = plugin.to_owned();
        match failure {
            Failure::InvalidRequest(message) => Self::Invalid(message),
            Failure::Failed(cause) => Self::Failed { plugin, cause },
            Failure::TimedOut(cause) => Self::TimedOut { plugin, cause },
            Failure::Unavailable(cause) => Self::Unavailable { plugin, cause },
            Failure::Busy(cause) => Self::Busy { plugin, cause },
        }
    }

    /// The plugin that the read got as far as.
    pub fn plugin(&self) -> Option<&str> {
        match self {
            Self::Invalid(_) | Self::NotFound => None,
            Self::Denied { plugin, .. }
            | Self::Failed { plugin, .. }
            | Self::TimedOut { plugin, .. }
            | Self::Unavailable { plugin, .. }
            | Self::Busy { plugin, .. } => Some(plugin),
        }
    }
}

impl From<UriError> for ReadError {
    fn from(error: UriError) -> Self {
        Self::Invalid(error.to_string())
    }
}
