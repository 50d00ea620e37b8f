//! Runs a provider's statement so that it can only read, whichever role the URL names.
//!
//! Four things hold it, and each relies on the others:
//! - It is the body of a cursor, where the server's grammar admits one query and no writes.
//! - Its transaction is read-only and always rolled back, which undoes settings and `NOTIFY`.
//! - A superuser's transaction runs as `pg_read_all_data`, which has no access to files.
//! - It passes the [screen](super::screen) first, so it can neither take the role back nor call
//!   a function whose effects a rollback would leave.

use std::pin::pin;

use futures::TryStreamExt;
use futures::future::{join, try_join};
use tokio_postgres::{Client, Column, SimpleQueryMessage, Statement};
use tokio_util::task::AbortOnDropHandle;

use super::screen::Screen;
use super::server::Server;
use super::socket::Allowance;
use super::{plan, values};
use crate::backends::database::table::TableBuilder;
use crate::backends::database::{Description, Limits, QueryError, Table, Value};

/// A rollback leaves the advisory locks that the database's own functions may have taken.
const END: &str = "ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()";

pub struct Session {
    client: Client,
    screen: Screen,
    allowance: Allowance,
    limits: Limits,
    in_transaction: bool,
    _connection: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl Session {
    pub async fn open(server: &Server, limits: Limits) -> Result<Self, QueryError> {
        let allowance = Allowance::unlimited();
        let (client, connection) = server.connect(allowance.clone()).await?;
        let connection = AbortOnDropHandle::new(tokio::spawn(connection));
        Ok(Self {
            screen: Screen::prepare(&client).await?,
            client,
            allowance,
            limits,
            in_transaction: false,
            _connection: connection,
        })
    }

    /// Whether the session is fit for another query.
    pub fn is_idle(&self) -> bool {
        !self.in_transaction && !self.client.is_closed()
    }

    pub async fn query(
        &mut self,
        statement: &str,
        parameters: &[Value],
    ) -> Result<Table, QueryError> {
        self.start();
        let (result, ended) = match self.declare(statement, parameters).await {
            Ok(description) => {
                match try_join(self.fetch(description), self.end()).await {
                    Ok((table, ())) => (Ok(table), true),
                    // The server may still be producing rows, so this session gets cancelled.
                    Err(error) => (Err(error), false),
                }
            }
            Err(error) => (Err(error), self.end().await.is_ok()),
        };
        self.finish(result, ended)
    }

    pub async fn describe(&mut self, statement: &str) -> Result<Description, QueryError> {
        self.start();
        let describe = async {
            let description = self.declare(statement, &[]).await?;
            let columns = description.columns().iter();
            Ok(Description {
                columns: columns
                    .map(|it| (it.name().into(), values::type_name(it.type_()).into()))
                    .collect(),
                sources: plan::sources(&self.client, &declaration(statement)).await?,
            })
        };
        let result = describe.await;
        let ended = self.end().await.is_ok();
        self.finish(result, ended)
    }

    fn start(&mut self) {
        // Blobs travel as hexadecimal, and the protocol and TLS add a little of their own.
        self.allowance
            .set(self.limits.bytes.saturating_mul(2).saturating_add(1 << 20));
        self.in_transaction = true;
    }

    fn finish<T>(&mut self, result: Result<T, QueryError>, ended: bool) -> Result<T, QueryError> {
        self.in_transaction = !ended;
        if self.allowance.is_spent() {
            return Err(QueryError::TooLarge(self.limits.bytes));
        }
        result
    }

    /// Stops the statement under way, if any, and closes the session.
    pub async fn cancel(self, server: &Server) {
        if let Err(error) = server.cancel(self.client.cancel_token()).await {
            tracing::debug!("cannot cancel a query, which will now time out instead: {error}");
        }
    }

    /// Opens the cursor and describes its rows. Joined requests share a round trip.
    async fn declare(
        &self,
        statement: &str,
        parameters: &[Value],
    ) -> Result<Statement, QueryError> {
        let (screened, begun) =
            join(self.screen.check(&self.client, statement), self.begin()).await;
        screened.and(begun)?;

        let declaration = declaration(statement);
        let parameters: Vec<_> = parameters.iter().map(values::parameter).collect();
        let (declared, described) = join(
            self.client.execute_typed(&declaration, &parameters),
            self.client.prepare("FETCH purvey"),
        )
        .await;
        declared.map_err(|error| {
            // No row has been read yet, so a "data exception" is about what we sent.
            let is_about_data = error
                .code()
                .is_some_and(|state| state.code().starts_with("22"));
            match error.into() {
                QueryError::Failed(message) if is_about_data => QueryError::Parameter(message),
                other => other,
            }
        })?;
        Ok(described?)
    }

    async fn begin(&self) -> Result<(), QueryError> {
        let timeout = self.limits.timeout.as_millis().clamp(1, i32::MAX as u128);
        let begin = format!(
            "BEGIN READ ONLY;
             SET LOCAL statement_timeout = {timeout};
             SET LOCAL cursor_tuple_fraction = 1;
             SET LOCAL DateStyle = ISO;
             SET LOCAL IntervalStyle = iso_8601;
             SET LOCAL bytea_output = hex;
             SET LOCAL extra_float_digits = 3;
             SELECT pg_catalog.set_config('role', 'pg_read_all_data', true)
             WHERE pg_catalog.current_setting('is_superuser') = 'on'"
        );
        Ok(self.client.batch_execute(&begin).await?)
    }

    /// A simple query returns the server's own text for each value, whatever its type.
    async fn fetch(&self, description: Statement) -> Result<Table, QueryError> {
        let columns = description.columns();
        let fetch = format!("FETCH {} FROM purvey", self.limits.rows.saturating_add(1));
        let mut messages = pin!(self.client.simple_query_raw(&fetch).await?);
        let mut table = TableBuilder::new(self.limits);
        while let Some(message) = messages.try_next().await? {
            if let SimpleQueryMessage::Row(row) = message {
                let cells = columns.iter().enumerate();
                table.push(
                    cells.map(|(at, column)| values::read(column.type_(), row.try_get(at)?)),
                )?;
            }
        }
        let names = columns.iter().map(Column::name).map(str::to_owned);
        Ok(table.finish(names.collect()))
    }

    async fn end(&self) -> Result<(), QueryError> {
        Ok(self.client.batch_execute(END).await?)
    }
}

fn declaration(statement: &str) -> String {
    format!("DECLARE purvey NO SCROLL CURSOR FOR {statement}")
}
