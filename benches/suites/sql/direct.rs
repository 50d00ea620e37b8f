//! A database without Purvey: the same SQLite library, or a plain connection to PostgreSQL.

use std::path::Path;

use anyhow::{Result, ensure};
use tokio_postgres::{NoTls, SimpleQueryMessage};

pub enum Direct {
    Sqlite(rusqlite::Connection),
    Postgres(tokio_postgres::Client),
}

impl Direct {
    pub async fn open(postgres: Option<&str>, file: &Path) -> Result<Self> {
        let Some(url) = postgres else {
            return Ok(Self::Sqlite(rusqlite::Connection::open(file)?));
        };
        let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
        tokio::spawn(connection);
        Ok(Self::Postgres(client))
    }

    pub async fn execute(&self, script: &str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => connection.execute_batch(script)?,
            Self::Postgres(client) => client.batch_execute(script).await?,
        }
        Ok(())
    }

    /// Reads every row, of which there must be one.
    pub async fn query(&self, sql: &str) -> Result<()> {
        let rows = match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare(sql)?;
                let rows = statement.query_map([], |_| Ok(()))?;
                rows.collect::<Result<Vec<()>, _>>()?.len()
            }
            Self::Postgres(client) => {
                let messages = client.simple_query(sql).await?;
                (messages
                    .iter()
                    .filter(|it| matches!(it, SimpleQueryMessage::Row(_))))
                .count()
            }
        };
        ensure!(rows > 0, "no row came for {sql}");
        Ok(())
    }
}
