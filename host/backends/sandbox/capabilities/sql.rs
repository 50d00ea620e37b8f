//! Runs queries on the databases that the plugin is granted.

use anyhow::ensure;
use wasmtime::component::{HasSelf, Linker};

use self::generated::purvey::provider::{sql, statements};
use super::{Builder, Capability, Guest, Setup, Want};
use crate::backends::database::{self, Databases, Dialect, Shares, Value};
use crate::model::inputs::Recorder;

const INTERFACE: &str = "purvey:provider/sql";
const EXAMPLE: &str = r#"allow.databases = { main = "sqlite:./site.db" }"#;

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        interfaces: "import purvey:provider/sql@0.1.0; import purvey:provider/statements@0.1.0;",
        imports: {
            "purvey:provider/sql.query": async,
            "purvey:provider/statements.describe": async,
        },
    });
}

/// The plugin's databases, which close when it is unloaded.
pub struct Sql {
    databases: Databases,
    shares: Shares,
}

impl Capability for Sql {
    type State = ();
    const WANT: Option<Want> = Some(Want {
        import: INTERFACE,
        grant: "allow.databases",
        example: EXAMPLE,
        required: true,
    });

    fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
        sql::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
        statements::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
    }

    fn validate(plugin: &Setup<'_>) -> anyhow::Result<Self> {
        let (grants, limits) = (&plugin.entry.allow.databases, &plugin.entry.limits);
        ensure!(
            !grants.is_empty() || !plugin.interface.imports(INTERFACE),
            "it imports `sql`, and no database is granted; add a line such as `{EXAMPLE}`"
        );
        let limits = database::Limits {
            rows: limits.sql_rows,
            bytes: limits.sql_bytes.get(),
            timeout: limits.timeout().0,
        };
        let grants = grants.iter().map(|(name, url)| (&**name, url.reveal()));
        let (base, invalidations) = (plugin.config.folder(), &plugin.sandbox.invalidations);
        Ok(Self {
            databases: Databases::open(grants, base, limits, invalidations)?,
            shares: Shares::default(),
        })
    }

    fn build(&self, _: &mut Builder<'_>) -> wasmtime::Result<()> {
        Ok(())
    }

    async fn outages(&self, recorder: &Recorder) -> Vec<String> {
        self.databases.outages(recorder).await
    }
}

impl sql::Host for Guest {
    fn dialect_of(&mut self, database: String) -> Option<sql::Dialect> {
        let dialect = self
            .context
            .capabilities
            .sql
            .databases
            .dialect_of(&database)?;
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
        let Sql { databases, shares } = &self.context.capabilities.sql;
        let _turn = shares.turn(self.account.id.as_deref()).await;
        let query = databases.query(&database, statement, convert(parameters), &self.recorder);
        let table = query.await.map_err(|error| error.to_string())?;
        Ok(sql::Table {
            columns: table.columns,
            rows: table.rows.into_iter().map(convert).collect(),
        })
    }
}

impl statements::Host for Guest {
    async fn describe(
        &mut self,
        database: String,
        statement: String,
    ) -> Result<statements::Description, String> {
        let Sql { databases, shares } = &self.context.capabilities.sql;
        let _turn = shares.turn(self.account.id.as_deref()).await;
        let described = databases.describe(&database, statement, &self.recorder);
        let description = described.await.map_err(|error| error.to_string())?;
        let column = |(name, type_name)| statements::Column { name, type_name };
        Ok(statements::Description {
            columns: description.columns.into_iter().map(column).collect(),
            sources: description.sources.into_iter().collect(),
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
