//! A schema with rules and rows. Which rows the caller may see is worked out here, without SQL.

use purvey::internals::Dialect;

use super::dice::Dice;

const ME: &str = "o'neil";
const TABLE_NAMES: [&str; 6] = ["item", "Order", "a \"b\" c", "it's", "x`y]--", "é/*"];
const NOTE_NAMES: [&str; 4] = ["note", "My Note", "a\"\"b", "select"];

pub struct World {
    pub dialect: Dialect,
    pub tables: Vec<Table>,
    /// The column in which withheld rows have a value that makes expressions fail.
    pub note: &'static str,
}

pub struct Table {
    pub name: &'static str,
    rule: Rule,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    None,
    Owner,
    /// No index can serve it, so the engine would rather test other conditions first.
    LowerOwner,
    TeamOrRole,
    /// Reads a table that the caller may not see.
    Listed,
    Follows,
}

struct Row {
    id: usize,
    parent: Option<usize>,
    owner: Option<&'static str>,
    n: Option<usize>,
    is_visible: bool,
}

impl World {
    pub const CALLER: &str = "\n[accounts.\"o'neil\"]\ntoken = 'the-secret-token-of-oneil'\n\
        roles = ['clerk']\nclaims = { team = '1' }";

    pub fn new(dice: &mut Dice, dialect: Dialect) -> Self {
        let first_name = dice.below(TABLE_NAMES.len());
        let mut tables: Vec<Table> = Vec::new();
        for at in 0..3 {
            let rule = match at {
                0 => dice.pick(&[
                    Rule::Owner,
                    Rule::LowerOwner,
                    Rule::TeamOrRole,
                    Rule::Listed,
                ]),
                1 => dice.pick(&[Rule::Follows, Rule::Follows, Rule::LowerOwner]),
                _ => dice.pick(&[Rule::None, Rule::None, Rule::Follows, Rule::Listed]),
            };
            let rows = (1..=7)
                .map(|id| Row::new(dice, id, rule, tables.last()))
                .collect();
            let name = TABLE_NAMES[(first_name + at) % TABLE_NAMES.len()];
            tables.push(Table { name, rule, rows });
        }
        let note = dice.pick(&NOTE_NAMES);
        Self {
            dialect,
            tables,
            note,
        }
    }

    /// Creates the whole database, or the copy.
    pub fn script(&self, is_copy: bool) -> String {
        let only_whole = |sql: &'static str| if is_copy { "" } else { sql };
        let note = quote(self.note);
        let mut script = only_whole(
            "CREATE TABLE vault (id int, owner text); CREATE TABLE payroll (id int);
             INSERT INTO vault VALUES (1, 'o''neil'), (2, 'o''neil'), (3, 'bob'), (4, 'o''neil');
             CREATE VIEW vault_view AS SELECT * FROM vault;",
        )
        .to_owned();
        for (at, table) in self.tables.iter().enumerate() {
            let name = quote(table.name);
            let reference = match table.rule {
                Rule::Follows => format!("REFERENCES {}", quote(self.tables[at - 1].name)),
                _ => String::new(),
            };
            script += &format!(
                "CREATE TABLE {name} (id int PRIMARY KEY, parent int {reference}, owner text, {} n int, {note} text);
                 CREATE INDEX by_note{at} ON {name} ({note}); CREATE INDEX by_n{at} ON {name} (n, {note});",
                only_whole("secret text DEFAULT 'poison', my_password text DEFAULT 'poison',")
            );
            for row in table.rows.iter().filter(|row| row.is_visible || !is_copy) {
                let values = row.values(self.dialect);
                script += &format!(
                    "INSERT INTO {name} (id, parent, owner, n, {note}) VALUES ({values});"
                );
            }
        }
        let (first, second) = (quote(self.tables[0].name), quote(self.tables[1].name));
        script += &format!(
            "CREATE VIEW pairs AS SELECT b.id, b.parent, a.owner, a.n, b.{note}
             FROM {first} a LEFT JOIN {second} b ON b.parent = a.id;"
        );
        if !is_copy {
            script += &format!("CREATE VIEW secrets AS SELECT id, secret AS owner FROM {first};");
        }
        script + "ANALYZE;"
    }

    pub fn rules(&self) -> String {
        let rule = |table: &Table| match table.rule {
            Rule::None => "",
            Rule::Owner => "view = 'owner = :account -- mine'",
            Rule::LowerOwner => "view = 'lower(owner) = :account OR n = :claims.missing'",
            Rule::TeamOrRole => "view = 'id % 2 = :claims.team AND :roles.clerk OR :roles.boss'",
            Rule::Listed => "view = 'id IN (SELECT id FROM vault WHERE owner = :account)'",
            Rule::Follows => "follows = ['parent']",
        };
        "hidden = ['*PASSWORD*']\ndenied_entity_types = ['vault']\ntypes.payroll.roles = ['boss']\n"
            .to_owned()
            + &self.types(|table| format!("hidden = ['secret']\n{}", rule(table)))
    }

    /// The same tables have rules, so that the engine meets a failing expression in the same way.
    pub fn rules_that_allow_all(&self) -> String {
        self.types(|table| match table.rule {
            Rule::None => "columns = ['*']".into(),
            _ => "view = '1 = 1'".into(),
        })
    }

    fn types(&self, rules: impl Fn(&Table) -> String) -> String {
        let types = self.tables.iter().enumerate().map(|(at, table)| {
            format!(
                "[types.t{at}]\ntable = {:?}\n{}\n",
                table.name,
                rules(table)
            )
        });
        "require_canonical_url = false\nsql = true\n".to_owned() + &String::from_iter(types)
    }
}

impl Row {
    fn new(dice: &mut Dice, id: usize, rule: Rule, parents: Option<&Table>) -> Self {
        let owner = dice.pick(&[
            Some(ME),
            Some(ME),
            Some(ME),
            Some("O'NEIL"),
            Some("bob"),
            None,
        ]);
        let parent = (!dice.one_in(7)).then(|| 1 + dice.below(7));
        let is_visible = match rule {
            Rule::None => true,
            Rule::Owner => owner == Some(ME),
            Rule::LowerOwner => owner.is_some_and(|owner| owner.to_lowercase() == ME),
            Rule::TeamOrRole => id % 2 == 1,
            Rule::Listed => [1, 2, 4].contains(&id),
            Rule::Follows => parent.is_some_and(|id| parents.unwrap().rows[id - 1].is_visible),
        };
        let n = (!dice.one_in(6)).then(|| 1 + dice.below(3));
        Self {
            id,
            parent,
            owner,
            n,
            is_visible,
        }
    }

    fn values(&self, dialect: Dialect) -> String {
        let number = |it: Option<usize>| it.map_or("NULL".into(), |it| it.to_string());
        let note = match (self.is_visible, dialect) {
            (false, _) => "poison".into(),
            (true, Dialect::Sqlite) => format!("$.a{}", self.id % 3),
            (true, Dialect::Postgres) => (self.id % 3).to_string(),
        };
        let owner = self.owner.map_or("NULL".into(), text);
        let (parent, n) = (number(self.parent), number(self.n));
        format!("{}, {parent}, {owner}, {n}, {}", self.id, text(&note))
    }
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
