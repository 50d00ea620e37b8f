//! The cache against the model "no cache at all", in a process whose time can be skipped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures::future::join_all;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use purvey::internals::Account;
use purvey::internals::Clock;
use purvey::internals::Config;
use purvey::internals::Invalidations;
use purvey::internals::wire;
use purvey::internals::{ListQuery, NameFilter, Options, Origin, Service};
use serde_json::json;

use crate::support::{Mock, MockReply, Project, eventually, fixture, property_config};

const NAMES: [&str; 4] = ["ada", "bob", "eve", "anonymous"];
const VARIABLES: [&str; 2] = ["a", "b"];
const TYPES: [&str; 2] = ["text/csv", "text/html"];
const UPSTREAM_FRESHNESS: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug)]
enum Resource {
    Id,
    Role,
    IdIfStaff,
    File(usize),
    OwnFile,
    OnTheList,
    OwnedByAda,
    Upstream,
    /// The provider gives up on a body that stalls, and answers with its start.
    ImpatientUpstream,
    /// The provider never reads the body.
    UpstreamStatus,
    /// The provider ignores that an open file cannot be read, in this way of reading.
    Unreadable(&'static str),
    /// The catalog decides its type, and the name of its variable.
    Routed,
    Catalog,
}

#[derive(Clone, Debug)]
enum Step {
    /// At the same time.
    Read(Vec<(usize, Resource)>),
    Write(usize),
    Remove(usize),
    SetAccessList(u8),
    ChangeUpstreamAndInvalidate,
    ChangeUpstreamAndWait,
    Wait,
    SetStalling(bool),
    Reroute(usize, usize),
}

/// A service and everything that its provider can see.
struct World {
    project: Project,
    service: Arc<Service>,
    clock: Clock,
    upstream: Mock,
    upstream_version: Arc<AtomicUsize>,
    is_stalling: Arc<AtomicBool>,
    /// The variable and the type in the catalog.
    route: (&'static str, &'static str),
    writes: usize,
}

impl World {
    async fn new(top: &str, extra: &str) -> Self {
        let upstream_version = Arc::new(AtomicUsize::new(0));
        let is_stalling = Arc::new(AtomicBool::new(false));
        let (version, stalls) = (upstream_version.clone(), is_stalling.clone());
        let upstream = Mock::start(move |request| {
            let freshness = format!("max-age={}", UPSTREAM_FRESHNESS.as_secs());
            let reply = match request.uri.path() == "/flaky" && stalls.load(SeqCst) {
                true => MockReply::new(200, "part").stalling(),
                false => MockReply::new(200, version.load(SeqCst).to_string()),
            };
            reply
                .header("cache-control", &freshness)
                .header("cache-tag", "upstream")
        })
        .await;
        let entry = fixture(
            "test",
            &format!(
                "allow.http = [{:?}]\nconfiguration.list_own = true\n\
                 configuration.more = '/data/more.json'\n{extra}",
                upstream.url
            ),
        );
        // The start of a process's memory is a file that opens, and that no read succeeds on.
        let entry = entry.replace("\"data\" }", "\"data\", \"/self\" = \"/proc/self\" }");
        let project = Project::new(&format!("{top}\n{entry}"));
        let route = (VARIABLES[0], TYPES[0]);
        project.write("data/more.json", routes(route));
        // New files then look old, so that results are stored.
        let clock = Clock::default();
        clock.skip(Duration::from_secs(10));
        let options = Options {
            encode: wire::encode,
            decode: wire::decode,
            watch: false,
            clock: clock.clone(),
        };
        let service = Service::start(
            Config::load(&project.path("plugins.toml")).unwrap(),
            options,
        )
        .unwrap();
        Self {
            project,
            service,
            clock,
            upstream,
            upstream_version,
            is_stalling,
            route,
            writes: 0,
        }
    }

    fn account(name: &str) -> Arc<Account> {
        Arc::new(Account {
            id: (name != "anonymous").then(|| name.into()),
            roles: matches!(name, "ada" | "bob")
                .then(|| "staff".into())
                .into_iter()
                .collect(),
            ..Account::default()
        })
    }

    async fn read(&self, name: &str, uri: &str) -> Option<(String, Origin)> {
        let read = self.service.read(&Self::account(name), uri).await.ok()?;
        let content = wire::decode(&read.contents[0]);
        let text = String::from_utf8(content.body.bytes().to_vec()).unwrap();
        let other_type = content.mime_type.filter(|it| it != "text/plain");
        Some((text + &other_type.unwrap_or_default(), read.origin))
    }

    async fn list(&self, name: &str) -> String {
        let query = ListQuery {
            cursor: None,
            limit: 10,
            search: &NameFilter::default(),
        };
        let page = self
            .service
            .list_resources(&Self::account(name), query)
            .await;
        let items = page.unwrap().items;
        items
            .iter()
            .map(|item| &*item.resource().unwrap().uri)
            .collect()
    }

    /// The URI, and what a server without any cache would answer; none for a denial.
    fn model(&self, name: &str, resource: Resource) -> (String, Option<String>) {
        let file = |name: &str| std::fs::read_to_string(self.project.path("data").join(name)).ok();
        let is_staff = Self::account(name).roles.contains("staff");
        let (path, text) = match resource {
            Resource::Id => ("id".into(), Some(name.into())),
            Resource::Role => ("role/staff".into(), Some(is_staff.to_string())),
            Resource::IdIfStaff => (
                "id-if-staff".into(),
                Some(if is_staff { name } else { "guest" }.into()),
            ),
            Resource::File(index) => (
                format!("file/{}", NAMES[index]),
                file(NAMES[index]).or(Some("unreadable".into())),
            ),
            Resource::OwnFile => (
                "own-file?max_age=100000".into(),
                Some(file(name).unwrap_or_default()),
            ),
            Resource::OnTheList => {
                let is_listed =
                    file("access.txt").is_some_and(|list| list.lines().any(|line| line == name));
                (
                    "say/on-the-list".into(),
                    is_listed.then(|| "on-the-list".into()),
                )
            }
            Resource::OwnedByAda => (
                "say/owned-by-ada".into(),
                (name == "ada").then(|| "owned-by-ada".into()),
            ),
            Resource::Upstream => (
                format!("fetch?url={}/", self.upstream.url),
                Some(format!("200 {}", self.upstream_version.load(SeqCst))),
            ),
            Resource::ImpatientUpstream => (
                format!("impatient?url={}/flaky", self.upstream.url),
                Some(format!("200 {}", self.upstream_version.load(SeqCst))),
            ),
            Resource::UpstreamStatus => (
                format!("status?url={}/flaky", self.upstream.url),
                Some("200".into()),
            ),
            Resource::Unreadable(action) => (format!("{action}/self/mem"), Some(String::new())),
            Resource::Routed => {
                let (uri, (variable, mime_type)) = ("test://~/x", self.route);
                let echo = json!({ "template": "0", "uri": uri, "variables": [[variable, "x"]] });
                ("~/x".into(), Some(format!("{echo}{mime_type}")))
            }
            Resource::Catalog => (
                String::new(),
                Some(format!(
                    "test://say/{name}{}test://~/x",
                    file(name).unwrap_or_default()
                )),
            ),
        };
        (format!("test://{path}"), text)
    }

    /// Whether the read was a hit.
    async fn compare(&self, name: &str, resource: Resource) -> Result<bool, TestCaseError> {
        let (uri, expected) = self.model(name, resource);
        let (text, origin) = match resource {
            Resource::Catalog => (Some(self.list(name).await), None),
            _ => self.read(name, &uri).await.unzip(),
        };
        if let Resource::Unreadable(_) | Resource::UpstreamStatus = resource {
            prop_assert_eq!(origin, Some(Origin::Miss), "{:?}", resource);
        }
        // A whole reply that was stored before the stall is still fresh.
        let may_give_up =
            matches!(resource, Resource::ImpatientUpstream) && self.is_stalling.load(SeqCst);
        let expected = match origin {
            Some(Origin::Miss) if may_give_up => Some("200 part".into()),
            _ => expected,
        };
        prop_assert_eq!(text, expected, "{:?} as {}", resource, name);
        Ok(origin == Some(Origin::Hit))
    }

    /// Each write has a new length, since the skipped clock hides how new the file is.
    fn write(&mut self, name: &str, text: &str, filler: &str) {
        self.writes += 1;
        self.project.write(
            format!("data/{name}"),
            format!("{text}{}", filler.repeat(128 + self.writes - text.len())),
        );
    }

    /// Returns the number of hits.
    async fn take(&mut self, step: Step) -> Result<usize, TestCaseError> {
        match step {
            Step::Read(reads) => {
                let outcomes = join_all(
                    reads
                        .iter()
                        .map(|(caller, resource)| self.compare(NAMES[*caller], *resource)),
                )
                .await;
                return outcomes
                    .into_iter()
                    .map(|was_hit| was_hit.map(usize::from))
                    .sum();
            }
            Step::Write(index) => self.write(NAMES[index], "", "x"),
            Step::Remove(index) => drop(std::fs::remove_file(
                self.project.path("data").join(NAMES[index]),
            )),
            Step::SetAccessList(members) => {
                let listed = NAMES
                    .iter()
                    .enumerate()
                    .filter(|(bit, _)| members >> bit & 1 == 1);
                self.write(
                    "access.txt",
                    &listed
                        .map(|(_, name)| format!("{name}\n"))
                        .collect::<String>(),
                    "\n",
                );
            }
            Step::ChangeUpstreamAndInvalidate => {
                self.upstream_version.fetch_add(1, SeqCst);
                self.service.invalidate(&["upstream"]);
            }
            Step::ChangeUpstreamAndWait => {
                self.upstream_version.fetch_add(1, SeqCst);
                self.clock.skip(UPSTREAM_FRESHNESS);
            }
            Step::SetStalling(stalls) => self.is_stalling.store(stalls, SeqCst),
            Step::Reroute(variable, mime_type) => {
                self.route = (VARIABLES[variable], TYPES[mime_type]);
                self.write("more.json", &routes(self.route), " ");
                // Reads go by the last catalog, which a list brings up to date.
                self.list("anonymous").await;
            }
            Step::Wait => self.clock.skip(UPSTREAM_FRESHNESS / 3),
        }
        Ok(0)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.service.stopping().cancel();
    }
}

fn routes((variable, mime_type): (&str, &str)) -> String {
    let resource = json!({ "uri": "test://~/x", "template": "0", "mime_type": mime_type });
    json!({ "templates": [format!("test://~/{{{variable}}}")], "resources": [resource] })
        .to_string()
}

fn step() -> impl Strategy<Value = Step> {
    use Resource::*;
    let resources = vec![
        Id,
        Role,
        IdIfStaff,
        File(0),
        File(3),
        OwnFile,
        OnTheList,
        OwnedByAda,
        Upstream,
        ImpatientUpstream,
        UpstreamStatus,
        Unreadable("stream"),
        Unreadable("read-at"),
        Routed,
        Catalog,
    ];
    let read = (0..NAMES.len(), prop::sample::select(resources));
    prop_oneof![
        12 => prop::collection::vec(read, 1..5).prop_map(Step::Read),
        2 => (0..NAMES.len()).prop_map(Step::Write),
        1 => (0..NAMES.len()).prop_map(Step::Remove),
        1 => (0..16_u8).prop_map(Step::SetAccessList),
        1 => Just(Step::ChangeUpstreamAndInvalidate),
        1 => Just(Step::ChangeUpstreamAndWait),
        1 => Just(Step::Wait),
        1 => any::<bool>().prop_map(Step::SetStalling),
        1 => (0..VARIABLES.len(), 0..TYPES.len()).prop_map(|(a, b)| Step::Reroute(a, b)),
    ]
}

#[test]
fn any_interleaving_gives_the_replies_of_no_cache_at_all() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let hits = AtomicUsize::new(0);
    // The small cache evicts all the time, inner nodes of the index included.
    let scenario = (
        prop::sample::select(vec!["256 MiB", "8 KiB"]),
        prop::collection::vec(step(), 60..120),
    );
    let config = proptest::test_runner::Config {
        max_shrink_iters: 20,
        ..property_config(10)
    };
    let outcome = TestRunner::new(config).run(&scenario, |(memory, steps)| {
        runtime.block_on(async {
            let mut world = World::new(&format!("cache.memory = {memory:?}"), "").await;
            for step in steps {
                hits.fetch_add(world.take(step).await?, SeqCst);
            }
            Ok(())
        })
    });
    outcome.unwrap();
    assert!(hits.into_inner() > 200, "the cache was hardly used");
}

#[tokio::test]
async fn ten_thousand_users_of_one_role_question_take_two_calls() {
    let world = World::new("", "").await;
    let mut misses = 0;
    for number in 0..10_000 {
        let mut account = Account {
            id: Some(number.to_string()),
            ..Account::default()
        };
        account
            .roles
            .extend((number % 2 == 0).then(|| "staff".into()));
        let read = world
            .service
            .read(&account.into(), "test://role/staff")
            .await
            .unwrap();
        misses += usize::from(read.origin == Origin::Miss);
    }
    assert_eq!(misses, 2);
}

#[tokio::test]
async fn the_cache_stays_within_its_memory() {
    let world = World::new("cache.memory = '64 KiB'", "").await;
    for number in 0..300 {
        world
            .read("ada", &format!("test://repeat/{}", 1000 + number))
            .await
            .unwrap();
    }
    assert!((32 << 10..=64 << 10).contains(&world.service.cache_bytes()));
    assert_eq!(
        world
            .read("ada", "test://repeat/100000")
            .await
            .unwrap()
            .0
            .len(),
        100_000
    );
    assert!(world.service.cache_bytes() <= 64 << 10);
}

#[tokio::test]
async fn a_stale_result_is_served_only_on_request_and_never_once_known_to_have_changed() {
    let uri = "test://file/ada?max_age=100&tag=t";
    let origin = async |world: &World| world.read("ada", uri).await.unwrap().1;
    let expire = |world: &World| world.clock.skip(Duration::from_secs(101));

    let strict = World::new("", "").await;
    origin(&strict).await;
    expire(&strict);
    assert_eq!(origin(&strict).await, Origin::Miss);

    let mut world = World::new("", "cache.stale_while_revalidate = '10min'").await;
    origin(&world).await;
    expire(&world);
    assert_eq!(origin(&world).await, Origin::Stale);
    eventually("it is renewed", async || {
        origin(&world).await == Origin::Hit
    })
    .await;

    expire(&world);
    world.write("ada", "", "x");
    assert_eq!(origin(&world).await, Origin::Miss);
    expire(&world);
    world.service.invalidate(&["t"]);
    assert_eq!(origin(&world).await, Origin::Miss);
    world.clock.skip(Duration::from_secs(701));
    assert_eq!(origin(&world).await, Origin::Miss);
}

#[test]
fn forgetting_old_invalidations_errs_on_the_side_of_a_miss() {
    let invalidations = Invalidations::default();
    let (cold, hot) = (invalidations.watermark(), invalidations.watermark());
    invalidations.invalidate(["cold"]);
    for batch in 0..25 {
        invalidations.invalidate((0..10_000).map(|number| format!("{batch}:{number}")));
        assert!(!invalidations.affect(&["hot"], &hot));
    }
    assert!(invalidations.affect(&["cold"], &cold));
}
