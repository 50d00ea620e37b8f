//! Steps two and three of a read. Every URI that leaves the host passes through here.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Plugin, State};
use crate::backends::sandbox::{Failure, Verdict};
use crate::base::account::Account;
use crate::base::content::Request;
use crate::base::text::clipped;
use crate::model::routing::{CatalogTemplate, Route, Uri};
use crate::service::error::ReadError;

/// Leaves room for the cause in a line of the log.
const MAX_LOGGED_URI_BYTES: usize = 2048;

/// Proof that a caller may have a resource. Only this file makes one, and none can be altered.
#[derive(Clone)]
pub struct Granted<'a> {
    plugin: Cow<'a, Arc<Plugin>>,
    account: Cow<'a, Arc<Account>>,
    index: usize,
    request: Request,
    verdict: Verdict,
}

/// Lets the indexer have a listed resource as nobody, with no access check. It opens neither the
/// cache nor the fleet, and what it yields must go nowhere but into an index.
pub struct IndexPass(Granted<'static>);

/// What a provider is called for contents with. No other file can implement it.
pub trait Permit: private::Sealed + Send + Sync {
    fn plugin(&self) -> &Arc<Plugin>;
    fn account(&self) -> &Arc<Account>;
    fn request(&self) -> &Request;
}

mod private {
    pub trait Sealed {}
    impl Sealed for super::Granted<'_> {}
    impl Sealed for super::IndexPass {}
}

impl Permit for Granted<'_> {
    fn plugin(&self) -> &Arc<Plugin> {
        &self.plugin
    }

    fn account(&self) -> &Arc<Account> {
        &self.account
    }

    fn request(&self) -> &Request {
        &self.request
    }
}

impl Permit for IndexPass {
    fn plugin(&self) -> &Arc<Plugin> {
        self.0.plugin()
    }

    fn account(&self) -> &Arc<Account> {
        self.0.account()
    }

    fn request(&self) -> &Request {
        self.0.request()
    }
}

impl IndexPass {
    /// None unless `uri` leads to this version of `plugin`.
    pub fn issue(state: &State, plugin: &Arc<Plugin>, uri: &Uri) -> Option<Self> {
        let route = state.router.route(uri)?;
        let serving = state.serving(route.plugin)?;
        Arc::ptr_eq(&serving.plugin, plugin).then(|| {
            Self(Granted {
                plugin: Cow::Owned(plugin.clone()),
                account: Cow::Owned(Arc::default()),
                index: route.plugin,
                request: route.request,
                verdict: Verdict::PERSONAL,
            })
        })
    }
}

impl Granted<'_> {
    /// The plugin's position in the state that granted this.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn into_request(self) -> Request {
        self.request
    }

    pub fn into_owned(self) -> Granted<'static> {
        Granted {
            plugin: Cow::Owned(self.plugin.into_owned()),
            account: Cow::Owned(self.account.into_owned()),
            index: self.index,
            request: self.request,
            verdict: self.verdict,
        }
    }
}

impl State {
    /// Routes `uri`, and checks that `account` may read it.
    pub async fn authorize<'a>(
        &'a self,
        uri: &Uri,
        account: &'a Arc<Account>,
    ) -> Result<Granted<'a>, ReadError> {
        match self.router.route(uri) {
            Some(route) => self.check_access(route, account).await,
            None => Err(match self.why_unrouted(uri, account) {
                ReadError::NotFound => (Box::pin(self.query_mistake(uri, account)).await)
                    .map_or(ReadError::NotFound, ReadError::Invalid),
                other => other,
            }),
        }
    }

    /// Whether `account`, whom the plugin at `index` admits, may know of one of its templates.
    pub fn shows(&self, index: usize, entry: &CatalogTemplate, account: &Account) -> bool {
        account.has_any_of(entry.roles()) && self.router.may_offer(index, entry)
    }

    /// What is wrong with the query of `uri`, for a caller who may read it without one.
    async fn query_mistake(&self, uri: &Uri, account: &Arc<Account>) -> Option<String> {
        let (bare, query) = uri.as_str().split_once('?')?;
        let bare = Uri::parse(bare).ok()?;
        let route = self.router.route(&bare)?;
        let plugin = self.check_access(route, account).await.ok()?.index;
        Some(self.router.query_mistake(plugin, &bare, query))
    }

    /// Clients are not told the cause, so the log is.
    pub fn log_cause(&self, error: &ReadError, account: &Account, uri: &Uri) {
        // A plugin that is down has said why once already.
        let index = error.plugin().and_then(|id| self.position(id));
        if let Some(running) = index.and_then(|index| self.serving(index)) {
            let uri = clipped(uri.as_str(), MAX_LOGGED_URI_BYTES);
            (running.plugin.log()).outcome(&format!("{uri} for {}: {error}", account.label()));
        }
    }

    /// Applies the plugin's `roles` and the template's, then asks `check-access`: for the route, and for
    /// each URI that its source could mistake it for.
    async fn check_access<'a>(
        &'a self,
        route: Route,
        account: &'a Arc<Account>,
    ) -> Result<Granted<'a>, ReadError> {
        let (plugin, mut verdict) = self.check_route(&route, account).await?;
        for uri in self.router.lookalikes(&route) {
            match self.router.route(&uri) {
                Some(other) => {
                    let (_, other) = Box::pin(self.check_route(&other, account)).await?;
                    verdict = verdict.and(other);
                }
                None => self.check_owners(&uri, account)?,
            }
            verdict = verdict.and(Verdict::PERSONAL);
        }
        Ok(Granted {
            plugin: Cow::Borrowed(plugin),
            account: Cow::Borrowed(account),
            index: route.plugin,
            request: route.request,
            verdict,
        })
    }

    /// Checks a URI that the plugin at `index` put forward. It may not speak for others.
    pub async fn check_offered<'a>(
        &'a self,
        index: usize,
        uri: &Uri,
        account: &'a Arc<Account>,
    ) -> Result<Granted<'a>, ReadError> {
        let route = self.router.route(uri).filter(|route| route.plugin == index);
        self.check_access(route.ok_or(ReadError::NotFound)?, account)
            .await
    }

    /// Like [`Self::check_offered`] for a URI among a result's contents, which needs no
    /// route: a part of a resource may have a name without being readable on its own.
    pub async fn check_among_contents<'a>(
        &'a self,
        index: usize,
        uri: &Uri,
        account: &'a Arc<Account>,
    ) -> Result<Granted<'a>, ReadError> {
        if self.router.route(uri).is_some() || !self.router.may_serve(index, uri) {
            return self.check_offered(index, uri, account).await;
        }
        (self.check_access(Route::unlisted(index, uri), account)).await
    }

    /// Whether the plugin at `index` keeps `uri` from `account` whatever its data holds.
    pub async fn always_denies(&self, index: usize, uri: &Uri, account: &Arc<Account>) -> bool {
        let route = self.router.route(uri).filter(|route| route.plugin == index);
        let (Some(route), Some(running)) = (route, self.serving(index)) else {
            return true;
        };
        if !account.has_any_of(self.router.roles_of(&route)) {
            return true;
        }
        let verdict = running.plugin.check_access(&route.request, account);
        (verdict.await).is_ok_and(|verdict| !verdict.allowed && !verdict.read_data)
    }

    async fn check_route(
        &self,
        route: &Route,
        account: &Arc<Account>,
    ) -> Result<(&Arc<Plugin>, Verdict), ReadError> {
        let plugin = self.enter(route.plugin, account)?;
        let roles = self.router.roles_of(route);
        if !account.has_any_of(roles) {
            return Err(ReadError::NotFound);
        }
        match plugin.check_access(&route.request, account).await {
            Ok(verdict) if verdict.allowed && !roles.is_empty() => {
                Ok((plugin, verdict.and(Verdict::PERSONAL)))
            }
            Ok(verdict) if verdict.allowed => Ok((plugin, verdict)),
            Ok(_) => Err(ReadError::Denied {
                plugin: plugin.id.clone(),
                cause: "its `check-access` said forbidden".into(),
            }),
            Err(outage @ (Failure::Busy(_) | Failure::Unavailable(_))) => {
                Err(ReadError::of(&plugin.id, outage))
            }
            // Not even `invalid-request` may tell a caller without access anything.
            Err(failure) => Err(ReadError::of(
                &plugin.id,
                Failure::Failed(format!("in `check-access`: {failure}")),
            )),
        }
    }

    /// The plugin that the router knows as `index`, if it is serving and open to `account`.
    /// Its `roles` come first, so that those whom they keep out learn nothing of its state.
    fn enter(&self, index: usize, account: &Account) -> Result<&Arc<Plugin>, ReadError> {
        let (id, entry) = self.owner_of(index);
        if !account.has_any_of(&entry.roles) {
            return Err(ReadError::Denied {
                plugin: id.to_owned(),
                cause: format!("the caller has none of the roles {:?}", entry.roles),
            });
        }
        let cause = match entry.enabled.then(|| self.serving(index)) {
            Some(Some(running)) => return Ok(&running.plugin),
            Some(None) => self.problem(index).unwrap_or("it is still loading"),
            None => "it is not enabled, and its `roles` keep its `uris` closed",
        };
        Err(ReadError::Unavailable {
            plugin: id.to_owned(),
            cause: cause.to_owned(),
        })
    }

    /// Fails as a read would if a plugin that `uris` reserves `uri` for had it.
    fn check_owners(&self, uri: &Uri, account: &Account) -> Result<(), ReadError> {
        let owners = self.router.owners(uri);
        // An entry that is turned off has no say in a prefix that an enabled one shares.
        let enabled = owners.partition_point(|owner| *owner < self.slots.len());
        let owners = if enabled > 0 {
            &owners[..enabled]
        } else {
            owners
        };
        (owners.iter()).try_for_each(|owner| self.enter(*owner, account).map(drop))
    }

    /// "Not found" is an answer only where no plugin that is down could have `uri`, and
    /// where it does not tell an outsider which URIs a plugin with `roles` lacks.
    pub fn why_unrouted(&self, uri: &Uri, account: &Account) -> ReadError {
        let could_have_it = |index: &usize| {
            let slot = &self.slots[*index];
            self.router.may_serve(*index, uri)
                && (slot.admits(account) || self.router.lists_beside(*index, uri))
        };
        let mut candidates = (0..self.slots.len()).filter(could_have_it);
        let others = || candidates.find_map(|index| self.enter(index, account).err());
        (self.check_owners(uri, account).err())
            .or_else(others)
            .unwrap_or(ReadError::NotFound)
    }
}
