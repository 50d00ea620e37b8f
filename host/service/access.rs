//! Steps two and three of a read. Every URI that leaves the host passes through here.

use std::sync::Arc;

use super::{Plugin, ReadError, State};
use crate::account::Account;
use crate::content::Request;
use crate::routing::{Route, Uri};
use crate::sandbox::{Failure, Verdict};

/// Proof that a caller may have a resource. Only this module makes one, and the cache
/// cannot be asked for contents without it.
pub struct Granted<'a> {
    pub plugin: &'a Arc<Plugin>,
    pub account: &'a Arc<Account>,
    pub route: Route<'a>,
    pub verdict: Verdict,
    _sealed: (),
}

impl State {
    pub(super) fn route(&self, uri: &Uri) -> Result<Route<'_>, ReadError> {
        self.router.route(uri).ok_or_else(|| {
            let owners = self.router.owners(uri);
            match owners.iter().find(|owner| self.serving(**owner).is_none()) {
                Some(owner) => self.down(*owner),
                None => ReadError::NotFound,
            }
        })
    }

    /// Applies the plugin's `roles`, then asks its `check-access`.
    pub(super) async fn check_access<'a>(
        &'a self,
        route: Route<'a>,
        account: &'a Arc<Account>,
    ) -> Result<Granted<'a>, ReadError> {
        let slot = &self.slots[route.plugin];
        let plugin = &self
            .serving(route.plugin)
            .ok_or_else(|| self.down(route.plugin))?
            .plugin;
        let denied = |cause: String| ReadError::Denied {
            plugin: slot.id.clone(),
            cause,
        };
        if !slot.admits(account) {
            return Err(denied(format!(
                "the caller has none of the roles {:?}",
                slot.config.roles
            )));
        }
        match plugin.provider.check_access(&route.request, account).await {
            Ok(verdict) if verdict.allowed => Ok(Granted {
                plugin,
                account,
                route,
                verdict,
                _sealed: (),
            }),
            Ok(_) => Err(denied("its `check-access` said forbidden".into())),
            Err(busy @ Failure::Busy(_)) => Err(ReadError::of(plugin, busy)),
            // Not even `invalid-request` may tell a caller without access anything.
            Err(failure) => Err(ReadError::of(
                plugin,
                Failure::Failed(format!("in `check-access`: {failure}")),
            )),
        }
    }

    /// Checks a URI that the plugin at `index` put forward. It may not speak for others.
    pub(super) async fn check_offered<'a>(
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
    pub(super) async fn check_among_contents<'a>(
        &'a self,
        index: usize,
        uri: &Uri,
        account: &'a Arc<Account>,
    ) -> Result<Granted<'a>, ReadError> {
        if self.router.route(uri).is_some() || !self.router.may_serve(index, uri) {
            return self.check_offered(index, uri, account).await;
        }
        let request = Request {
            uri: uri.to_string(),
            template: None,
            variables: Vec::new(),
        };
        self.check_access(
            Route {
                plugin: index,
                request,
                mime_type: None,
            },
            account,
        )
        .await
    }

    fn down(&self, index: usize) -> ReadError {
        ReadError::Failed {
            plugin: self.slots[index].id.clone(),
            cause: format!(
                "it is down: {}",
                self.problem(index).unwrap_or("it is still loading")
            ),
        }
    }
}
