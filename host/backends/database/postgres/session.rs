//! Runs a provider's statement so that it can only read, whichever role the URL names.
//!
//! Four things hold it, and each relies on the others:
//! - It must be valid as the body of a cursor, where the server admits one query and no writes.
//!   It is not run as one, since a cursor never uses parallel workers.
//! - Its transaction is read-only and always rolled back, which undoes settings and `NOTIFY`.
//! - A superuser's transaction runs as `pg_read_all_data`, which has no access to files.
//! - It passes the [screen](super::screen) first, so it can neither take the role back nor call
//!   a function whose effects a rollback would leave.
//!
//! Nothing outlasts the transaction, so a pooler may give each one to another connection.

use postgres_protocol::Oid;
use postgres_protocol::escape::escape_identifier;
use tokio_postgres::CancelToken;

use super::server::Server;
use super::wire::{Reply, Wire};
use super::{plan, screen, values};
use crate::backends::database::{Description, Limits, QueryError, Table, Value};

/// The role would change what `"$user"` means in the search path, and would silently be shown
/// only some rows of a table with row-level security.
const DROP_PRIVILEGES: &str = "
    SELECT
      pg_catalog.set_config('search_path', pg_catalog.array_to_string(ARRAY(
        SELECT pg_catalog.quote_ident(pg_catalog.unnest(pg_catalog.current_schemas(false)))
      ), ','), true),
      pg_catalog.set_config('row_security', 'off', true),
      pg_catalog.set_config('role', 'pg_read_all_data', true)
    WHERE pg_catalog.current_setting('is_superuser') = 'on'";

/// A rollback leaves the advisory locks that the database's own functions may have taken.
const END: &str = "ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()";

pub struct Session {
    wire: Wire,
    token: CancelToken,
    begin: String,
    limits: Limits,
    is_unanswered: bool,
}

impl Session {
    pub async fn open(server: &Server, limits: Limits) -> Result<Self, QueryError> {
        let (wire, token) = server.connect().await?;
        let timeout = limits.timeout.as_millis().clamp(1, i32::MAX as u128);
        let path = server.schema().map(escape_identifier);
        let path = path.map_or(String::new(), |path| {
            format!("SET LOCAL search_path = {path};")
        });
        let begin = format!(
            "BEGIN READ ONLY;
             SET LOCAL statement_timeout = {timeout};
             SET LOCAL DateStyle = ISO;
             SET LOCAL IntervalStyle = iso_8601;
             SET LOCAL bytea_output = hex;
             SET LOCAL extra_float_digits = 3;
             {path} {DROP_PRIVILEGES}"
        );
        Ok(Self {
            wire,
            token,
            begin,
            limits,
            is_unanswered: false,
        })
    }

    /// Whether the session is fit for another query.
    pub fn is_idle(&mut self) -> bool {
        self.wire.is_idle()
    }

    /// Whether the server has yet to answer the start of a transaction, which takes it no time.
    pub fn is_unanswered(&self) -> bool {
        self.is_unanswered
    }

    pub async fn query(
        &mut self,
        statement: &str,
        parameters: &[Value],
    ) -> Result<Table, QueryError> {
        self.begin(statement).await?;
        self.wire.require_valid(&as_cursor(statement), parameters)?;
        self.wire.run(statement, parameters, Some(self.limits))?;
        Ok(self.end().await?.swap_remove(0).table)
    }

    pub async fn describe(&mut self, statement: &str) -> Result<Description, QueryError> {
        self.begin(statement).await?;
        let cursor = as_cursor(statement);
        self.wire.require_valid(&cursor, &[])?;
        self.wire.describe(statement)?;
        self.wire.run(&plan::request(&cursor), &[], None)?;
        let mut replies = self.end().await?;
        let sources = plan::sources(&replies[1].table)?;
        let Reply { table, types } = replies.swap_remove(0);
        let types = self.type_names(&types).await?;
        let columns = table.columns.into_iter().zip(types).collect();
        Ok(Description { columns, sources })
    }

    /// Stops the statement under way, if any, and closes the session.
    pub async fn cancel(self, server: &Server) {
        if let Err(error) = server.cancel(&self.token).await {
            tracing::debug!("cannot cancel a query, which will now time out instead: {error}");
        }
    }

    async fn begin(&mut self, statement: &str) -> Result<(), QueryError> {
        let names = screen::names(statement)?;
        self.wire.script(&self.begin)?;
        self.wire.run(screen::QUERY, &names, None)?;
        self.is_unanswered = true;
        let replies = self.wire.exchange().await;
        self.is_unanswered = false;
        match screen::refusal(&replies?[1].table) {
            None => Ok(()),
            Some(refusal) => self.end().await.and(Err(refusal)),
        }
    }

    /// Gives the replies to what was queued before it.
    async fn end(&mut self) -> Result<Vec<Reply>, QueryError> {
        self.wire.script(END)?;
        self.wire.exchange().await
    }

    async fn type_names(&mut self, types: &[Oid]) -> Result<Vec<String>, QueryError> {
        if let Some(names) = types.iter().copied().map(values::built_in_name).collect() {
            return Ok(names);
        }
        let wanted = values::array(types.iter().map(Oid::to_string));
        self.wire.run(values::NAMES, &[wanted], None)?;
        let found = self.wire.exchange().await?.swap_remove(0).table.rows;
        let name = |(found, kind): (Vec<Value>, &Oid)| match &found[..] {
            _ if let Some(name) = values::built_in_name(*kind) => name,
            [Value::Text(name)] => name.clone(),
            _ => String::new(),
        };
        Ok(found.into_iter().zip(types).map(name).collect())
    }
}

fn as_cursor(statement: &str) -> String {
    format!("DECLARE purvey NO SCROLL CURSOR FOR {statement}")
}
