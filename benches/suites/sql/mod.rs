//! SQL through Purvey, beside the same statement sent directly, and beside DBHub.

mod direct;

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use self::direct::Direct;
use crate::bench::Bench;
use crate::load::{Call, StdioServer};
use crate::project::{Project, plugin};
use crate::report::{count, median, print_table, time, times};
use crate::workshop;

const SALES: usize = 1_000_000;

const REVENUE: &str = "SELECT c.region, count(*), sum(s.cents) FROM sale s \
    JOIN customer c ON c.id = s.customer_id GROUP BY c.region ORDER BY 3 DESC";

/// Each with the statement that a store's own program would send for the same rows.
const RESTRICTED: [(&str, &str, &str); 3] = [
    (
        "Row by key",
        "SELECT * FROM sale WHERE id = 10",
        "SELECT s.* FROM sale s JOIN customer c ON c.id = s.customer_id WHERE store = 1 AND s.id = 10",
    ),
    (
        "A customer's last five sales, by name",
        "SELECT s.id FROM customer c JOIN sale s ON s.customer_id = c.id \
         WHERE c.name = 'customer 11' ORDER BY s.id DESC LIMIT 5",
        "SELECT s.id FROM customer c JOIN sale s ON s.customer_id = c.id \
         WHERE store = 1 AND c.name = 'customer 11' ORDER BY s.id DESC LIMIT 5",
    ),
    (
        "Revenue by region",
        REVENUE,
        "SELECT c.region, count(*), sum(s.cents) FROM sale s JOIN customer c \
         ON c.id = s.customer_id WHERE store = 1 GROUP BY c.region ORDER BY 3 DESC",
    ),
];

type Row = [String; 5];

pub async fn run(bench: &Bench) {
    let mut engines = vec![("sqlite", "SQLite", None)];
    engines.extend(
        (bench.options.postgres.as_deref()).map(|url| ("postgres", "PostgreSQL", Some(url))),
    );
    for (case, engine, url) in engines {
        let rows = bench
            .case(&format!("sql/{case}"), measure(bench, url))
            .await;
        let title = format!("{engine}, with {} sales", count(bench.sized(SALES)));
        let heads = ["Statement", "Purvey", "Beside", "Takes", "Purvey's time"];
        print_table(&title, heads, &rows.unwrap_or_default());
    }
}

async fn measure(bench: &Bench, postgres: Option<&str>) -> Result<Vec<Row>> {
    let project = Project::new(bench, "")?;
    let file = project.path("shop.db");
    let url = postgres.map_or_else(|| format!("sqlite://{}", file.display()), str::to_owned);
    let direct = Direct::open(postgres, &file).await?;
    direct.execute(&script(bench.sized(SALES))).await?;
    project.configure(&config(&url))?;
    project.settle().await;
    let mut race = Race {
        purvey: project.serve_stdio()?,
        rounds: bench.options.rounds,
        direct,
    };

    let heavy = race.against_direct("open_query", REVENUE, REVENUE).await?;
    let mut rows = vec![row("Revenue by region, no rules", "directly", heavy)];
    for (name, sql, direct) in RESTRICTED {
        let taken = race.against_direct("store_query", sql, direct).await?;
        rows.push(row(&format!("{name}, under rules"), "directly", taken));
    }

    let mut dbhub = StdioServer::start(workshop::dbhub(bench)?.args(["--dsn", &url]))?;
    let mut taken = Vec::new();
    for (server, tool) in [
        (&mut race.purvey, "open_query"),
        (&mut dbhub, "execute_sql"),
    ] {
        let call = Call::tool(tool, json!({ "sql": REVENUE }));
        server.call(&call).await?;
        taken.push(server.time(&call, race.rounds).await?);
    }
    rows.push(row("The same revenue again", "DBHub", (taken[0], taken[1])));
    race.direct
        .execute("DROP TABLE sale; DROP TABLE customer")
        .await?;
    Ok(rows)
}

struct Race {
    purvey: StdioServer,
    direct: Direct,
    rounds: u16,
}

impl Race {
    /// Takes turns. A comment makes each statement new, so that none is answered from the cache.
    async fn against_direct(
        &mut self,
        tool: &str,
        sql: &str,
        direct: &str,
    ) -> Result<(Duration, Duration)> {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for round in 0..=self.rounds {
            let call = Call::tool(tool, json!({ "sql": format!("{sql} -- {round}") }));
            ours.push(self.purvey.time(&call, 1).await?);
            let started = Instant::now();
            self.direct.query(direct).await?;
            theirs.push(started.elapsed());
        }
        // The first round warms both.
        Ok((median(ours.split_off(1)), median(theirs.split_off(1))))
    }
}

fn row(name: &str, rival: &str, (ours, theirs): (Duration, Duration)) -> Row {
    let ratio = match ours.div_duration_f64(theirs) {
        ratio if ratio < 0.1 => format!("1/{}", count(ratio.recip() as usize)),
        ratio => times(ratio),
    };
    [name.into(), time(ours), rival.into(), time(theirs), ratio]
}

fn script(sales: usize) -> String {
    let customers = sales.div_ceil(20);
    let numbers = |last| {
        format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {last})")
    };
    format!(
        "CREATE TABLE customer (id integer PRIMARY KEY, name text, store int, region int);
         CREATE TABLE sale (id integer PRIMARY KEY, customer_id int, cents int);
         {} INSERT INTO customer SELECT i, 'customer ' || i, i % 2, i % 37 FROM n;
         {} INSERT INTO sale SELECT i, 1 + i * 79 % {customers}, i % 997 FROM n;
         CREATE INDEX by_name ON customer (name);
         CREATE INDEX by_customer ON sale (customer_id);
         ANALYZE",
        numbers(customers),
        numbers(sales)
    )
}

fn config(url: &str) -> String {
    let entry = |id: &str| {
        plugin(id, "builtin:entities")
            + &format!(
                "allow.databases.main = {url:?}\n[plugins.{id}.configuration]\n\
                 scheme = {id:?}\nrequire_canonical_url = false\nsql = true\n"
            )
    };
    entry("open")
        + &entry("store")
        + "types.customer.view = 'store = 1'\n\
           types.sale.follows = [{ column = 'customer_id', table = 'customer' }]"
}
