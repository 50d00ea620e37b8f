//! Decides what a statement may do as SQLite compiles it, and can tell which tables it names.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

const SCHEMA_PRAGMAS: [&str; 7] = [
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "table_info",
    "table_list",
    "table_xinfo",
];

/// Allowed without an argument. Full-text and R*Tree tables read some of them unasked.
const HEADER_PRAGMAS: [&str; 4] = [
    "application_id",
    "data_version",
    "page_size",
    "user_version",
];

/// Installed once: replacing an authorizer makes SQLite compile every cached statement again.
#[derive(Clone, Default)]
pub struct Authorizer {
    /// The tables that are read, while someone is watching.
    read: Arc<Mutex<Option<BTreeSet<String>>>>,
}

impl Authorizer {
    pub fn decide(&self, context: AuthContext<'_>) -> Authorization {
        if let AuthAction::Read { table_name, .. } = context.action
            && let Some(read) = &mut *self.read.lock()
        {
            read.insert(table_name.to_owned());
        }
        authorize(context)
    }

    /// Runs `compile`, and gives the tables whose columns its statements read.
    pub fn watch<T>(&self, compile: impl FnOnce() -> T) -> (T, BTreeSet<String>) {
        *self.read.lock() = Some(BTreeSet::new());
        (compile(), self.read.lock().take().unwrap_or_default())
    }
}

fn authorize(context: AuthContext<'_>) -> Authorization {
    let allowed = match context.action {
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Recursive => true,
        // Virtual tables prepare their writes when they are first read. Those cannot run: the
        // file is open read-only, and a statement that would write is refused.
        AuthAction::Insert { .. } | AuthAction::Update { .. } | AuthAction::Delete { .. } => true,
        AuthAction::Function { function_name } => {
            !matches!(function_name, "load_extension" | "fts3_tokenizer")
        }
        AuthAction::Pragma {
            pragma_name,
            pragma_value,
        } => {
            let name = pragma_name.to_ascii_lowercase();
            SCHEMA_PRAGMAS.contains(&name.as_str())
                || (pragma_value.is_none() && HEADER_PRAGMAS.contains(&name.as_str()))
        }
        _ => false,
    };
    if allowed {
        Authorization::Allow
    } else {
        Authorization::Deny
    }
}
