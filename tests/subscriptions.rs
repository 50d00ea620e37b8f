//! Notifications, for a provider that has no code for them.

use reqwest::{Method, StatusCode};
use serde_json::json;

use crate::support::{Events, HANDSHAKE, Project, Rpc, Session, accounts, fixture};

/// Skips repeats of earlier notifications: a write can be seen half done, and again whole.
async fn until_updated(events: &mut Events, uri: &str, earlier: &[&str]) {
    loop {
        match events.updated().await {
            updated if updated == uri => return,
            other => assert!(
                earlier.contains(&other.as_str()),
                "{other} was not expected"
            ),
        }
    }
}

#[tokio::test]
async fn a_change_is_notified_whether_or_not_the_resource_was_read_or_stored() {
    let project = Project::new(&format!("cache.memory = 0\n{}", fixture("test", "")));
    project.write("data/a", "old");
    project.write("data/b", "old");
    let server = project.serve().await;
    let uris = [
        "test://file/a",
        "TEST://file/b?max_age=0",
        "test://file/new/deep",
        "test://say/x?tag=t",
        "test://clock?max_age=1",
    ];
    let (mut events, agreed) = server
        .client()
        .listen(json!({ "resourceSubscriptions": uris[..4] }))
        .await;
    assert_eq!(agreed, json!({ "resourceSubscriptions": uris[..4] }));

    project.write("data/a", "new");
    until_updated(&mut events, uris[0], &[]).await;
    project.replace("data/b", "new");
    until_updated(&mut events, uris[1], &uris[..1]).await;
    project.write("data/new/deep", "new");
    until_updated(&mut events, uris[2], &uris[..2]).await;
    project.run(&["invalidate", "t"]).success();
    until_updated(&mut events, uris[3], &uris[..3]).await;

    let (mut expiring, _) = server
        .client()
        .listen(json!({ "resourceSubscriptions": [uris[4]] }))
        .await;
    assert_eq!(expiring.updated().await, uris[4]);
}

#[tokio::test]
async fn notifications_go_on_after_a_folder_is_replaced() {
    let project = Project::new(&fixture("test", ""));
    project.write("data/sub/a", "0");
    let server = project.serve().await;
    let client = server.client();
    let (mut events, _) = client
        .listen(json!({ "resourceSubscriptions": ["test://file/sub/a"] }))
        .await;
    for replaced in ["data/sub", "data"] {
        project.write("next/sub/a", "1");
        let next = replaced.replace("data", "next");
        let swap = rustix::fs::RenameFlags::EXCHANGE;
        rustix::fs::renameat_with(
            rustix::fs::CWD,
            project.path(next),
            rustix::fs::CWD,
            project.path(replaced),
            swap,
        )
        .unwrap();
        events.updated().await;
        // Until then, the host looks again of its own accord.
        crate::support::settle().await;
        project.replace("data/sub/a", "2");
        events.updated().await;
    }
}

#[tokio::test]
async fn access_is_checked_on_subscribing_and_before_each_notification() {
    let project = Project::new(&(accounts() + &fixture("test", "")));
    project.write("data/access.txt", "eve");
    let server = project.serve().await;
    let (guarded, open) = ("test://file/on-the-list", "test://say/open?tag=open");
    let wanted =
        json!({ "resourceSubscriptions": [guarded, "test://say/staff-only", "nowhere://a", open] });
    let (mut events, agreed) = server.client_as("eve").listen(wanted).await;
    assert_eq!(agreed["resourceSubscriptions"], json!([guarded, open]));

    project.write("data/access.txt", "");
    project.write("data/on-the-list", "secret");
    for _ in 0..3 {
        project.run(&["invalidate", "open"]).success();
        assert_eq!(events.updated().await, open);
    }
}

#[tokio::test]
async fn each_subscriber_hears_of_their_own_version_only() {
    let project = Project::new(&(accounts() + &fixture("test", "")));
    let server = project.serve().await;
    let wanted = json!({ "resourceSubscriptions": ["test://own-file", "test://say/x?tag=t"] });
    let (mut ada, _) = server.client_as("ada").listen(wanted.clone()).await;
    let (mut bob, _) = server.client_as("bob").listen(wanted).await;
    project.replace("data/bob", "new");
    assert_eq!(bob.updated().await, "test://own-file");
    project.run(&["invalidate", "t"]).success();
    assert_eq!(ada.updated().await, "test://say/x?tag=t");
}

#[tokio::test]
async fn a_changed_catalog_is_notified_also_when_it_is_one_callers_own() {
    let settings = "configuration.list_own = true\nconfiguration.list_file = '/data/list'";
    let project = Project::new(&(accounts() + &fixture("test", settings)));
    project.write("data/list", "");
    let server = project.serve().await;
    let client = server.client_as("ada");
    for (file, text, listed) in [
        ("data/list", "test://say/new", "test://say/new"),
        ("data/ada", "-2", "test://say/ada-2"),
    ] {
        let (mut events, _) = client.listen(json!({ "resourcesListChanged": true })).await;
        project.replace(file, text);
        assert_eq!(
            events.next().await.unwrap()["method"],
            "notifications/resources/list_changed"
        );
        assert!(client.uris().await.contains(&listed.into()));
    }
}

#[tokio::test]
async fn a_session_subscribes_once_however_often_it_asks_and_is_its_accounts_alone() {
    let project = Project::new(&(accounts() + &fixture("test", "")));
    let server = project.serve().await;
    let session = Session::open(server.client_as("eve"), HANDSHAKE).await;
    let (repeated, dropped, last) = (
        "test://say/a?tag=t",
        "test://say/b?tag=t",
        "test://say/c?tag=last",
    );
    for uri in [dropped, last].into_iter().chain([repeated; 1100]) {
        session
            .result("resources/subscribe", json!({ "uri": uri }))
            .await;
    }
    let denied = json!({ "uri": "test://say/staff-only" });
    assert_eq!(
        session.error("resources/subscribe", denied).await["code"],
        -32603
    );
    session
        .result("resources/unsubscribe", json!({ "uri": dropped }))
        .await;

    let mut events = session.events().await;
    project.run(&["invalidate", "t"]).success();
    assert_eq!(events.updated().await, repeated);
    project.run(&["invalidate", "last"]).success();
    assert_eq!(events.updated().await, last);

    let status =
        async |session: &Session, method| session.bare(method).send().await.unwrap().status();
    let mut intruder = Session::open(server.client_as("ada"), HANDSHAKE).await;
    intruder.id.clone_from(&session.id);
    assert_eq!(status(&intruder, Method::GET).await, StatusCode::NOT_FOUND);
    assert_eq!(
        status(&intruder, Method::DELETE).await,
        StatusCode::NOT_FOUND
    );
    assert_eq!(status(&session, Method::DELETE).await, StatusCode::OK);
    assert_eq!(events.next().await, None);
    assert_eq!(status(&session, Method::GET).await, StatusCode::NOT_FOUND);
}
