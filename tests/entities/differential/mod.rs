//! A caller cannot tell the database from a copy that holds only what they may see.
//!
//! Each statement goes to both through Purvey, and the replies must be the same, errors included.
//! It also goes straight to the copy, since a wrong rewrite would be wrong on both sides.

mod dice;
mod statements;
mod world;

use purvey::internals::{Dialect, QueryError, Table, Value as Cell};
use serde_json::{Value, json};

use self::dice::Dice;
use self::statements::Statements;
use self::world::World;
use super::{config, query};
use crate::support::Project;
use crate::support::database::Granted;

const STATEMENTS_PER_WORLD: usize = 150;

/// `create` makes a database from a name and a script, and gives its URL.
pub async fn compare(dialect: Dialect, create: impl Fn(&str, &str) -> String) {
    let worlds = std::env::var("PURVEY_TEST_WORLDS").map_or(3, |count| count.parse().unwrap());
    let (mut with_rows, mut errors, mut traps) = (0, 0, 0);
    for seed in 0..worlds {
        let mut dice = Dice::new(seed);
        let world = World::new(&mut dice, dialect);
        let whole_url = create(&format!("whole{seed}"), &world.script(false));
        let copy_url = create(&format!("copy{seed}"), &world.script(true));
        let project =
            |url: &str, rules: String| Project::new(&(config(url, &rules) + World::CALLER));
        let projects = [
            project(&whole_url, world.rules()),
            project(&copy_url, world.rules_that_allow_all()),
        ];
        let [whole, copy] = projects.each_ref().map(|it| it.stdio(&["--as", "o'neil"]));
        let [direct_whole, direct_copy] =
            [&whole_url, &copy_url].map(|url| Granted::open(url, &projects[0].path("")).unwrap());

        for _ in 0..STATEMENTS_PER_WORLD {
            let sql = Statements::new(&mut dice, &world).statement();
            let context = format!(
                "seed {seed}: {sql}\n{}\n{}",
                world.rules(),
                world.script(false)
            );
            let (reply, expected) = tokio::join!(query(&whole, &sql), query(&copy, &sql));
            let (reply, expected) = (reply.map(sorted), expected.map(sorted));
            if is_cut(&expected) {
                continue;
            }
            assert_eq!(reply, expected, "{context}");

            match (&reply, direct_copy.observe(&sql, &[]).await.0) {
                // The host's screen may refuse a text that it would pass once rewritten.
                (_, Err(QueryError::TooManyRows(_) | QueryError::Refused(_))) => {}
                (Ok(answer), Ok(table)) => {
                    assert_eq!(answer["rows"], rows(&table), "{context}");
                    with_rows += usize::from(!table.rows.is_empty());
                    traps += usize::from(direct_whole.observe(&sql, &[]).await.0.is_err());
                }
                (Err(message), Err(_)) => {
                    assert!(!message.contains("Error while reading"), "{context}");
                    errors += 1;
                }
                (reply, direct) => panic!("{reply:?}, but directly {direct:?}: {context}"),
            }
        }
    }
    let total = worlds as usize * STATEMENTS_PER_WORLD;
    assert!(
        with_rows > total / 4,
        "only {with_rows} statements found rows"
    );
    assert!(errors > total / 30, "only {errors} statements failed");
    assert!(
        traps > total / 30,
        "only {traps} statements would fail on a withheld row"
    );
}

#[tokio::test]
async fn sqlite_cannot_be_told_from_a_copy_of_what_is_visible() {
    let folder = Project::empty();
    let create = |name: &str, script: &str| {
        let connection = rusqlite::Connection::open(folder.path(name)).unwrap();
        connection.execute_batch(script).unwrap();
        format!("sqlite:{}", folder.path(name).display())
    };
    compare(Dialect::Sqlite, create).await;
}

fn is_cut(reply: &Result<Value, String>) -> bool {
    reply.as_ref().is_ok_and(|answer| answer["more"] == true)
}

/// Without ORDER BY, the order is the engine's to choose.
fn sorted(mut answer: Value) -> Value {
    (answer["rows"].as_array_mut().unwrap()).sort_by_key(Value::to_string);
    answer
}

fn rows(table: &Table) -> Value {
    let cell = |cell: &Cell| match cell {
        Cell::Null => json!(null),
        Cell::Boolean(value) => json!(value),
        Cell::Integer(value) => json!(value),
        Cell::Text(value) => json!(value),
        other => panic!("no statement gives {other:?}"),
    };
    let rows = table
        .rows
        .iter()
        .map(|row| Value::from_iter(row.iter().map(cell)));
    sorted(json!({ "rows": Value::from_iter(rows) }))["rows"].take()
}
