//! Converts each document once: texts are kept in memory and on disk, by what they were made from.

use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::backends::disk::{self, DiskCache, Key, Place};
use crate::backends::sandbox::{Document, Unconverted};
use crate::base::account::Account;
use crate::base::scheduling::{off_thread, off_thread_if_large};
use crate::model::cache::{Cache, Kind, Leader, Lookup};
use crate::model::config::Config;
use crate::service::error::ReadError;
use crate::service::plugins::Plugin;

/// A text, or why there is none.
type Answer = Result<String, String>;

pub struct Conversions {
    cache: Arc<Cache>,
    disk: Arc<DiskCache>,
}

/// What became of the documents among a resource's contents.
#[derive(Default)]
pub struct Trail {
    /// Set by the indexer, which would push out of memory what callers have asked for.
    pub skips_memory: bool,
    /// The names of their texts on disk.
    pub saved: Vec<Key>,
    /// Whether one gave no text for a reason that may pass, such as a timeout.
    pub may_differ: bool,
    pub lacked_a_converter: bool,
}

/// Only one who has a document's bytes can name its entry.
struct Converted;

impl Conversions {
    pub fn new(cache: Arc<Cache>) -> Self {
        let disk = Arc::default();
        Self { cache, disk }
    }

    pub async fn text(
        &self,
        plugin: &Arc<Plugin>,
        document: Document,
        config: &Config,
        trail: &mut Trail,
    ) -> Result<Answer, ReadError> {
        let (size, component) = (document.bytes.len(), plugin.digest.clone());
        let (key, document) =
            off_thread_if_large(size, move || (key_of(&component, &document), document)).await;
        trail.saved.push(disk::file_name(&key));
        let anyone = Account::default();
        let lookup =
            (self.cache).look_up::<Converted>(plugin.generation, &key, &anyone, Duration::ZERO);
        let leader = match lookup.await {
            Lookup::Fresh(entry) | Lookup::Stale(entry, _) => return Ok(entry.value.clone()),
            Lookup::Miss(leader) => leader,
        };
        let converter = plugin
            .converter()
            .expect("it was chosen for its media types");
        let (place, inputs) = (place(config), converter.inputs());
        let answer = match self.load(place.clone(), key).await {
            Some(answer) => answer,
            None => match converter.convert(document).await {
                Ok(answer) => self.save(place, key, answer, plugin).await,
                Err(unconverted) => {
                    trail.may_differ = true;
                    return explain(unconverted, plugin).map(Err);
                }
            },
        };
        if !trail.skips_memory {
            let (generation, inputs) = (plugin.generation, inputs.into());
            (self.cache).store::<Converted>(
                generation,
                &key,
                answer.clone(),
                inputs,
                leader.as_ref(),
            );
        }
        leader.into_iter().for_each(Leader::finish);
        Ok(answer)
    }

    async fn load(&self, place: Option<Arc<Place>>, key: Key) -> Option<Answer> {
        let (disk, place) = (self.disk.clone(), place?);
        off_thread(move || serde_json::from_slice(&disk.get(&place, &key)?).ok()).await
    }

    /// A disk that is full or closed costs only another conversion.
    async fn save(
        &self,
        place: Option<Arc<Place>>,
        key: Key,
        answer: Answer,
        plugin: &Arc<Plugin>,
    ) -> Answer {
        let (disk, plugin) = (self.disk.clone(), plugin.clone());
        let save = move || {
            let value = serde_json::to_vec(&answer).expect("it is only a string");
            if let Some(Err(error)) = place.map(|place| disk.put(&place, &key, value)) {
                (plugin.log()).outcome(&format!(
                    "a text was not kept on disk: {error:#}; check `dir` under [cache]"
                ));
            }
            answer
        };
        off_thread(save).await
    }
}

impl Kind for Converted {
    type Key = Key;
    type Value = Answer;

    fn weight(_: &Key, answer: &Answer) -> usize {
        let (Ok(text) | Err(text)) = answer;
        text.len() + text.len() / 8
    }
}

fn key_of(component: &str, document: &Document) -> Key {
    let described = serde_json::json!([component, document.media_type, document.charset]);
    (Sha256::new_with_prefix(described.to_string()).chain_update(&document.bytes))
        .finalize()
        .into()
}

pub fn place(config: &Config) -> Option<Arc<Place>> {
    let (folder, capacity) = config.converted_folder()?;
    Some(Arc::new(Place { folder, capacity }))
}

/// What the caller is told. A converter's output is for the log alone.
fn explain(unconverted: Unconverted, plugin: &Plugin) -> Result<String, ReadError> {
    let id = &plugin.id;
    match unconverted {
        Unconverted::Busy(cause) => Err(ReadError::Busy {
            plugin: id.clone(),
            cause,
        }),
        Unconverted::OverLimit(cause) => {
            plugin.log().outcome(&cause);
            Ok(format!(
                "it is too large or complex for the converter: {cause}"
            ))
        }
        Unconverted::Failed(cause) => {
            plugin.log().outcome(&cause);
            Ok(format!(
                "the converter `{id}` failed on it, so it may be damaged"
            ))
        }
    }
}
