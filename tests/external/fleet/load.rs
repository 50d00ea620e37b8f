//! Three replicas behind nginx, under load, while a replica and then Redis are killed.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use futures::future::join_all;
use rustix::process::Signal;
use serde_json::json;

use super::*;
use crate::support::{TOKENS, call_id, text, token};

/// What the writer and the readers tell each other.
#[derive(Default)]
struct Board {
    /// Each version, and when its invalidation had been made.
    published: RefCell<Vec<(u64, Instant)>>,
    reads: Cell<usize>,
    /// Replies that broke off because their replica was killed.
    broken: Cell<usize>,
    calls: RefCell<std::collections::HashSet<String>>,
    is_over: Cell<bool>,
}

#[tokio::test]
#[ignore = "needs Redis and nginx"]
async fn no_reply_is_wrong_or_stale_while_a_replica_and_redis_are_killed() {
    let mut fleet = Fleet::start().await;
    let replicas = fleet.replicas::<3>().await;
    let (home, port) = (Project::empty(), free_port());
    let _nginx = start_nginx(&home, port, &replicas).await;
    let [a, b, c] = &replicas;
    let (board, pages) = (
        Board::default(),
        ["one", "two"].map(|path| fleet.page(path)),
    );

    let url = format!("http://127.0.0.1:{port}/mcp");
    let readers = TOKENS
        .map(|(name, _)| keep_reading(Http::new(&url, Some(&token(name))), name, &pages, &board));
    let writer = async {
        for replica in [a, b, c] {
            publish(&fleet, replica, &board).await.success();
        }
        c.server.child.lock().unwrap().kill().unwrap();
        publish(&fleet, a, &board).await.success();

        fleet.redis.signal(Signal::STOP);
        publish(&fleet, b, &board).await.failure(1);
        fleet.redis.kill();
        publish(&fleet, a, &board).await.failure(1);

        fleet.restart_redis().await;
        publish(&fleet, b, &board).await;
        handed_over(&a.client, &b.client, |name| fleet.page(name)).await;
        publish(&fleet, a, &board).await.success();
        board.is_over.set(true);
    };
    tokio::join!(join_all(readers), writer);

    let (reads, calls) = (board.reads.get(), board.calls.borrow().len());
    println!("{reads} reads of pages came from {calls} calls");
    assert!(calls < reads, "nothing was cached");
    assert!(board.broken.get() <= TOKENS.len());
}

/// Returns once the readers have been held to the new version.
async fn publish(fleet: &Fleet, replica: &Replica, board: &Board) -> Outcome {
    let version = fleet.edit();
    let logged = replica.server.log().matches("invalidated").count();
    let note = async {
        replica.server.logged_times("invalidated", logged + 1).await;
        board.published.borrow_mut().push((version, Instant::now()));
        sleep(PROMISE).await;
        let reads = board.reads.get();
        crate::support::eventually("reads go on", async || board.reads.get() > reads + 20).await;
    };
    tokio::join!(replica.invalidate("page"), note).0
}

async fn keep_reading(client: Http, name: &str, pages: &[String], board: &Board) {
    let read = async |uri: &str| {
        let request = client.request("resources/read", json!({ "uri": uri }));
        let reply = async {
            request
                .send()
                .await?
                .error_for_status()?
                .json::<Value>()
                .await
        };
        let broke = |_: &_| board.broken.set(board.broken.get() + 1);
        Some(reply.await.inspect_err(broke).ok()?["result"].take())
    };
    for page in pages.iter().cycle().take_while(|_| !board.is_over.get()) {
        let is_due = |(_, time): &&(u64, Instant)| time.elapsed() >= PROMISE;
        let due =
            (board.published.borrow().iter().rfind(is_due)).map_or(1, |(version, _)| *version);
        if let Some(result) = read(page).await {
            let version = version_in(text(&result));
            assert!(version >= due, "got version {version} when {due} was due");
            board.reads.set(board.reads.get() + 1);
            board.calls.borrow_mut().insert(call_id(&result).to_owned());
        }
        if let Some(result) = read("test://id?tag=page").await {
            assert_eq!(text(&result), name);
        }
    }
}

/// Runs the configuration that the manual gives.
async fn start_nginx(home: &Project, port: u16, replicas: &[Replica]) -> Daemon {
    let manual = include_str!("../../../docs/fleet.md");
    let block = manual.split("```nginx").nth(1).unwrap().split("```").next();
    let mut site = block
        .unwrap()
        .replace("listen 80;", &format!("listen 127.0.0.1:{port};"));
    for (number, replica) in (1..).zip(replicas) {
        let address = replica.server.url.split('/').nth(2).unwrap();
        site = site.replace(&format!("replica-{number}:8080"), address);
    }
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path temp;"))
        .concat();
    home.write(
        "nginx.conf",
        format!("daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders} {site} }}"),
    );
    let arguments = ["-p", ".", "-c", "nginx.conf", "-e", "stderr"];
    Daemon::start(home.command_for("/usr/sbin/nginx", &arguments), port).await
}
