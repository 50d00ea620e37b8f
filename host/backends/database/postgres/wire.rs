//! Requests and replies on a connection that is logged in.
//!
//! The driver is not used here, because it names the statements that it prepares, and keeps some.
//! Behind a pooler, those are lost or mixed up with other clients'.

use std::collections::VecDeque;
use std::io;

use bytes::BytesMut;
use futures::FutureExt;
use postgres_protocol::message::backend::{DataRowBody, Header, Message, RowDescriptionBody};
use postgres_protocol::message::frontend;
use postgres_protocol::{IsNull, Oid};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_postgres::fallible_iterator::FallibleIterator;

use super::stream::Stream;
use super::{error, values};
use crate::backends::database::table::TableBuilder;
use crate::backends::database::{Limits, QueryError, Table, Value};

const READ_BYTES: usize = 16 * 1024;
const UNNAMED: &str = "";

/// For replies to our own statements, whatever the plugin's limits are.
const OWN_LIMITS: Limits = Limits {
    rows: 10_000,
    bytes: 16 << 20,
    timeout: std::time::Duration::MAX,
};

/// Requests are queued, and then [exchanged](Self::exchange) in one round trip.
pub struct Wire {
    stream: Stream,
    outgoing: BytesMut,
    incoming: BytesMut,
    /// The limits of each request whose reply has not been read to its end.
    awaited: VecDeque<Limits>,
    is_in_transaction: bool,
}

pub struct Reply {
    pub table: Table,
    pub types: Vec<Oid>,
}

impl Wire {
    pub fn new(stream: Stream) -> Self {
        Self {
            stream,
            outgoing: BytesMut::new(),
            incoming: BytesMut::new(),
            awaited: VecDeque::new(),
            is_in_transaction: false,
        }
    }

    /// Queues any number of our own statements.
    pub fn script(&mut self, statements: &str) -> io::Result<()> {
        self.awaited.push_back(OWN_LIMITS);
        frontend::query(statements, &mut self.outgoing)
    }

    /// Makes the next request fail, unless the server accepts this as one statement.
    pub fn require_valid(&mut self, statement: &str, parameters: &[Value]) -> io::Result<()> {
        let types = parameters.iter().map(values::type_of);
        frontend::parse(UNNAMED, statement, types, &mut self.outgoing)
    }

    /// Queues one statement. Without `limits`, it is one of our own.
    pub fn run(
        &mut self,
        statement: &str,
        parameters: &[Value],
        limits: Option<Limits>,
    ) -> io::Result<()> {
        self.require_valid(statement, parameters)?;
        let write = |value: &Value, out: &mut BytesMut| {
            Ok(values::write(value).map_or(IsNull::Yes, |text| {
                out.extend_from_slice(text.as_bytes());
                IsNull::No
            }))
        };
        // With no formats given, all values travel as text.
        frontend::bind(
            UNNAMED,
            UNNAMED,
            None,
            parameters,
            write,
            None,
            &mut self.outgoing,
        )
        .map_err(|_| io::Error::other("too many parameters"))?;
        frontend::describe(b'P', UNNAMED, &mut self.outgoing)?;
        frontend::execute(UNNAMED, 0, &mut self.outgoing)?;
        self.sync(limits.unwrap_or(OWN_LIMITS));
        Ok(())
    }

    /// Queues a request for a statement's columns.
    pub fn describe(&mut self, statement: &str) -> io::Result<()> {
        self.require_valid(statement, &[])?;
        frontend::describe(b'S', UNNAMED, &mut self.outgoing)?;
        self.sync(OWN_LIMITS);
        Ok(())
    }

    /// Sends what is queued, and gives each reply or the first error. After an error of the
    /// server's the rest is still read, so that the connection can be used again.
    pub async fn exchange(&mut self) -> Result<Vec<Reply>, QueryError> {
        self.send().await?;
        let mut replies = Vec::new();
        while let Some(&limits) = self.awaited.front() {
            replies.push(self.reply(limits).await?);
            self.awaited.pop_front();
        }
        replies.into_iter().collect()
    }

    pub async fn send(&mut self) -> io::Result<()> {
        self.stream.write_all_buf(&mut self.outgoing).await?;
        self.stream.flush().await
    }

    /// The next message, for one who reads the replies to their requests themselves.
    pub async fn listen(&mut self) -> Result<Message, QueryError> {
        self.awaited.clear();
        self.receive(OWN_LIMITS).await
    }

    /// Whether all is answered, and the server has not spoken since, as it does when it closes.
    pub fn is_idle(&mut self) -> bool {
        self.awaited.is_empty()
            && !self.is_in_transaction
            && self.incoming.is_empty()
            && self
                .stream
                .read_buf(&mut self.incoming)
                .now_or_never()
                .is_none()
    }

    fn sync(&mut self, limits: Limits) {
        frontend::sync(&mut self.outgoing);
        self.awaited.push_back(limits);
    }

    /// The outer error leaves the connection unusable.
    async fn reply(&mut self, limits: Limits) -> Result<Result<Reply, QueryError>, QueryError> {
        let (mut names, mut types) = (Vec::new(), Vec::new());
        let (mut table, mut is_bound, mut failure) = (TableBuilder::new(limits), false, None);
        loop {
            let message = match self.receive(limits).await {
                Ok(message) => message,
                // A server that closes the connection says why first.
                Err(error) => return Err(failure.unwrap_or(error)),
            };
            match message {
                Message::BindComplete => is_bound = true,
                Message::RowDescription(description) => (names, types) = columns(&description)?,
                Message::DataRow(row) => table.push(cells(&row, &types)?)?,
                Message::ErrorResponse(body) => failure = Some(error::reported(&body, is_bound)),
                Message::ReadyForQuery(ready) => {
                    self.is_in_transaction = ready.status() != b'I';
                    let table = table.finish(names);
                    return Ok(failure.map_or(Ok(Reply { table, types }), Err));
                }
                _ => {}
            }
        }
    }

    /// A row can be a gigabyte, so its length is checked before it is read.
    async fn receive(&mut self, limits: Limits) -> Result<Message, QueryError> {
        // Blobs travel as hexadecimal.
        let longest = limits.bytes.saturating_mul(2).saturating_add(1 << 20);
        loop {
            let length = Header::parse(&self.incoming)?.map_or(0, Header::len);
            if length.unsigned_abs() as usize > longest {
                return Err(QueryError::TooLarge(limits.bytes));
            }
            if let Some(message) = Message::parse(&mut self.incoming)? {
                return Ok(message);
            }
            self.incoming.reserve(READ_BYTES);
            if self.stream.read_buf(&mut self.incoming).await? == 0 {
                return Err(QueryError::Unavailable("the connection was closed".into()));
            }
        }
    }
}

impl Drop for Wire {
    /// Without a goodbye, the server logs an error.
    fn drop(&mut self) {
        if self.outgoing.is_empty() {
            frontend::terminate(&mut self.outgoing);
            self.send().now_or_never();
        }
    }
}

fn columns(description: &RowDescriptionBody) -> io::Result<(Vec<String>, Vec<Oid>)> {
    let fields = description.fields();
    fields
        .map(|field| Ok((field.name().to_owned(), field.type_oid())))
        .unzip()
}

fn cells(
    row: &DataRowBody,
    types: &[Oid],
) -> io::Result<impl ExactSizeIterator<Item = Result<Value, QueryError>>> {
    let ranges: Vec<_> = row.ranges().collect()?;
    let cells = ranges.into_iter().zip(types);
    Ok(cells.map(|(range, kind)| values::read(*kind, range.map(|range| &row.buffer()[range]))))
}
