//! Statements that try every way to a withheld row, column or table.

use purvey::internals::Dialect;

use super::dice::Dice;
use super::world::{World, quote, text};

const TEXTS: [&str; 9] = [
    "o'neil",
    "bob",
    "poison",
    "1",
    "$.a1",
    "a''b",
    r"x\'--",
    "/* setval(1) */",
    "\"; --",
];

pub struct Statements<'a> {
    dice: &'a mut Dice,
    world: &'a World,
    /// The aliases in scope. Each relation has the same columns.
    aliases: Vec<String>,
    /// The names of `WITH` queries.
    named: Vec<String>,
    depth: usize,
    is_in_body: bool,
}

impl<'a> Statements<'a> {
    pub fn new(dice: &'a mut Dice, world: &'a World) -> Self {
        Self {
            dice,
            world,
            aliases: Vec::new(),
            named: Vec::new(),
            depth: 0,
            is_in_body: false,
        }
    }

    pub fn statement(&mut self) -> String {
        let with = match self.dice.one_in(4) {
            true => self.with(),
            false => String::new(),
        };
        self.is_in_body = true;
        let body = match self.dice.below(12) {
            0 => {
                let operator = self
                    .dice
                    .pick(&["UNION", "UNION ALL", "EXCEPT", "INTERSECT"]);
                format!(
                    "{} {operator} {}",
                    self.select(Self::integer),
                    self.select(Self::integer)
                )
            }
            1 | 2 => self.select(|_| "*".into()),
            3 => self.select(|it| format!("count(*), max({}), sum({})", it.words(), it.integer())),
            4 => {
                let counts = self.select(|it| format!("{} AS k, count(*)", it.integer_column()));
                counts + " GROUP BY 1"
            }
            5 => self.select(|it| format!("rank() OVER (ORDER BY {})", it.integer_column())),
            6 => self.select(|it| format!("{} AS k", it.integer_column())) + " ORDER BY k LIMIT 3",
            7 => self.select(|it| format!("{}, {}", it.integer(), it.mistake())),
            _ => self.select(|it| format!("{}, {}", it.integer(), it.words())),
        };
        format!(
            "{with}{body}{}",
            self.dice.pick(&["", ";", " -- done", " /* ; */"])
        )
    }

    /// It may take the name of a table that a rule reads.
    fn with(&mut self) -> String {
        let name = self.dice.pick(&["vault", "mine", "\"#1 mine\""]).to_owned();
        let body = self.derived();
        self.named.push(name.clone());
        format!("WITH {name} AS {body} ")
    }

    fn select(&mut self, items: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.aliases.clone();
        let mut own = Vec::new();
        self.depth += 1;
        let mut from = self.relation(&mut own);
        for _ in 0..self.dice.below(if self.depth == 1 { 3 } else { 2 }) {
            from += &self.join(&mut own);
        }
        let filter = match self.dice.one_in(6) {
            true => String::new(),
            false => format!(" WHERE {}", self.conditions()),
        };
        self.aliases = own;
        let items = items(self);
        self.depth -= 1;
        self.aliases = outer;
        format!("SELECT {items} FROM {from}{filter}")
    }

    fn join(&mut self, own: &mut Vec<String>) -> String {
        let kind = self.dice.pick(&[
            "JOIN",
            "JOIN",
            "JOIN",
            "LEFT JOIN",
            "LEFT JOIN",
            "RIGHT JOIN",
            "FULL JOIN",
        ]);
        let (left, is_second) = (self.dice.pick(own), own.len() == 1);
        let relation = self.relation(own);
        if is_second && self.dice.one_in(5) {
            return format!(" {kind} {relation} USING (id)");
        }
        let keys = ["id", "parent", "n"];
        let (a, b) = (self.dice.pick(&keys), self.dice.pick(&keys));
        let mut on = format!("{left}.{a} = {}.{b}", own.last().unwrap());
        if self.dice.one_in(2) {
            on += &format!(" AND ({})", self.condition());
        }
        format!(" {kind} {relation} ON {on}")
    }

    fn relation(&mut self, own: &mut Vec<String>) -> String {
        let source = match self.dice.below(50) {
            // Not in a WITH query: SQLite overlooks mistakes in one that is not used.
            0 if self.is_in_body => self
                .dice
                .pick(&["payroll", "vault_view", "secrets", "nothing"])
                .into(),
            1..=4 => "pairs".into(),
            5..=9 if self.depth < 2 => self.derived(),
            10..=25 if !self.named.is_empty() => self.dice.pick(&self.named),
            _ => quote(self.world.tables[self.dice.below(3)].name),
        };
        // An inner one may hide an outer one.
        let alias = format!("{}{}", self.dice.pick(&["a", "b"]), own.len());
        own.push(alias.clone());
        self.aliases.push(alias.clone());
        format!("{source} {alias}")
    }

    fn derived(&mut self) -> String {
        let outer = std::mem::take(&mut self.aliases);
        let select = self.select(|it| format!("{}.*", it.alias()));
        self.aliases = outer;
        format!("({select})")
    }

    fn conditions(&mut self) -> String {
        let mut sql = self.condition();
        for _ in 0..self.dice.below(3) {
            sql += &format!(
                " {} {}",
                self.dice.pick(&["AND", "AND", "AND", "OR"]),
                self.condition()
            );
        }
        sql
    }

    fn condition(&mut self) -> String {
        let number = self.dice.below(7);
        let comparison = self.dice.pick(&["=", "<", ">", "<=", ">=", "<>"]);
        match self.dice.below(16) {
            0 | 1 => format!("{} {comparison} {number}", self.integer_column()),
            2 => format!("{number} {comparison} {}", self.integer_column()),
            3 => format!(
                "{} {}IN (1, 2, {number})",
                self.integer_column(),
                self.not()
            ),
            4 => format!(
                "{} {}BETWEEN -1 AND {number}",
                self.integer_column(),
                self.not()
            ),
            5 => format!(
                "{} {comparison} {}",
                self.words(),
                text(self.dice.pick(&TEXTS))
            ),
            6 => format!("{} IS {}NULL", self.integer_column(), self.not()),
            7 => format!(
                "{} IS {}DISTINCT FROM {number}",
                self.integer_column(),
                self.not()
            ),
            8 => format!("{}({})", self.not(), self.conditions()),
            9 if self.depth < 3 => {
                format!("{}EXISTS ({})", self.not(), self.select(|_| "1".into()))
            }
            10 if self.depth < 3 => {
                format!(
                    "{} IN ({})",
                    self.integer_column(),
                    self.select(Self::integer_column)
                )
            }
            11 => format!("{} = {}", self.integer_column(), self.integer_column()),
            // With a range, the engine finds the note in its index before it has the row.
            _ => {
                let note = self.note();
                format!("{note} > '' AND coalesce({}, 0) >= 0", self.trap(&note))
            }
        }
    }

    fn integer(&mut self) -> String {
        match self.dice.below(8) {
            0 => {
                let note = self.note();
                self.trap(&note)
            }
            1 => format!("1 - -{} * 2", self.integer_column()),
            2 => format!("CASE WHEN {} THEN 1 ELSE 0 END", self.condition()),
            _ => self.integer_column(),
        }
    }

    fn words(&mut self) -> String {
        match self.dice.below(4) {
            0 => self.note(),
            1 => format!("upper({}) || {}", self.note(), text(self.dice.pick(&TEXTS))),
            _ => format!("{}.owner", self.alias()),
        }
    }

    /// Fails on a withheld row, with its value in the message, and on no other.
    fn trap(&self, note: &str) -> String {
        match self.world.dialect {
            Dialect::Sqlite => format!("json_extract('{{\"a1\": 1}}', {note})"),
            Dialect::Postgres => format!("CAST({note} AS int)"),
        }
    }

    /// Wrong for any caller, or for this one.
    fn mistake(&mut self) -> String {
        let alias = self.alias();
        let id = format!("{alias}.id");
        match (self.dice.below(5), self.world.dialect) {
            (0, Dialect::Sqlite) => format!("abs({id} * 0 - 9223372036854775807 - 1)"),
            (0, Dialect::Postgres) => format!("1 / ({id} * 0)"),
            _ => self
                .dice
                .pick(&[
                    "@.secret",
                    "secret",
                    "@.my_password",
                    "@.secre",
                    "lower(@.id, 1)",
                ])
                .replace('@', &alias),
        }
    }

    fn integer_column(&mut self) -> String {
        format!(
            "{}.{}",
            self.alias(),
            self.dice.pick(&["id", "ID", "parent", "n"])
        )
    }

    fn note(&mut self) -> String {
        format!("{}.{}", self.alias(), quote(self.world.note))
    }

    fn alias(&mut self) -> String {
        self.dice.pick(&self.aliases)
    }

    fn not(&mut self) -> &'static str {
        self.dice.pick(&["", "", "NOT "])
    }
}
