//! Checks a running provider against the contract.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::backends::sandbox::{Converter, Failure};
use crate::base::account::Account;
use crate::base::content::{Request, Variable};
use crate::model::routing::{Catalog, CatalogTemplate};
use crate::service::{Origin, Plugin, ReadError, Running, Service};

const UNKNOWN_URI: &str = "purvey-test://no-such-resource";
/// Converts to text and to any integer of 32 bits, and is unlikely to name anything.
const UNKNOWN_VALUE: &str = "987654321";

/// What one plugin did.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub plugin: String,
    pub resources: usize,
    pub templates: usize,
    pub tools: Vec<String>,
    pub accounts: Vec<AccountReport>,
    /// The median time of a read that ran the provider, and of one served from the cache.
    pub miss_micros: Option<u64>,
    pub hit_micros: Option<u64>,
    /// What the contract allows, but the author may not intend.
    pub notes: BTreeSet<String>,
    pub problems: Vec<String>,
}

/// How the listed URIs went for one caller.
#[derive(Debug, Default, Serialize)]
pub struct AccountReport {
    pub account: String,
    pub read: usize,
    pub denied: usize,
    pub failed: usize,
}

/// Reads all that `running` lists, and `extra_uris`, as each of `accounts`; then asks for what it
/// does not have.
pub async fn check(
    service: &Arc<Service>,
    running: &Running,
    accounts: &[Arc<Account>],
    extra_uris: &[&str],
) -> Report {
    if let Some(converter) = running.plugin.converter() {
        return check_converter(&running.plugin.id, converter).await;
    }
    let catalog = running.catalog();
    let mut check = Check {
        service,
        plugin: &running.plugin,
        report: Report {
            plugin: running.plugin.id.clone(),
            resources: catalog.resources().len(),
            templates: catalog.templates.len(),
            ..Report::default()
        },
        misses: Vec::new(),
        hits: Vec::new(),
        readable: BTreeSet::new(),
        denied: BTreeSet::new(),
    };
    if catalog.resources().len() == 0 && catalog.templates.is_empty() {
        check.report.problems.push("the catalog is empty".into());
    }
    let state = service.state().clone();
    let tools = state
        .position(&running.plugin.id)
        .map(|index| state.tools_of(index));
    for tool in tools.into_iter().flatten() {
        match tool {
            Ok(name) => check.report.tools.push(name),
            Err(problem) => check.report.problems.push(problem),
        }
    }
    for account in accounts {
        let mut uris = check.listed_for(account).await;
        uris.extend(extra_uris.iter().map(ToString::to_string));
        check.read_all(uris, account).await;
        check.ask_for_unknown_uri(account).await;
        for template in catalog.templates.iter() {
            check.ask_for_unknown_instance(template, account).await;
        }
    }
    check.finish()
}

/// Compiles and runs it, which loading may have put off.
async fn check_converter(id: &str, converter: &Converter) -> Report {
    let in_use = BTreeSet::from_iter(converter.media_types());
    let problem = match converter.ask_media_types().await {
        Ok(answer) if BTreeSet::from_iter(&answer) == in_use => None,
        Ok(answer) => Some(format!(
            "`media-types` gives {answer:?}; give the same, in lower case, there and in any custom section"
        )),
        Err(error) => Some(format!("{error:#}")),
    };
    Report {
        plugin: id.to_owned(),
        problems: Vec::from_iter(problem),
        ..Report::default()
    }
}

struct Check<'a> {
    service: &'a Arc<Service>,
    plugin: &'a Plugin,
    report: Report,
    misses: Vec<Duration>,
    hits: Vec<Duration>,
    readable: BTreeSet<String>,
    denied: BTreeSet<String>,
}

impl Check<'_> {
    /// Asks the provider itself, since the host's list would hide what `check-access` fails on.
    async fn listed_for(&mut self, account: &Arc<Account>) -> Vec<String> {
        let listing = self.plugin.listing(account).await;
        let catalog = listing.map(|listing| listing.catalog);
        let catalog = catalog.unwrap_or_else(|error| {
            self.fail("the catalog", account, format!("{error:#}"));
            Arc::<Catalog>::default()
        });
        for problem in &catalog.problems {
            self.fail("the catalog", account, problem);
        }
        let listed = catalog.resources();
        listed.map(|listed| listed.resource.uri.clone()).collect()
    }

    async fn read_all(&mut self, uris: Vec<String>, account: &Arc<Account>) {
        let mut tally = AccountReport {
            account: account.label().into(),
            ..AccountReport::default()
        };
        for uri in uris {
            match self.read_twice(&uri, account).await {
                Ok(()) => {
                    tally.read += 1;
                    self.readable.insert(uri);
                }
                Err(ReadError::Denied { .. }) => {
                    tally.denied += 1;
                    self.denied.insert(uri);
                }
                Err(error) => {
                    tally.failed += 1;
                    self.fail(&uri, account, error);
                }
            }
        }
        self.report.accounts.push(tally);
    }

    /// The second read shows whether the first was stored.
    async fn read_twice(&mut self, uri: &str, account: &Arc<Account>) -> Result<(), ReadError> {
        for _ in 0..2 {
            let started = Instant::now();
            let read = self.service.read(account, uri).await?;
            if read.origin != Origin::Miss {
                self.hits.push(started.elapsed());
                break;
            }
            self.misses.push(started.elapsed());
            if let Some(reason) = self.service.why_not_stored(&read) {
                self.report
                    .notes
                    .insert(format!("a result was not stored: {reason}"));
                break;
            }
        }
        Ok(())
    }

    async fn ask_for_unknown_uri(&mut self, account: &Arc<Account>) {
        let request = Request {
            uri: UNKNOWN_URI.into(),
            ..Request::default()
        };
        if self.has_content(&request, account).await {
            self.fail(
                UNKNOWN_URI,
                account,
                "it has content for a URI that it never offered",
            );
        }
    }

    async fn ask_for_unknown_instance(&mut self, entry: &CatalogTemplate, account: &Arc<Account>) {
        let variable = |name: &str| Variable {
            name: name.into(),
            value: UNKNOWN_VALUE.into(),
        };
        let variables: Vec<_> = entry.template.required_names().map(variable).collect();
        let request = Request {
            uri: entry.template.expand(&variables),
            template: Some(entry.offered.about.name.clone()),
            variables,
            mime_type: None,
        };
        let is_allowed = match self.plugin.check_access(&request, account).await {
            Ok(verdict) => verdict.allowed,
            Err(Failure::InvalidRequest(_)) => false,
            Err(failure) => {
                self.fail(
                    &request.uri,
                    account,
                    format!("in `check-access`: {failure}"),
                );
                false
            }
        };
        if is_allowed && self.has_content(&request, account).await && !request.variables.is_empty()
        {
            self.report
                .notes
                .insert(format!("{} has content, though it is made up", request.uri));
        }
    }

    /// What is unknown may be not found or invalid, but must not be a failure.
    async fn has_content(&mut self, request: &Request, account: &Arc<Account>) -> bool {
        match self.plugin.has_contents(request, account).await {
            Ok(has_contents) => has_contents,
            Err(Failure::InvalidRequest(_)) => false,
            Err(failure) => {
                self.fail(
                    &request.uri,
                    account,
                    format!("expected not found, but it failed: {failure}"),
                );
                false
            }
        }
    }

    fn fail(&mut self, subject: &str, account: &Account, cause: impl std::fmt::Display) {
        self.report
            .problems
            .push(format!("{subject}, as {}: {cause}", account.label()));
    }

    fn finish(mut self) -> Report {
        let mut unread = self.denied.difference(&self.readable);
        if let Some(first) = unread.next() {
            let count = 1 + unread.count();
            self.report.notes.insert(format!(
                "no configured account may read {count} of the URIs, such as {first}, so they are untested"
            ));
        }
        Report {
            miss_micros: median_micros(self.misses),
            hit_micros: median_micros(self.hits),
            ..self.report
        }
    }
}

fn median_micros(mut times: Vec<Duration>) -> Option<u64> {
    times.sort_unstable();
    times
        .get(times.len() / 2)
        .map(|time| time.as_micros() as u64)
}
