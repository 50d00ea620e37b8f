//! Sorts a server's errors by what can be done about them.

use std::io;

use postgres_protocol::message::backend::ErrorResponseBody;
use tokio_postgres::fallible_iterator::FallibleIterator;

use crate::backends::database::QueryError;

/// Connections, logins, conflicts, resources, locks, interventions and internal errors.
const TRANSIENT: [&str; 9] = ["08", "28", "3D", "40", "53", "55", "57", "58", "XX"];
const DATA_EXCEPTION: &str = "22";

const ROW_SECURITY_REMEDY: &str = " A superuser's queries run as pg_read_all_data, which would \
    not see all rows; connect as the table's owner, or as a role with a policy or BYPASSRLS.";

/// `is_running` says whether rows may have been read.
pub fn reported(body: &ErrorResponseBody, is_running: bool) -> QueryError {
    let field = |kind: u8| {
        let found = body.fields().find(|field| Ok(field.type_() == kind));
        let field = found.ok().flatten()?;
        Some(String::from_utf8_lossy(field.value_bytes()).into_owned())
    };
    let [code, cause] = b"CM".map(|kind| field(kind).unwrap_or_default());
    let hint = field(b'H').map_or(String::new(), |hint| format!(" {hint}"));
    let mut message = format!("{cause} (SQLSTATE {code}).{hint}");
    if cause.contains("row-level security") {
        message += ROW_SECURITY_REMEDY;
    }
    if TRANSIENT.iter().any(|class| code.starts_with(class)) {
        QueryError::Unavailable(message)
    } else if code.starts_with(DATA_EXCEPTION) && !is_running {
        // No row has been read yet, so it is about what we sent.
        QueryError::Parameter(message)
    } else {
        QueryError::Failed(message)
    }
}

impl From<io::Error> for QueryError {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}
