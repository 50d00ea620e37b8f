//! Read-only queries on the databases that a plugin is granted.
//!
//! A query tells a [`Recorder`] what its result depends on, and stops in the database as soon
//! as its future is dropped.

mod description;
mod postgres;
mod shares;
mod sqlite;
mod table;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::time::timeout;

pub use self::description::Description;
pub use self::postgres::POSTGRES;
use self::postgres::Postgres;
pub use self::shares::Shares;
use self::sqlite::Sqlite;
pub use self::table::{Table, Value};
use crate::model::inputs::{Invalidations, Recorder};

/// The most queries that run at once on one database; the others wait their turn.
const MAX_CONNECTIONS: usize = 8;

const MAX_STATEMENT_BYTES: usize = 100_000;
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// One plugin's databases, by the names that `allow.databases` gives them.
pub struct Databases(BTreeMap<String, Database>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

/// What one query may cost.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub rows: usize,
    pub bytes: usize,
    /// When a server gives up by itself, should our cancellation never reach it.
    pub timeout: Duration,
}

/// Why a query gave no table. Providers see these messages, so none holds a URL or a path.
#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error("no database named {0:?} is granted; add it to `allow.databases`")]
    NotGranted(String),
    #[error("refused: {0}")]
    Refused(String),
    #[error("invalid parameter: {0}")]
    Parameter(String),
    #[error("{0}")]
    Failed(String),
    #[error("the result has more than {0} rows; ask for fewer, or raise `limits.sql_rows`")]
    TooManyRows(usize),
    #[error("the result is larger than {0} bytes; ask for less, or raise `limits.sql_bytes`")]
    TooLarge(usize),
    /// The same query may well succeed later.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
}

enum Database {
    Sqlite(Arc<Sqlite>),
    Postgres(Postgres),
}

impl Databases {
    /// Opens each of `grants`, a name and a URL. Relative paths start at `base`.
    ///
    /// A PostgreSQL server need not be up yet: it is tried again by every query.
    pub fn open<'a>(
        grants: impl IntoIterator<Item = (&'a str, &'a str)>,
        base: &Path,
        limits: Limits,
        invalidations: &Arc<Invalidations>,
    ) -> anyhow::Result<Self> {
        let open = |(name, url): (&str, &str)| {
            let database = Database::open(url, base, limits, invalidations)
                .with_context(|| format!("cannot use `allow.databases.{name}`"))?;
            Ok((name.to_owned(), database))
        };
        let databases = grants.into_iter().map(open);
        databases.collect::<anyhow::Result<_>>().map(Self)
    }

    pub fn dialect_of(&self, name: &str) -> Option<Dialect> {
        self.0.get(name).map(|database| match database {
            Database::Sqlite(_) => Dialect::Sqlite,
            Database::Postgres(_) => Dialect::Postgres,
        })
    }

    /// Runs one statement, with `parameters` bound to `$1`, `$2` and so on.
    pub async fn query(
        &self,
        name: &str,
        statement: String,
        parameters: Vec<Value>,
        recorder: &Recorder,
    ) -> Result<Table, QueryError> {
        let result = match self.admit(name, &statement)? {
            Database::Sqlite(file) => file.query(statement, parameters, recorder).await,
            Database::Postgres(server) => server.query(&statement, &parameters, recorder).await,
        };
        result.inspect_err(|error| note_outage(error, recorder))
    }

    /// Plans a statement without running it.
    pub async fn describe(
        &self,
        name: &str,
        statement: String,
        recorder: &Recorder,
    ) -> Result<Description, QueryError> {
        let result = match self.admit(name, &statement)? {
            Database::Sqlite(file) => file.describe(statement, recorder).await,
            Database::Postgres(server) => server.describe(&statement, recorder).await,
        };
        result.inspect_err(|error| note_outage(error, recorder))
    }

    /// Why each database that does not answer a trivial query does not.
    pub async fn outages(&self, recorder: &Recorder) -> Vec<String> {
        let probe = async |name: &String| {
            let query = self.query(name, "SELECT 1".into(), Vec::new(), recorder);
            let cause = match timeout(PROBE_TIMEOUT, query).await {
                Ok(answer) => answer.err()?.to_string(),
                Err(_) => "it does not answer".into(),
            };
            Some(format!("cannot use `allow.databases.{name}`: {cause}"))
        };
        let mut outages = Vec::new();
        for name in self.0.keys() {
            outages.extend(probe(name).await);
        }
        outages
    }

    fn admit(&self, name: &str, statement: &str) -> Result<&Database, QueryError> {
        if statement.len() > MAX_STATEMENT_BYTES || statement.contains('\0') {
            return Err(QueryError::Refused(format!(
                "a statement may have {MAX_STATEMENT_BYTES} bytes, none of them NUL; \
                 pass values as parameters"
            )));
        }
        (self.0.get(name)).ok_or_else(|| QueryError::NotGranted(name.to_owned()))
    }
}

/// The provider may swallow the error and answer with a fallback.
fn note_outage(error: &QueryError, recorder: &Recorder) {
    if let QueryError::Unavailable(_) = error {
        recorder.outage("a database was unavailable");
    }
}

impl Database {
    fn open(
        url: &str,
        base: &Path,
        limits: Limits,
        invalidations: &Arc<Invalidations>,
    ) -> anyhow::Result<Self> {
        if let Some(path) = sqlite_path(url, base) {
            return Sqlite::open(&path, limits).map(Self::Sqlite);
        }
        match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => {
                Postgres::open(url, base, limits, invalidations).map(Self::Postgres)
            }
            _ => bail!("expected \"sqlite:PATH\" or \"postgres://USER:PASSWORD@HOST/DATABASE\""),
        }
    }
}

/// The file that a `sqlite:` URL names.
pub fn sqlite_path(url: &str, base: &Path) -> Option<PathBuf> {
    let path = url.strip_prefix("sqlite:")?;
    let path = path.strip_prefix("//").unwrap_or(path);
    Some(crate::base::paths::resolve(base, path))
}
