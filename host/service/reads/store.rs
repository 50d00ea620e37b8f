//! Step four of a read: the cache, then the fleet, then the provider. The only way in is
//! [`Store::fetch`], which takes a [`Granted`].

use std::sync::Arc;

use bytes::Bytes;

use super::shared::SharedTier;
use crate::backends::fleet::Fleet;
use crate::backends::sandbox::{Failure, RawContents};
use crate::backends::telemetry::Telemetry;
use crate::base::content::{AskedHints, Content, Request};
use crate::model::cache::{Cache, Entry, Kind, Leader, Lookup};
use crate::model::inputs::Inputs;
use crate::model::routing::Uri;
use crate::service::error::ReadError;
use crate::service::plugins::{Granted, Permit, Plugin};

/// Turns a content into what a reply carries.
pub type Encoder = fn(&Content) -> Bytes;

pub struct Store {
    cache: Arc<Cache>,
    fleet: Option<Arc<Fleet>>,
    encode: Encoder,
    telemetry: Arc<Telemetry>,
}

pub struct Contents {
    pub parts: Box<[Part]>,
    pub hints: AskedHints,
}

pub struct Part {
    pub encoded: Bytes,
    /// Set if it is not the URI that was asked for, and so needs a check of its own.
    pub other_uri: Option<Uri>,
}

/// Where a read's contents came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Hit,
    /// From the cache, past its lifetime, while a new result is made.
    Stale,
    Miss,
}

/// A call that gave no contents. It is never stored, but subscribers watch its inputs.
pub struct FailedCall {
    pub error: ReadError,
    pub inputs: Arc<Inputs>,
}

type Fetched = Result<(Arc<Entry<Stored>>, Origin), FailedCall>;

use private::Stored;
mod private {
    /// The cache's kind for contents. No other file can name it, and so none can look them up.
    pub struct Stored;
}

impl Store {
    pub fn new(
        cache: Arc<Cache>,
        fleet: Option<Arc<Fleet>>,
        encode: Encoder,
        telemetry: Arc<Telemetry>,
    ) -> Arc<Self> {
        Arc::new(Self {
            cache,
            fleet,
            encode,
            telemetry,
        })
    }

    pub async fn fetch(self: &Arc<Self>, granted: &Granted<'_>) -> Fetched {
        let (plugin, request, account) = (granted.plugin(), granted.request(), granted.account());
        let stale_allowance = plugin.config.cache.stale_while_revalidate.0;
        match (self
            .cache
            .look_up(plugin.generation, request, account, stale_allowance))
        .await
        {
            Lookup::Fresh(entry) => Ok((entry, Origin::Hit)),
            Lookup::Stale(entry, leader) => {
                if let Some(leader) = leader {
                    let granted = granted.clone().into_owned();
                    tokio::spawn(self.clone().renew(granted, entry.clone(), leader));
                }
                Ok((entry, Origin::Stale))
            }
            Lookup::Miss(leader) => {
                // Boxed, so that hits do not carry a call's state around.
                let made = Box::pin(self.obtain(granted, leader.as_ref())).await;
                leader.into_iter().for_each(Leader::finish);
                made
            }
        }
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.cache.has_room_for(bytes)
    }

    /// Takes the result from the fleet, or makes it and offers it there.
    async fn obtain(&self, granted: &Granted<'_>, leader: Option<&Leader>) -> Fetched {
        let keep = |contents, inputs| {
            let generation = granted.plugin().generation;
            (self.cache).store::<Stored>(generation, granted.request(), contents, inputs, leader)
        };
        let mut tier = (self.fleet.as_ref()).and_then(|fleet| SharedTier::open(fleet, granted));
        if let Some(tier) = &mut tier
            && let Some((contents, inputs)) = tier.find().await
        {
            return Ok((keep(contents, inputs.into()), Origin::Hit));
        }
        let (contents, inputs) = self.call(granted).await?;
        let entry = keep(contents, inputs);
        if let Some(tier) = tier {
            tier.offer(&entry.value, &entry.inputs);
        }
        Ok((entry, Origin::Miss))
    }

    async fn call(&self, granted: &Granted<'_>) -> Result<(Contents, Arc<Inputs>), FailedCall> {
        let _span =
            (self.telemetry.traces()).and_then(|traces| traces.step("get-resource-content"));
        let called = Plugin::contents(granted).await;
        let inputs = Arc::new(called.inputs);
        let serialise = |raw| self.serialise(raw, granted.request());
        let error = match called.outcome.and_then(serialise) {
            Ok(contents) if contents.parts.is_empty() => ReadError::NotFound,
            Ok(contents) => return Ok((contents, inputs)),
            Err(failure) => ReadError::of(&granted.plugin().id, failure),
        };
        Err(FailedCall { error, inputs })
    }

    async fn renew(
        self: Arc<Self>,
        granted: Granted<'static>,
        stale: Arc<Entry<Stored>>,
        leader: Leader,
    ) {
        match self.obtain(&granted, Some(&leader)).await {
            // A failure says nothing of the content, so the old one may serve out its time.
            Err(FailedCall { error, .. }) if error.plugin().is_some() => {
                let uri = &granted.request().uri;
                (granted.plugin().log()).outcome(&format!("{uri} was not renewed: {error}"));
            }
            _ => self.cache.supersede(&stale, &leader),
        }
        leader.finish();
    }

    fn serialise(&self, raw: RawContents, request: &Request) -> Result<Contents, Failure> {
        let part = |content: &Content| {
            let other_uri = (content.uri != request.uri).then(|| Uri::parse(&content.uri));
            let malformed =
                |error| Failure::Failed(format!("one of its contents is misnamed: {error}"));
            Ok(Part {
                other_uri: other_uri.transpose().map_err(malformed)?,
                encoded: (self.encode)(content),
            })
        };
        Ok(Contents {
            parts: raw.contents.iter().map(part).collect::<Result<_, _>>()?,
            hints: raw.hints,
        })
    }
}

impl Kind for Stored {
    type Key = Request;
    type Value = Contents;

    fn weight(request: &Request, contents: &Contents) -> usize {
        request.weight() + contents.parts.iter().map(Part::weight).sum::<usize>()
    }
}

impl Part {
    fn weight(&self) -> usize {
        // Allocators round up to size classes that are as much as a quarter apart.
        let encoded = self.encoded.len() + self.encoded.len() / 8;
        2 * size_of::<Self>()
            + encoded
            + self.other_uri.as_ref().map_or(0, |uri| uri.as_str().len())
    }
}
