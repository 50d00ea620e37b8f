//! Which of an index's resources a caller may read.
//!
//! This decides what is counted and proposed. Each hit is checked once more, by its read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use quick_cache::sync::Cache;

use super::snapshot::Entry;
use crate::base::account::Account;
use crate::service::error::ReadError;
use crate::service::plugins::State;

const REMEMBERED_ACCOUNTS: usize = 256;
/// For checks that must be made again at each search.
const PATIENCE: Duration = Duration::from_secs(2);
/// After that, only resources that match are checked.
const PATIENCE_FOR_MATCHES: Duration = Duration::from_secs(5);

/// By the entries' serial numbers.
type Verdicts = Arc<Vec<Option<bool>>>;

/// The verdicts that read no data, and so cannot change: for each account, and for anyone.
pub struct Audiences(Cache<Option<Arc<Account>>, Verdicts>);

/// One caller's, for one search.
pub struct Audience<'a> {
    all: &'a Audiences,
    state: &'a State,
    position: usize,
    account: &'a Arc<Account>,
    /// Anyone's and the account's, each with whether it has grown.
    known: [(Verdicts, bool); 2],
    spent: Duration,
    /// Whether any resource was left without a verdict. If only matches counted, this would tell
    /// of their words.
    pub has_failed: bool,
}

impl Audiences {
    /// For the plugin at `position`, whose `roles` let `account` in.
    pub fn of<'a>(
        &'a self,
        account: &'a Arc<Account>,
        state: &'a State,
        position: usize,
    ) -> Audience<'a> {
        let known = |key| (self.0.get(&key).unwrap_or_default(), false);
        Audience {
            known: [None, Some(account.clone())].map(known),
            all: self,
            state,
            position,
            account,
            spent: Duration::ZERO,
            has_failed: false,
        }
    }
}

impl Default for Audiences {
    fn default() -> Self {
        Self(Cache::new(REMEMBERED_ACCOUNTS))
    }
}

impl Audience<'_> {
    /// False also where there is no telling.
    pub async fn may_read(&mut self, entry: &Entry, matches: impl Fn(&Entry) -> bool) -> bool {
        let serial = entry.serial as usize;
        match self
            .known
            .iter()
            .find_map(|(verdicts, _)| *verdicts.get(serial)?)
        {
            Some(verdict) => verdict,
            None => self.has_time_for(|| matches(entry)) && Box::pin(self.check(entry)).await,
        }
    }

    fn has_time_for(&mut self, is_match: impl FnOnce() -> bool) -> bool {
        self.has_failed |= self.spent >= PATIENCE;
        self.spent < PATIENCE || (self.spent < PATIENCE_FOR_MATCHES && is_match())
    }

    async fn check(&mut self, entry: &Entry) -> bool {
        let began = Instant::now();
        let (state, uri, account) = (self.state, &entry.listed.uri, self.account);
        let (is_allowed, lasts, is_personal) =
            match state.check_offered(self.position, uri, account).await {
                Ok(granted) => (
                    true,
                    !granted.verdict().read_data,
                    granted.verdict().asked_about_account,
                ),
                Err(ReadError::Denied { .. }) => (
                    false,
                    state.always_denies(self.position, uri, account).await,
                    true,
                ),
                Err(ReadError::NotFound) => (false, false, true),
                Err(error) => {
                    state.log_cause(&error, account, uri);
                    self.has_failed = true;
                    (false, false, true)
                }
            };
        if !lasts {
            self.spent += began.elapsed();
            return is_allowed;
        }
        let (verdicts, has_grown) = &mut self.known[usize::from(is_personal)];
        let (verdicts, serial) = (Arc::make_mut(verdicts), entry.serial as usize);
        verdicts.resize(verdicts.len().max(serial + 1), None);
        (verdicts[serial], *has_grown) = (Some(is_allowed), true);
        is_allowed
    }
}

impl Drop for Audience<'_> {
    fn drop(&mut self) {
        for (key, (verdicts, has_grown)) in [None, Some(self.account.clone())]
            .into_iter()
            .zip(&self.known)
        {
            if *has_grown {
                self.all.0.insert(key, verdicts.clone());
            }
        }
    }
}
