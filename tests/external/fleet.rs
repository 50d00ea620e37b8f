//! Real replicas around a real Redis.

mod failures;
mod load;
mod sharing;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use redis::FromRedisValue;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::daemon::{Daemon, free_port};
use crate::support::{
    Http, Mock, MockReply, Outcome, PATIENCE, Project, Rpc, Server, accounts, fixture,
};

const PASSWORD: &str = "the-password-of-redis";
const IN_STEP: &str = "in step with the fleet";
/// After this long, no replica may serve what was invalidated.
const PROMISE: Duration = Duration::from_secs(1);

struct Fleet {
    redis: Daemon,
    port: u16,
    /// Holds Redis's snapshot.
    home: Project,
    upstream: Mock,
    /// What the upstream answers.
    version: Arc<AtomicU64>,
}

/// Each has a folder of its own, so `purvey invalidate` reaches the others only through Redis.
struct Replica {
    server: Server,
    project: Project,
    client: Http,
}

impl Fleet {
    async fn start() -> Self {
        let (home, port) = (Project::empty(), free_port());
        let version = Arc::new(AtomicU64::new(1));
        let current = version.clone();
        let upstream = Mock::start(move |request| {
            let terms = match request.uri.path().starts_with("/brief") {
                true => "private, max-age=3",
                false => "max-age=3600",
            };
            MockReply::new(200, current.load(Ordering::SeqCst).to_string())
                .header("cache-control", terms)
        });
        Self {
            redis: start_redis(&home, port).await,
            upstream: upstream.await,
            port,
            home,
            version,
        }
    }

    fn url(&self) -> String {
        format!("redis://:{PASSWORD}@127.0.0.1:{}", self.port)
    }

    /// `extra` is more keys for the fixture's entry.
    fn project(&self, extra: &str) -> Project {
        let keys = format!("allow.http = [{:?}]\n{extra}", self.upstream.url);
        let (url, accounts, fixture) = (self.url(), accounts(), fixture("test", &keys));
        Project::new(&format!(
            "auth.anonymous = true\ncache.redis = {url:?}\n{accounts}{fixture}"
        ))
    }

    async fn replicas<const N: usize>(&self) -> [Replica; N] {
        Replica::join([""; N].map(|extra| self.project(extra))).await
    }

    /// A URI that reads as the upstream's version, and has the tag `page`.
    fn page(&self, path: &str) -> String {
        let url = format!("{}/{path}", self.upstream.url);
        format!(
            "test://fetch?url={}&tag=page",
            utf8_percent_encode(&url, NON_ALPHANUMERIC)
        )
    }

    /// Changes the upstream, and tells nobody.
    fn edit(&self) -> u64 {
        self.version.fetch_add(1, Ordering::SeqCst) + 1
    }

    fn command<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let mut redis = redis::Client::open(self.url()).unwrap();
        redis::cmd(words[0])
            .arg(&words[1..])
            .query(&mut redis)
            .unwrap()
    }

    async fn restart_redis(&mut self) {
        self.redis.kill();
        self.redis = start_redis(&self.home, self.port).await;
    }
}

impl Replica {
    async fn join<const N: usize>(projects: [Project; N]) -> [Self; N] {
        let starts = projects.map(async |project| {
            let replica = Self::start(project).await;
            replica.server.logged(IN_STEP).await;
            replica.server.logged("loaded").await;
            replica
        });
        let replicas = futures::future::join_all(starts).await;
        replicas.try_into().ok().unwrap()
    }

    async fn start(project: Project) -> Self {
        let server = project.serve().await;
        Self {
            client: server.client(),
            server,
            project,
        }
    }

    async fn invalidate(&self, tag: &str) -> Outcome {
        let mut command = self.project.command(&["invalidate", tag]);
        let run = tokio::task::spawn_blocking(move || Outcome::of(&mut command));
        run.await.unwrap()
    }

    async fn version(&self, page: &str) -> u64 {
        version_in(&self.client.text(page).await)
    }
}

#[track_caller]
fn version_in(text: &str) -> u64 {
    let number = text.strip_prefix("200 ").and_then(|rest| rest.parse().ok());
    number.unwrap_or_else(|| panic!("{text:?} is not a page"))
}

/// Returns a URI whose result `maker` made and `taker` took from Redis, with the latter's
/// reply. Sharing is in the background and gives way to a busy machine, so this tries
/// one new name after another.
async fn handed_over(
    maker: &Http,
    taker: &Http,
    uri_for: impl Fn(&str) -> String,
) -> (String, Value) {
    static NAMES: AtomicU64 = AtomicU64::new(0);
    let attempts = async {
        loop {
            let uri = uri_for(&NAMES.fetch_add(1, Ordering::Relaxed).to_string());
            let made = offered(maker, &uri).await;
            let taken = taker.read(&uri).await;
            if taken["contents"] == made["contents"] {
                return (uri, taken);
            }
        }
    };
    timeout(PATIENCE, attempts).await.expect("a shared result")
}

/// Reads, and leaves time for the result to reach Redis.
async fn offered(maker: &Http, uri: &str) -> Value {
    let made = maker.read(uri).await;
    sleep(Duration::from_millis(100)).await;
    made
}

async fn start_redis(home: &Project, port: u16) -> Daemon {
    let settings = format!("bind 127.0.0.1\nport {port}\nrequirepass {PASSWORD}\nsave \"\"\n");
    home.write("redis.conf", settings);
    Daemon::start(home.command_for("redis-server", &["./redis.conf"]), port).await
}
