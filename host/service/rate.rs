//! A rate limit for each account. Anonymous callers share one.

use std::num::NonZeroU32;

use governor::{DefaultKeyedRateLimiter, Quota};

use crate::account::Account;

/// Past this many accounts, those that have been idle are forgotten.
const TIDY_ABOVE: usize = 10_000;

pub struct RateLimit(DefaultKeyedRateLimiter<Option<String>>);

impl RateLimit {
    /// A second's worth may come at once.
    pub fn new(per_second: NonZeroU32) -> Self {
        Self(DefaultKeyedRateLimiter::keyed(Quota::per_second(
            per_second,
        )))
    }

    pub fn admits(&self, account: &Account) -> bool {
        if self.0.len() > TIDY_ABOVE {
            self.0.retain_recent();
        }
        self.0.check_key(&account.id).is_ok()
    }
}
