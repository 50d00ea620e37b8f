//! Who is asking. Each question to the host splits the cache, so only those that a rule needs are put.

use purvey_sdk::account;
use rewriter::Dialect;

#[derive(Clone, Copy)]
pub enum Caller {
    Current,
    /// Has every role, and no id or claim. Settings are tried as this caller when they load.
    Trial,
}

impl Caller {
    /// True if there are no roles to have.
    pub fn has_one_of(self, roles: &[String]) -> bool {
        roles.is_empty() || roles.iter().any(|role| self.has_role(role))
    }

    /// The SQL for `:account`, `:claims.NAME` or `:roles.NAME`.
    pub fn variable(self, name: &str, member: Option<&str>, dialect: Dialect) -> Option<String> {
        let is_known = matches!(self, Self::Current);
        let or_null = |sql: Option<String>| sql.unwrap_or_else(|| "NULL".into());
        match (name, member) {
            ("account", None) => {
                let id = is_known.then(account::id).flatten();
                Some(format!(
                    "CAST({} AS text)",
                    or_null(id.map(|id| dialect.text(&id)))
                ))
            }
            ("claims", Some(name)) => {
                let claim = is_known.then(|| account::claim(name)).flatten();
                Some(or_null(claim.map(|claim| claim_literal(claim, dialect))))
            }
            ("roles", Some(name)) => Some(dialect.boolean(self.has_role(name)).into()),
            _ => None,
        }
    }

    fn has_role(self, role: &str) -> bool {
        match self {
            Self::Current => account::has_role(role),
            Self::Trial => true,
        }
    }
}

/// PostgreSQL gives a string the type that its place needs. To SQLite any text is greater than any
/// number, so `:claims.level > 3` would always hold.
fn claim_literal(claim: String, dialect: Dialect) -> String {
    let is_number = claim.parse::<i64>().is_ok_and(|it| it.to_string() == claim);
    match dialect {
        Dialect::Sqlite if is_number => claim,
        _ => dialect.text(&claim),
    }
}
