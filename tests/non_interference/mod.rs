//! Two sites that differ only in what a caller may not see give that caller the same replies.

mod probes;
mod site;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, TestRunner};
use serde_json::json;

use crate::support::{Rpc, property_config, settle};
use probes::{Probe, probe};
use site::{NAMES, Secrets, Site};

fn secrets() -> impl Strategy<Value = Secrets> {
    btree_set((select(NAMES.to_vec()), 0..3_u8), 0..5)
}

/// The two sites' replies, if they differ.
async fn difference(sites: &[Site; 2], caller: &str, probe: &Probe) -> Option<[String; 2]> {
    let mut replies = [String::new(), String::new()];
    // On a busy machine a page may run out of time, so a difference has to show twice.
    for _ in 0..2 {
        for (site, reply) in sites.iter().zip(&mut replies) {
            *reply = probe.send(&site.server.client_as(caller)).await;
        }
        if replies[0] == replies[1] {
            return None;
        }
    }
    Some(replies)
}

#[test]
fn no_reply_depends_on_what_the_caller_may_not_see() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let seen_by_staff = AtomicUsize::new(0);
    let open = btree_set(select(NAMES.to_vec()), 1..4);
    let config = Config {
        max_shrink_iters: 0,
        ..property_config(5)
    };
    let scenario = (open, secrets(), secrets(), vec(probe(), 200));
    let outcome = TestRunner::new(config).run(&scenario, |(open, one, other, probes)| {
        runtime.block_on(async {
            let sites = [Site::new(&open, &one).await, Site::new(&open, &other).await];
            for (index, probe) in probes.iter().enumerate() {
                // Staff go first, so that what they were given is in the cache.
                if index % 2 == 0 && difference(&sites, "ada", probe).await.is_some() {
                    seen_by_staff.fetch_add(1, Relaxed);
                }
                let difference = difference(&sites, "eve", probe).await;
                assert_eq!(difference, None, "{probe:?}");
            }
            Ok(())
        })
    });
    assert!(outcome.is_ok(), "the first panic above has the replies");
    assert!(
        seen_by_staff.into_inner() > 25,
        "the probes hardly touch the secrets"
    );
}

#[tokio::test]
async fn no_notification_tells_of_a_change_that_the_caller_may_not_see() {
    let site = Site::new(&BTreeSet::from(["a"]), &Secrets::new()).await;
    let (client, last) = (site.server.client_as("eve"), "test://say/last?tag=last");
    let uris = [
        "file:///team/",
        "file:///team/b.key",
        "db://entity/notes",
        "db://entity/notes/b",
        last,
    ];
    let wanted = json!({ "resourceSubscriptions": uris, "resourcesListChanged": true, "toolsListChanged": true });
    let (mut events, agreed) = client.listen(wanted.clone()).await;
    assert_eq!(
        agreed["resourceSubscriptions"],
        wanted["resourceSubscriptions"]
    );

    site.hide(&Secrets::from([("a", 1), ("b", 2)]));
    client.uris().await;
    settle().await;
    site.invalidate("last");
    assert_eq!(events.updated().await, last);
}
