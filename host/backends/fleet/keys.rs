//! The names of shared results. They are digests, so Redis's keys spell nothing out.

use std::hash::{Hash, Hasher};

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::base::account::{Account, Question};
use crate::base::content::Request;
use crate::model::config::PluginConfig;

/// Equal on two replicas only if their plugin would make the same results.
pub struct Fingerprint(String);

/// Names a result, whoever it is for.
pub struct ResultName(String);

impl Fingerprint {
    pub fn new(id: &str, component_digest: &str, config: &PluginConfig) -> Self {
        // Another credential may see other data, so secrets count, but only inside the digest.
        let mut grants = Sha256Hasher::default();
        config.allow.hash(&mut grants);
        Self(digest(&(
            // Another release may serialise contents in another way.
            env!("CARGO_PKG_VERSION"),
            id,
            component_digest,
            config.configuration_json(),
            hex::encode(grants.0.finalize()),
        )))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn result_name(&self, request: &Request) -> ResultName {
        ResultName(digest(&(&self.0, request)))
    }
}

impl ResultName {
    /// The key of the set of question lists that calls for this result have asked.
    pub(super) fn questions_key(&self) -> String {
        format!("purvey:questions:{}", self.0)
    }

    /// The key of the result for callers who answer `questions` as `account` does.
    pub(super) fn result_key(&self, questions: &[Question], account: &Account) -> String {
        let answers: Vec<_> = questions
            .iter()
            .map(|asked| account.answer(asked))
            .collect();
        format!("purvey:result:{}", digest(&(&self.0, questions, answers)))
    }
}

#[derive(Default)]
struct Sha256Hasher(Sha256);

impl Hasher for Sha256Hasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        let digest = self.0.clone().finalize();
        digest
            .iter()
            .fold(0, |hash, byte| hash << 8 | u64::from(*byte))
    }
}

fn digest(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("these are all text");
    hex::encode(Sha256::digest(json))
}
