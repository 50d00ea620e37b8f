//! `builtin:entities` on SQLite, through the real binary.

mod access;
pub mod differential;
mod documents;
pub mod keys;
mod loading;
mod named_queries;
mod owners;
pub mod pages;
mod rules;
mod schema;
mod sql;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Project, Rpc, accounts, text};

pub const EVERY_TABLE: &str = "require_canonical_url = false";

/// A `plugins.toml` that serves the database at `url`.
pub fn config(url: &str, configuration: &str) -> String {
    let types = configuration
        .replace("[types.", "[plugins.site.configuration.types.")
        .replace("[queries.", "[plugins.site.configuration.queries.");
    format!(
        "auth.anonymous = true\n{}\n[plugins.site]\nenabled = true\ncomponent = 'builtin:entities'\n\
         allow.databases.main = '{url}'\n[plugins.site.configuration]\n{types}",
        accounts()
    )
}

pub async fn document(client: &impl Rpc, uri: &str) -> Value {
    let result = client.read(uri).await;
    assert_eq!(
        result["contents"][0]["mimeType"],
        "application/vnd.api+json"
    );
    serde_json::from_str(text(&result)).unwrap()
}

/// What one of the plugin's tools gives, or its message.
pub async fn answer(client: &impl Rpc, tool: &str, arguments: Value) -> Result<Value, String> {
    let blocks = client.tool(tool, arguments).await?;
    Ok(serde_json::from_str(&blocks.concat()).unwrap())
}

pub async fn query(client: &impl Rpc, sql: &str) -> Result<Value, String> {
    answer(client, "site_query", json!({ "sql": sql })).await
}

pub async fn rows(client: &impl Rpc, sql: &str) -> Value {
    let answer = query(client, sql).await;
    answer.unwrap_or_else(|error| panic!("{sql}: {error}"))["rows"].take()
}

/// The resources on every page of a collection.
pub async fn members(client: &impl Rpc, uri: &str) -> Vec<Value> {
    let (mut members, mut next) = (Vec::new(), Some(uri.to_owned()));
    while let Some(uri) = next {
        let page = document(client, &uri).await;
        members.extend_from_slice(page["data"].as_array().unwrap());
        next = page["links"]["next"].as_str().map(str::to_owned);
    }
    members
}

pub async fn ids(client: &impl Rpc, uri: &str) -> Vec<String> {
    let members = members(client, uri).await;
    members
        .iter()
        .map(|member| member["id"].as_str().unwrap().to_owned())
        .collect()
}

/// Pages through a type one entity at a time, and reads each by its own link.
pub async fn assert_all_read_back(client: &impl Rpc, entity_type: &str, count: usize) {
    let members = members(client, &format!("db://entity/{entity_type}?limit=1")).await;
    assert_eq!(members.len(), count, "{entity_type}");
    for member in members {
        let entity = document(client, member["links"]["self"].as_str().unwrap()).await;
        assert_eq!(entity["data"], member);
    }
}

fn site(schema: &str, configuration: &str) -> Project {
    let project = Project::new(&config("sqlite:./site.db", configuration));
    write(&project, &format!("PRAGMA journal_mode = wal; {schema}"));
    project
}

fn write(project: &Project, statements: &str) -> Connection {
    let connection = Connection::open(project.path("site.db")).unwrap();
    connection.execute_batch(statements).unwrap();
    connection
}
