//! `builtin:entities` on one SQLite table, with nothing cached.

use anyhow::{Result, ensure};
use serde_json::json;

use super::timer::{Job, MOST_SAMPLES, Timer};
use crate::bench::Bench;
use crate::load::{Call, Expected};
use crate::project::{Project, plugin};

const SETTINGS: &str = "allow.databases.main = 'sqlite:items.db'\n\
    configuration = { require_canonical_url = false, max_age = 0 }\n";

pub async fn measure(bench: &Bench, timer: &mut Timer, rows: usize) -> Result<()> {
    let project = Project::new(bench, &(plugin("items", "builtin:entities") + SETTINGS))?;
    rusqlite::Connection::open(project.path("items.db"))?.execute_batch(&format!(
        "CREATE TABLE item (id INTEGER PRIMARY KEY, title TEXT);
         WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < {rows})
         INSERT INTO item SELECT id, 'Item ' || id || '.' FROM ids;"
    ))?;
    project.compile()?;
    project.settle().await;
    let server = project.serve_http().await?;
    let connection = &mut server.connect().await?;

    let read = |uri: &str| Call::read(uri, Expected::AnyResult);
    timer
        .call("The schema", Job::Same, connection, &read("db://schema"))
        .await?;
    let entity = async |number| {
        let id = rows - number * rows / MOST_SAMPLES;
        let (time, result) = connection
            .timed(&read(&format!("db://entity/item/{id}")))
            .await?;
        ensure!(
            result.to_string().contains(&format!("Item {id}.")),
            "item {id} is {result}"
        );
        Ok(time)
    };
    timer.median("One entity", Job::Same, entity).await?;
    timer
        .call(
            "A page of entities",
            Job::Same,
            connection,
            &read("db://entity/item"),
        )
        .await?;
    let template = "db://entity/{entity_type}/{entity_id}";
    // At either size, eleven ids start with this.
    let typed = (rows / 10).saturating_sub(1).to_string();
    let complete = Call::completion(
        template,
        "entity_id",
        &typed,
        json!({ "entity_type": "item" }),
    );
    timer
        .call("Completion of an id", Job::Same, connection, &complete)
        .await
}
