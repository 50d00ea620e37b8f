//! A SQLite connection that can only read, and keeps nothing from one statement to the next.

use std::fmt::Display;
use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::hooks::AuthContext;
use rusqlite::limits::Limit;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, OptionalExtension, Statement, ToSql, ffi};
use tokio_util::sync::CancellationToken;

use super::authorizer::Authorizer;
use super::{math, quotes, vfs};
use crate::backends::database::table::TableBuilder;
use crate::backends::database::{Description, Limits, QueryError, Table, Value};

/// For all connections together: a statement builds a whole row before we can measure it.
const MAX_HEAP_BYTES: i64 = 1 << 30;

/// One instruction may build a value of megabytes, so look for cancellation often.
const INSTRUCTIONS_PER_CANCELLATION_CHECK: i32 = 32;

/// The driver recurses once for each statement in the text before it refuses the second.
const MAX_SEMICOLONS: usize = 100;

pub struct Connection {
    inner: rusqlite::Connection,
    authorizer: Authorizer,
}

/// How a connection treats the files that SQLite keeps beside a database in WAL mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It creates them if need be.
    Owner,
    /// It uses those that are there. Any that it created would be closed to the database's owner.
    Guest,
    /// There are none, so nobody has the database open. It is read without locks.
    Unlocked,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("database is locked")]
    Busy,
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Query(#[from] QueryError),
}

impl Connection {
    /// `path` must be absolute.
    pub fn open(path: &Path, access: Access, limits: Limits) -> Result<Self, Failure> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_NO_MUTEX
            | OpenFlags::SQLITE_OPEN_URI;
        let (vfs, options) = match access {
            Access::Owner => (vfs::OWNER, ""),
            Access::Guest => (vfs::GUEST, "?readonly_shm=1"),
            Access::Unlocked => (vfs::GUEST, "?immutable=1"),
        };
        vfs::register();
        let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        // The driver's message would show the path.
        let mut connection = rusqlite::Connection::open_with_flags_and_vfs(
            format!("file:{path}{options}"),
            flags,
            vfs,
        )
        .map_err(|_| Failure::unavailable("the file cannot be opened"))?;
        // Waiting is the caller's job, where it can be cancelled.
        connection.busy_timeout(Duration::ZERO)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.pragma_update(None, "hard_heap_limit", MAX_HEAP_BYTES)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        // Otherwise a misspelt "column" is a string, and `"publishd" <> 0` is always true.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        // The schema is read under the same limit, so a small one must leave room for it.
        let longest_value = i32::try_from(limits.bytes.max(1 << 20)).unwrap_or(i32::MAX);
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, longest_value)?;
        math::register(&connection)?;
        let authorizer = Authorizer::default();
        let hook = authorizer.clone();
        connection.authorizer(Some(move |context: AuthContext<'_>| hook.decide(context)))?;
        Ok(Self {
            inner: connection,
            authorizer,
        })
    }

    /// A number that changes with every commit. Only one connection's numbers are comparable.
    pub fn data_version(&self) -> Result<i64, Failure> {
        let mut statement = self.inner.prepare_cached("PRAGMA data_version")?;
        Ok(statement.query_row([], |row| row.get(0))?)
    }

    /// Whether another process has begun to write, in rollback mode.
    pub fn has_writer(&self) -> bool {
        let (mut file, mut is_reserved) = (std::ptr::null_mut::<ffi::sqlite3_file>(), 0);
        // SAFETY: the file is SQLite's own, and stays open for as long as the connection does.
        unsafe {
            let (pointer, out) = (ffi::SQLITE_FCNTL_FILE_POINTER, (&raw mut file).cast());
            ffi::sqlite3_file_control(self.inner.handle(), c"main".as_ptr(), pointer, out);
            let methods = file.as_ref().and_then(|file| file.pMethods.as_ref());
            if let Some(check) = methods.and_then(|methods| methods.xCheckReservedLock) {
                check(file, &raw mut is_reserved);
            }
        }
        is_reserved != 0
    }

    /// Does `work` with a statement, and again in another way if a view needs that.
    pub(super) fn minding_quotes<T>(
        &mut self,
        statement: &str,
        work: impl Fn(&Self, &str) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        match work(self, statement) {
            Err(first) if quotes::is_about_quotes(&first.message()) => {
                (self.inner).set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, true)?;
                let second = work(self, &quotes::with_backticks(statement));
                (self.inner).set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
                // The first message has the better advice, if it is about the same name.
                let advice = first.message().replace('"', "");
                second.map_err(|second| match advice.starts_with(&second.message()) {
                    true => first,
                    false => second,
                })
            }
            result => result,
        }
    }

    pub(super) fn stop_when(&mut self, abandoned: CancellationToken) -> Result<(), Failure> {
        let should_stop = move || abandoned.is_cancelled();
        Ok(
            (self.inner)
                .progress_handler(INSTRUCTIONS_PER_CANCELLATION_CHECK, Some(should_stop))?,
        )
    }

    pub(super) fn run(
        &self,
        statement: &str,
        parameters: &[Value],
        limits: Limits,
    ) -> Result<Table, Failure> {
        self.read(statement, parameters, limits)
            .map_err(|failure| match failure.code() {
                Some(ErrorCode::TooBig) => QueryError::TooLarge(limits.bytes).into(),
                _ => failure,
            })
    }

    /// The authorizer misses a table that only `USING` reads, and the program has no name for a
    /// view or a virtual table. So the sources are taken from both.
    pub(super) fn describe(&self, statement: &str) -> Result<Description, Failure> {
        let mut owner = (self.inner)
            .prepare_cached("SELECT tbl_name FROM sqlite_schema WHERE rootpage = $1")?;
        // Compiling alone would not notice that the schema has changed.
        (self.inner.prepare_cached("SELECT 1 FROM sqlite_schema")?).exists([])?;
        // This also connects virtual tables, which read the schema as they do so.
        let compiled = compile(statement, |text| self.inner.prepare(text).map(Box::new))?;
        let columns = compiled.columns().map(|column| {
            (
                column.name().to_owned(),
                column.decl_type().unwrap_or_default().to_owned(),
            )
        });

        let explain = || self.inner.prepare(&format!("EXPLAIN {statement}"));
        let (program, mut sources) = self.authorizer.watch(explain);
        let mut program = program?;
        bind(&mut program, &[])?;
        let mut instructions = program.raw_query();
        while let Some(instruction) = instructions.next()? {
            if matches!(
                &*instruction.get::<_, String>("opcode")?,
                "OpenRead" | "ReopenIdx"
            ) {
                let page: i64 = instruction.get("p2")?;
                let table = owner.query_row([page], |row| row.get(0)).optional()?;
                sources.insert(table.unwrap_or_else(|| "sqlite_schema".into()));
            }
        }
        Ok(Description {
            columns: columns.collect(),
            sources,
        })
    }

    fn read(
        &self,
        statement: &str,
        parameters: &[Value],
        limits: Limits,
    ) -> Result<Table, Failure> {
        let mut statement = compile(statement, |text| self.inner.prepare_cached(text))?;
        bind(&mut statement, parameters)?;

        let mut table = TableBuilder::new(limits);
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let columns = 0..row.as_ref().column_count();
            table.push(columns.map(|column| Ok(row.get_ref_unwrap(column).into())))?;
        }
        drop(rows);
        // Asked last, because a change of schema recompiles the statement as it runs.
        let columns = statement.column_names().map(str::to_owned);
        Ok(table.finish(columns.collect()))
    }
}

impl Failure {
    pub fn unavailable(cause: impl Display) -> Self {
        QueryError::Unavailable(cause.to_string()).into()
    }

    pub fn is_busy(&self) -> bool {
        self.code() == Some(ErrorCode::DatabaseBusy)
    }

    /// Whether a file beside the database could not be opened or made.
    pub fn lacks_a_file(&self) -> bool {
        matches!(
            self.code(),
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)
        )
    }

    /// Without the statement, which the driver appends.
    fn message(&self) -> String {
        match self {
            Self::Sqlite(rusqlite::Error::SqlInputError { msg, .. }) => msg.clone(),
            other => other.to_string(),
        }
    }

    fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Sqlite(error) => error.sqlite_error_code(),
            Self::Busy => Some(ErrorCode::DatabaseBusy),
            Self::Query(_) => None,
        }
    }
}

impl From<Failure> for QueryError {
    fn from(failure: Failure) -> Self {
        use rusqlite::Error::{MultipleStatement, SqlInputError};
        let code = failure.code();
        match (failure, code) {
            (Failure::Query(error), _) => error,
            (_, Some(ErrorCode::AuthorizationForStatementDenied)) => not_a_query(),
            (Failure::Sqlite(MultipleStatement), _) => {
                Self::Refused("only one statement may run at a time".into())
            }
            (Failure::Sqlite(SqlInputError { msg, .. }), _) => Self::Failed(msg),
            (error, None | Some(ErrorCode::Unknown | ErrorCode::TypeMismatch)) => {
                Self::Failed(error.to_string())
            }
            (error, Some(_)) => Self::Unavailable(error.to_string()),
        }
    }
}

/// Refuses anything but one query.
fn compile<'a, S: Deref<Target = Statement<'a>>>(
    text: &str,
    prepare: impl FnOnce(&str) -> rusqlite::Result<S>,
) -> Result<S, Failure> {
    if text.matches(';').count() > MAX_SEMICOLONS {
        return Err(rusqlite::Error::MultipleStatement.into());
    }
    let statement = prepare(text)?;
    match statement.readonly() && statement.column_count() > 0 {
        true => Ok(statement),
        false => Err(not_a_query().into()),
    }
}

fn not_a_query() -> QueryError {
    QueryError::Refused("the database is read-only, and only queries may run".into())
}

/// To SQLite `$2` is only a name, numbered by where it first appears.
fn bind(statement: &mut Statement<'_>, parameters: &[Value]) -> Result<(), Failure> {
    for slot in 1..=statement.parameter_count() {
        let name = statement.parameter_name(slot).unwrap_or("?");
        let value = name
            .strip_prefix('$')
            .and_then(|number| number.parse::<usize>().ok()?.checked_sub(1))
            .and_then(|index| parameters.get(index))
            .ok_or_else(|| {
                QueryError::Failed(format!(
                    "{name} has no value: parameters are written $1, $2 and so on, and {} came",
                    parameters.len()
                ))
            })?;
        statement.raw_bind_parameter(slot, value)?;
    }
    Ok(())
}

impl ToSql for Value {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Null => slot.assign_null(),
            Self::Boolean(boolean) => boolean.to_sql(slot),
            Self::Integer(integer) => integer.to_sql(slot),
            Self::Real(real) => real.to_sql(slot),
            Self::Text(text) => text.to_sql(slot),
            Self::Blob(bytes) => bytes.to_sql(slot),
        }
    }
}

impl From<ValueRef<'_>> for Value {
    fn from(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(integer) => Self::Integer(integer),
            ValueRef::Real(real) => Self::Real(real),
            // SQLite stores any bytes as text; as a blob, none of them is lost.
            ValueRef::Text(bytes) => String::from_utf8(bytes.to_vec())
                .map_or_else(|error| Self::Blob(error.into_bytes()), Self::Text),
            ValueRef::Blob(bytes) => Self::Blob(bytes.to_vec()),
        }
    }
}
