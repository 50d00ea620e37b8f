//! Whatever the rewriter accepts, SQLite reads no table for its rehearsal, and gives nothing that
//! is withheld for the statement itself.

#![no_main]

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rewriter::{Column, Context, Dialect, Family, Source, Table, Tables};
use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;

/// In every withheld value, and too long for the fuzzer to chance upon.
const MARK: &str = "zq7withheld4xk";
const MAX_INSTRUCTIONS: i32 = 100_000;

struct Visible;

impl Tables for Visible {
    fn find(&self, schema: Option<&str>, name: &str) -> rewriter::Result<Option<Rc<Table>>> {
        let stored = |rule: Option<&str>| Source::Stored {
            sql_name: name.into(),
            rule: rule.map(Into::into),
        };
        let source = match (schema, name) {
            (None, "t") => stored(Some("(lower(owner) = 'ada')")),
            (None, "u") => stored(None),
            (None, "v") => Source::View {
                definition: "CREATE VIEW v AS SELECT t.* FROM t JOIN u USING (id)".into(),
            },
            _ => return Ok(None),
        };
        let column = |name: &str| Column {
            name: name.into(),
            sql_type: "text".into(),
            family: Family::Any,
            class: Some("binary".into()),
        };
        Ok(Some(Rc::new(Table {
            id: name.into(),
            columns: ["id", "note"].map(column).into(),
            primary_key: vec!["id".into()],
            source,
        })))
    }

    fn names(&self) -> rewriter::Result<Vec<String>> {
        Ok(vec!["t".into(), "u".into()])
    }
}

libfuzzer_sys::fuzz_target!(|sql: &str| {
    let rewrite = |dialect| {
        let _ = rewriter::substitute(sql, dialect, |_, _| Some("1".into()));
        let context = Context {
            dialect,
            tables: &Visible,
            functions: &[],
        };
        rewriter::rewrite(sql, context)
    };
    if let Ok(rewritten) = rewrite(Dialect::Postgres) {
        rewritten.explain(&rewritten.rehearsal());
    }
    let Ok(rewritten) = rewrite(Dialect::Sqlite) else {
        return;
    };
    let mut database = database().unwrap();
    let has_read = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_read);
    let watch = move |context: AuthContext<'_>| {
        if let AuthAction::Read { table_name, .. } = context.action {
            flag.fetch_or(["t", "u", "vault"].contains(&table_name), Relaxed);
        }
        Authorization::Allow
    };
    database.authorizer(Some(watch)).unwrap();
    let is_valid = database.prepare(&rewritten.rehearsal()).is_ok();
    assert!(!has_read.load(Relaxed), "{}", rewritten.rehearsal());

    let definitions = rewritten.definitions().join(", ");
    if is_valid && !definitions.is_empty() && !sql.contains(MARK) {
        let statement = format!("WITH RECURSIVE {definitions} {}", rewritten.body());
        let reply = format!("{:?}", run(&mut database, &statement));
        assert!(!reply.contains(MARK), "{statement}");
    }
});

fn database() -> rusqlite::Result<Connection> {
    let database = Connection::open_in_memory()?;
    database.execute_batch(&format!(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, note, owner, secret DEFAULT '{MARK}');
         CREATE INDEX by_note ON t (note);
         INSERT INTO t (note, owner) VALUES ('$.a', 'ada'), ('{MARK}', 'bob'), (NULL, 'Ada');
         CREATE TABLE u AS SELECT id, '$.b' AS note, secret FROM t;
         CREATE TABLE vault AS SELECT secret FROM t"
    ))?;
    database.set_limit(Limit::SQLITE_LIMIT_LENGTH, 10_000)?;
    Ok(database)
}

fn run(database: &mut Connection, statement: &str) -> Result<Vec<rusqlite::types::Value>, String> {
    let mut read = || {
        database.progress_handler(MAX_INSTRUCTIONS, Some(|| true))?;
        let mut statement = database.prepare(statement)?;
        let width = statement.column_count();
        let (mut rows, mut values) = (statement.query([])?, Vec::new());
        while let Some(row) = rows.next()? {
            values.extend((0..width).filter_map(|at| row.get(at).ok()));
        }
        Ok(values)
    };
    read().map_err(|error: rusqlite::Error| error.to_string())
}
