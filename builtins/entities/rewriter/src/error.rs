use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    /// The statement's fault, in words for its author.
    Refused(String),
    /// The tables could not be looked up. Only the operator may hear why.
    Failed(String),
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused(message) | Self::Failed(message)) = self;
        formatter.write_str(message)
    }
}

pub(crate) fn refuse<T>(message: impl Display) -> Result<T> {
    Err(Error::Refused(message.to_string()))
}

pub(crate) fn unsupported<T>(form: impl Display) -> Result<T> {
    refuse(format_args!("{form} is not allowed; write it another way"))
}

/// Refuses the first of these clauses that the statement has.
pub(crate) fn without<const N: usize>(clauses: [(&str, bool); N]) -> Result<()> {
    match clauses.iter().find(|(_, is_present)| *is_present) {
        Some((clause, _)) => unsupported(clause),
        None => Ok(()),
    }
}
