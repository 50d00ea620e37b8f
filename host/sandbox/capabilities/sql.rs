//! Runs queries on the databases that the plugin is granted.

use std::sync::Arc;

use anyhow::ensure;

use super::Guest;
use crate::config::{Config, PluginConfig};
use crate::database::{self, Databases, Dialect, Value};
use crate::inputs::Invalidations;
use crate::sandbox::Interface;
use crate::sandbox::bindings::sql;

const INTERFACE: &str = "purvey:provider/sql";

/// Opens the plugin's databases, which close when it is unloaded.
pub fn open(
    plugin: &PluginConfig,
    interface: &Interface,
    config: &Config,
    invalidations: &Arc<Invalidations>,
) -> anyhow::Result<Databases> {
    let grants = &plugin.allow.databases;
    ensure!(
        !grants.is_empty() || !interface.imports(INTERFACE),
        "it imports `sql`, and no database is granted; add a line such as \
         `allow.databases = {{ main = \"sqlite:./site.db\" }}`"
    );
    let limits = database::Limits {
        rows: plugin.limits.sql_rows,
        bytes: plugin.limits.sql_bytes.get(),
        timeout: plugin.limits.timeout.0,
    };
    let grants = grants.iter().map(|(name, url)| (&**name, url.reveal()));
    Databases::open(grants, config.folder(), limits, invalidations)
}

impl sql::Host for Guest {
    fn dialect_of(&mut self, database: String) -> Option<sql::Dialect> {
        let dialect = self.terms.databases.dialect_of(&database)?;
        Some(match dialect {
            Dialect::Sqlite => sql::Dialect::Sqlite,
            Dialect::Postgres => sql::Dialect::Postgres,
        })
    }

    async fn query(
        &mut self,
        database: String,
        statement: String,
        parameters: Vec<sql::Value>,
    ) -> Result<sql::Table, String> {
        let databases = &self.terms.databases;
        let query = databases.query(&database, statement, convert(parameters), &self.recorder);
        let table = query.await.map_err(|error| error.to_string())?;
        Ok(sql::Table {
            columns: table.columns,
            rows: table.rows.into_iter().map(convert).collect(),
        })
    }
}

fn convert<A: Into<B>, B>(values: Vec<A>) -> Vec<B> {
    values.into_iter().map(Into::into).collect()
}

/// The contract's values and the host's have the same variants.
macro_rules! same_variants {
    ($from:ty => $to:ty) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                type Source = $from;
                match value {
                    Source::Null => Self::Null,
                    Source::Boolean(boolean) => Self::Boolean(boolean),
                    Source::Integer(integer) => Self::Integer(integer),
                    Source::Real(real) => Self::Real(real),
                    Source::Text(text) => Self::Text(text),
                    Source::Blob(bytes) => Self::Blob(bytes),
                }
            }
        }
    };
}

same_variants!(sql::Value => Value);
same_variants!(Value => sql::Value);
