//! What the operator can learn of the indexes.

use std::sync::Arc;

use super::index::Index;
use super::indexes::why_left_out;
use super::reading::{Life, Reading, is_folder};
use super::{Gap, IndexStatus, Search};
use crate::model::routing::Uri;
use crate::service::plugins::Plugin;

impl Search {
    /// By the ids of their plugins.
    pub fn statuses(&self) -> Vec<(String, IndexStatus)> {
        let indexes = self.indexes.lock().clone();
        let status = |index: &Arc<Index>| (index.plugin.id.clone(), index.status.borrow().clone());
        indexes.iter().map(status).collect()
    }

    /// Starts indexing if need be, and waits until all that can be written is.
    pub async fn until_indexed(&self) {
        let state = self.context.plugins.loaded().await;
        for index in self.indexes_for(&state).iter() {
            let mut status = index.status.subscribe();
            status.wait_for(|status| status.is_resting).await.ok();
        }
        self.sweep().await;
    }

    /// Whether the index takes in the resource at `uri`, or why not. It is read to find out.
    pub async fn explain(&self, plugin: &Arc<Plugin>, uri: &str) -> String {
        let state = self.context.plugins.state().clone();
        let listed = (state.running(plugin.generation).zip(Uri::parse(uri).ok()))
            .and_then(|(running, uri)| running.catalog().find(uri.as_str()).cloned());
        let listed = match (why_left_out(plugin, &state.config), listed) {
            (Some(why), _) => return format!("no: {why}"),
            (None, None) => return "no: it is not listed for an anonymous caller".into(),
            (None, Some(listed)) if is_folder(&listed) => {
                return "by its name: it lists others".into();
            }
            (None, Some(listed)) => listed,
        };
        let reading = Reading::of(self.context.clone(), plugin.clone(), listed).await;
        match (reading.gap, reading.life) {
            (Some(Gap::Personal), _) => "by its name: it asked about the account".into(),
            (Some(Gap::Unobserved), _) => {
                "by its name: it can change unseen, and its plugin lacks `search = true`".into()
            }
            (Some(gap), _) if reading.text.is_empty() => format!("by its name. {gap}"),
            (Some(gap), _) => format!("in part. {gap}"),
            (None, _) if reading.text.is_empty() => "by its name: it has no text".into(),
            (None, Life::Portable) => "yes".into(),
            (None, Life::Unsettled) => "yes, and on disk once its files have stood still".into(),
            (None, Life::Local | Life::Until(_)) => {
                "yes, in memory: it depends on more than files".into()
            }
            (None, Life::Momentary) => "yes, anew for each search: it cannot be stored".into(),
        }
    }
}
