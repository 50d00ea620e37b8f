//! Counts, audits and traces a read.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use super::{Origin, Read, ReadError};
use crate::backends::telemetry::audit::{self, ReadRecord};
use crate::backends::telemetry::{Outcome, ReadMeter, Telemetry, traces};
use crate::base::account::Account;
use crate::base::text::clipped;
use crate::model::routing::{MAX_URI_BYTES, Uri};
use crate::service::plugins::Plugins;

/// A read under way. If it is dropped before it ends, its caller has given up.
pub struct Observed<'a> {
    plugins: &'a Plugins,
    telemetry: &'a Telemetry,
    account: &'a Account,
    uri: &'a str,
    began: Instant,
    is_audited: bool,
    is_counted: bool,
}

/// What a read was of, as far as it got.
struct Subject<'a> {
    uri: Cow<'a, str>,
    plugin: Option<Cow<'a, str>>,
    meter: Option<Cow<'a, Arc<ReadMeter>>>,
}

impl<'a> Observed<'a> {
    pub fn begin(
        plugins: &'a Plugins,
        telemetry: &'a Telemetry,
        account: &'a Account,
        uri: &'a str,
    ) -> Self {
        Self {
            plugins,
            telemetry,
            account,
            uri,
            began: Instant::now(),
            is_audited: false,
            is_counted: false,
        }
    }

    /// With the audit on, this waits for the read's line, and withholds contents that have none.
    pub async fn end(mut self, result: Result<Read, ReadError>) -> Result<Read, ReadError> {
        let outcome = outcome_of(&result);
        let subject = match &result {
            Ok(read) => Subject::of(read),
            Err(error) => self.unserved(error.plugin()),
        };
        if self.needs_audit()
            && let Err(error) = Box::pin(self.audit(outcome, &subject)).await
            && let Ok(read) = &result
        {
            self.count(Outcome::Failed, &subject);
            return Err(ReadError::Failed {
                plugin: read.plugin.id.clone(),
                cause: format!("the audit line cannot be written to stderr: {error}"),
            });
        }
        self.count(outcome, &subject);
        result
    }

    /// Not every error names its plugin, so the URI is routed once more.
    fn unserved(&self, plugin: Option<&str>) -> Subject<'a> {
        let (state, uri) = (self.plugins.state(), Uri::parse(self.uri).ok());
        let index = match plugin {
            Some(id) => state.position(id),
            None => (uri.as_ref()).and_then(|uri| Some(state.router.route(uri)?.plugin)),
        };
        let slot = index.map(|index| &state.slots[index]);
        let plugin = slot.map(|slot| slot.id.as_str()).or(plugin);
        Subject {
            uri: uri.map_or(clipped(self.uri, MAX_URI_BYTES).into(), |uri| {
                uri.to_string().into()
            }),
            plugin: plugin.map(|id| id.to_owned().into()),
            meter: slot.map(|slot| Cow::Owned(slot.meter.clone())),
        }
    }

    fn needs_audit(&self) -> bool {
        !self.is_audited && self.plugins.state().config.telemetry.audit
    }

    async fn audit(&mut self, outcome: Outcome, subject: &Subject<'_>) -> io::Result<()> {
        let place = audit::reserve().await?;
        self.is_audited = true;
        place.write(&self.record(outcome, subject)).await
    }

    fn count(&mut self, outcome: Outcome, subject: &Subject<'_>) {
        self.is_counted = true;
        let (telemetry, record) = (self.telemetry, self.record(outcome, subject));
        let meter = subject
            .meter
            .as_deref()
            .map_or(&telemetry.unrouted, Arc::as_ref);
        meter.record(outcome, record.took);
        if telemetry.traces().is_some() {
            traces::note_read(&record);
        }
    }

    fn record<'s>(&'s self, outcome: Outcome, subject: &'s Subject<'_>) -> ReadRecord<'s> {
        ReadRecord {
            account: self.account,
            uri: &subject.uri,
            plugin: subject.plugin.as_deref(),
            outcome,
            took: self.began.elapsed(),
        }
    }
}

impl Drop for Observed<'_> {
    fn drop(&mut self) {
        if !self.is_counted {
            let subject = self.unserved(None);
            if self.needs_audit() {
                audit::write_or_drop(&self.record(Outcome::Cancelled, &subject));
            }
            self.count(Outcome::Cancelled, &subject);
        }
    }
}

impl<'a> Subject<'a> {
    fn of(read: &'a Read) -> Self {
        Self {
            uri: Cow::Borrowed(&read.request.uri),
            plugin: Some(Cow::Borrowed(&read.plugin.id)),
            meter: Some(Cow::Borrowed(&read.plugin.meter)),
        }
    }
}

fn outcome_of(result: &Result<Read, ReadError>) -> Outcome {
    match result.as_ref().map(|read| read.origin) {
        Ok(Origin::Hit) => Outcome::Hit,
        Ok(Origin::Stale) => Outcome::Stale,
        Ok(Origin::Miss) => Outcome::Miss,
        Err(ReadError::NotFound) => Outcome::NotFound,
        Err(ReadError::Invalid(_)) => Outcome::Invalid,
        Err(ReadError::Denied { .. }) => Outcome::Denied,
        Err(
            ReadError::Failed { .. } | ReadError::TimedOut { .. } | ReadError::Unavailable { .. },
        ) => Outcome::Failed,
        Err(ReadError::Busy { .. }) => Outcome::Busy,
    }
}
