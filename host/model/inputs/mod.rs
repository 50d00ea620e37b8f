//! What a call observed, and the one rule that says how long that stays true.
//!
//! Stored results, warm instances, catalogs and subscriptions all hold [`Inputs`]
//! and ask it the same questions, so none of them can be laxer than another.

mod check;
mod files;
mod fleet;
mod invalidations;
mod portable;
mod recorder;
mod sources;
mod tracker;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use check::{Check, SharedCheck};
pub use files::{Depth, Files, Seen};
pub use fleet::Batch;
pub use invalidations::{Invalidations, Watermark};
pub use portable::PortableInputs;
pub use recorder::Recorder;
pub use sources::{CachePolicy, Dependency, Unobservable};
pub use tracker::Tracker;

use crate::base::account::{Account, Question};

/// Everything that a result was made from.
#[derive(Debug)]
pub struct Inputs {
    /// When the call began. Lifetimes count from here.
    pub began: Instant,
    /// Account questions in the order first asked, each with its answer.
    pub answers: Vec<(Question, Option<String>)>,
    /// Whether there were more questions than `answers` holds.
    untracked_answers: bool,
    pub files: Arc<Files>,
    pub dependencies: Vec<Arc<dyn Dependency>>,
    pub unobservables: Vec<Unobservable>,
    /// The strictest policy of all upstream replies.
    pub upstream: Option<CachePolicy>,
    /// Requests that the guest may have given up on, and answered without.
    unanswered_requests: usize,
    /// Always includes `plugin:ID`.
    pub tags: Vec<Arc<str>>,
    /// What the provider declared.
    pub max_age: Option<Duration>,
    unstable: Option<Cow<'static, str>>,
    /// Whether a granted source could not be reached.
    pub met_outage: bool,
    /// The invalidations that `tags` is known to have survived.
    pub watermark: Watermark,
}

/// How long a result lives if none of its inputs is seen to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime<'a> {
    Permanent,
    Until(Instant),
    /// It is out of date as soon as it is made.
    None(Unstorable<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unstorable<'a> {
    #[error("an upstream reply said no-store")]
    NoStore,
    #[error("it read {0} and asked for the caller's id or a claim")]
    MayFollowRules(&'a str),
    #[error("the provider declared max-age 0")]
    MaxAgeZero,
    #[error("it read {0} and declared no max-age")]
    Unobservable(&'a str),
    #[error("an upstream reply gave no freshness, and it declared no max-age")]
    NoFreshness,
}

/// Whether something made from these inputs may be used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Fresh,
    /// Nothing has changed, but its lifetime ended this long ago.
    Expired(Duration),
    Invalid,
}

/// A [`Freshness`] that may still depend on an answer. It borrows nothing, so it can be awaited
/// after a lock on the inputs is released.
pub struct Validation {
    so_far: Freshness,
    check: Check,
}

impl Inputs {
    pub fn new(began: Instant, watermark: Watermark, plugin_tag: Arc<str>) -> Self {
        Self {
            began,
            answers: Vec::new(),
            untracked_answers: false,
            files: Arc::default(),
            dependencies: Vec::new(),
            unobservables: Vec::new(),
            upstream: None,
            unanswered_requests: 0,
            tags: vec![plugin_tag],
            max_age: None,
            unstable: None,
            met_outage: false,
            watermark,
        }
    }

    /// Whether `account` would have answered every question the same way.
    pub fn shared_with(&self, account: &Account) -> bool {
        let alike = |(question, answer): &(_, Option<String>)| {
            account.answer(question) == answer.as_deref()
        };
        !self.untracked_answers && self.answers.iter().all(alike)
    }

    pub fn asked_about_account(&self) -> bool {
        self.untracked_answers || !self.answers.is_empty()
    }

    fn asked_who_calls(&self) -> bool {
        let mut questions = self.answers.iter().map(|(question, _)| question);
        questions.any(|question| matches!(question, Question::Id | Question::Claim(_)))
    }

    /// Whether the call read anything that can change, besides the account.
    pub fn read_data(&self) -> bool {
        self.files.count() > 0
            || !self.dependencies.is_empty()
            || self.lifetime() != Lifetime::Permanent
            || self.instability().is_some()
    }

    pub fn validate(&self, now: Instant, invalidations: &Invalidations) -> Validation {
        let so_far = match self.lifetime() {
            Lifetime::None(_) => Freshness::Invalid,
            Lifetime::Until(end) if now >= end => Freshness::Expired(now - end),
            Lifetime::Until(_) | Lifetime::Permanent => Freshness::Fresh,
        };
        // The fleet's lease must be checked before the tags. Otherwise an invalidation could
        // arrive after the tags had passed, renew the lease, and go unnoticed.
        let is_usable = so_far != Freshness::Invalid
            && !invalidations.may_have_missed(self.began, now)
            && self.instability().is_none();
        Validation {
            so_far,
            check: Check::that(is_usable).and(|| self.check(invalidations)),
        }
    }

    pub fn lifetime(&self) -> Lifetime<'_> {
        if self.upstream.is_some_and(|policy| policy.no_store) {
            return Lifetime::None(Unstorable::NoStore);
        }
        // A revocation must not wait for `max-age`.
        if let Some(source) = self.unobservables.iter().find(|it| it.may_hold_rules)
            && self.asked_who_calls()
        {
            return Lifetime::None(Unstorable::MayFollowRules(&source.name));
        }
        match (self.max_age, self.unobservables.first(), self.upstream) {
            (Some(Duration::ZERO), ..) => Lifetime::None(Unstorable::MaxAgeZero),
            (Some(max_age), ..) => Lifetime::Until(self.began + max_age),
            (None, Some(source), _) => Lifetime::None(Unstorable::Unobservable(&source.name)),
            (None, None, Some(policy)) => (policy.fresh_until)
                .map_or(Lifetime::None(Unstorable::NoFreshness), Lifetime::Until),
            (None, None, None) => Lifetime::Permanent,
        }
    }

    /// Whether a result could be kept at all, were nothing to change.
    pub fn is_storable(&self) -> bool {
        self.instability().is_none() && !matches!(self.lifetime(), Lifetime::None(_))
    }

    /// Why these observations may not describe the result, if they may not.
    pub fn instability(&self) -> Option<&str> {
        if self.unstable.is_some() {
            self.unstable.as_deref()
        } else if self.unanswered_requests > 0 {
            Some("it did not read an upstream reply to its end")
        } else if self.files.overflowed() {
            Some("it touched more files than the host keeps track of")
        } else if self.files.unsettled() {
            Some("a file that it read had changed less than 2 s before")
        } else {
            None
        }
    }

    /// Whether a tag was invalidated, or a file or another source changed, since the call began.
    pub fn check(&self, invalidations: &Invalidations) -> Check {
        let check = Check::that(!self.invalidated(invalidations)).and(|| self.files.check());
        (self.dependencies.iter()).fold(check, |check, source| check.and(|| source.check()))
    }

    /// Whether nothing but a change to its files, or its plugin's own tag, can end it.
    pub fn has_only_files(&self) -> bool {
        self.lifetime() == Lifetime::Permanent
            && self.dependencies.is_empty()
            && self.tags.len() == 1
            && !self.asked_about_account()
    }

    /// For recording. Files are shared only once their call has ended.
    pub fn files_mut(&mut self) -> &mut Files {
        Arc::make_mut(&mut self.files)
    }

    pub fn invalidated(&self, invalidations: &Invalidations) -> bool {
        invalidations.affect(&self.tags, &self.watermark)
    }

    /// Whether an upstream reply must stay out of shared caches.
    pub fn private_upstream(&self) -> bool {
        self.upstream
            .is_some_and(|policy| policy.private || policy.no_store)
    }

    /// Keeps the first reason, which is usually the cause of any others.
    pub fn mark_unstable(&mut self, reason: impl Into<Cow<'static, str>>) {
        self.unstable.get_or_insert_with(|| reason.into());
    }

    /// The memory that holding these inputs takes, allocator overhead included.
    pub fn weight(&self) -> usize {
        const PER_ITEM: usize = 64;
        let answers = self.answers.iter().map(|(question, answer)| {
            2 * PER_ITEM + question.subject().len() + answer.as_ref().map_or(0, String::len)
        });
        let tags = self.tags.iter().map(|tag| PER_ITEM + tag.len());
        size_of::<Self>()
            + size_of::<Files>()
            + answers.chain(tags).sum::<usize>()
            + self.dependencies.len() * 2 * PER_ITEM
            + self.files.weight()
    }
}

impl Validation {
    /// Asks whatever has to be asked.
    pub async fn freshness(self) -> Freshness {
        match self.check.is_unchanged().await {
            true => self.so_far,
            false => Freshness::Invalid,
        }
    }

    /// Whether it is fresh as far as can be told without asking. That is enough for storing a
    /// result, which is validated again before it is served.
    pub fn may_be_fresh(&self) -> bool {
        self.so_far == Freshness::Fresh && !self.check.is_known_to_have_changed()
    }
}
