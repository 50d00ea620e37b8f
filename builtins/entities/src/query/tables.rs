//! The tables and views that a caller's statement can name.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use purvey_sdk::{Cache, Error, Result, sql};
use rewriter::{Context, Dialect, Rewritten, Source, Table, Tables};

use crate::database::{Column, Relation, is_outage};
use crate::rules::{self, Entry, Passage, Rows, Served, Site};

const MAX_PREFETCHED: usize = 20;

pub struct Visible<'a> {
    pub site: &'a Site,
    /// By the relation's id.
    found: RefCell<BTreeMap<String, Option<Found<'a>>>>,
    /// Why the last view that does not exist does not, for the operator alone.
    pub last_obstacle: RefCell<String>,
}

struct Found<'a> {
    table: Rc<Table>,
    /// None for a view that is not configured.
    types: Option<Vec<Served<'a>>>,
}

impl<'a> Visible<'a> {
    pub fn new(site: &'a Site) -> Self {
        Self {
            site,
            found: RefCell::default(),
            last_obstacle: RefCell::default(),
        }
    }

    pub fn context(&self) -> Context<'_> {
        Context {
            dialect: self.site.database.dialect,
            tables: self,
            functions: &self.site.settings.functions,
        }
    }

    /// Describes, in one query, the tables that a statement seems to name and those that they
    /// may follow.
    pub fn prefetch(&self, sql: &str) -> Result<()> {
        let site = self.site;
        if site.database.dialect == Dialect::Sqlite {
            return Ok(());
        }
        let sql = sql.to_lowercase();
        let words: BTreeSet<_> = sql
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .collect();
        let named: Vec<_> = (site.entries()?)
            .filter(|(_, entry)| words.contains(&*entry.relation.name.to_lowercase()))
            .collect();
        let follows = named
            .iter()
            .any(|(name, _)| !site.settings.of(name).follows().is_empty());
        let ruled = (site.entries()?)
            .filter(|(name, _)| follows && site.settings.of(name).restricts_rows());
        let likely = named.into_iter().chain(ruled).take(MAX_PREFETCHED);
        site.database
            .prefetch(likely.map(|(_, entry)| &entry.relation))
    }

    /// None if the relation does not exist for the caller.
    pub fn table(&self, name: &'a str, entry: &'a Entry) -> Result<Option<Rc<Table>>> {
        let id = &entry.relation.id;
        if entry.is_plain_view && !self.site.admits(name) {
            return Ok(None);
        }
        if !self.found.borrow().contains_key(id) {
            // Until it is known, so that views which read each other do not exist.
            self.found.borrow_mut().insert(id.clone(), None);
            let found = match entry.is_plain_view {
                true => self.view(name, entry)?,
                false => self.stored(&entry.relation)?,
            };
            let found = found.filter(|found| !found.table.columns.is_empty());
            self.found.borrow_mut().insert(id.clone(), found);
        }
        Ok(self.found.borrow()[id]
            .as_ref()
            .map(|found| Rc::clone(&found.table)))
    }

    /// The statement's columns, or what the database has against it. Fails outright if the database
    /// would read a table on it, for then the rewriter has missed one.
    pub fn rehearse(&self, rewritten: &Rewritten) -> Result<Result<Vec<sql::Column>>> {
        let description = match self.site.database.describe(&rewritten.rehearsal()) {
            Ok(description) => description,
            Err(error) if is_outage(&error) => return Err(error),
            Err(mistake) => return Ok(Err(mistake)),
        };
        match description.sources.iter().find(|it| !rewritten.expects(it)) {
            None => Ok(Ok(description.columns)),
            Some(source) => Err(Error::failed(format!(
                "a statement was stopped because it would read {source} without the rules"
            ))),
        }
    }

    pub fn cache(&self, rewritten: &Rewritten) -> Cache {
        let found = self.found.borrow();
        let types = |table: &Table| found.get(&table.id)?.as_ref()?.types.as_ref();
        let is_tagged = |types: &Vec<Served>| !types.iter().any(Served::has_row_rule);
        let cache = (self.site).cache(
            rewritten
                .tables()
                .all(|it| types(it).is_some_and(is_tagged)),
        );
        let tags = rewritten
            .tables()
            .filter_map(types)
            .flatten()
            .map(Served::list_tag);
        tags.fold(cache, Cache::tag)
    }

    fn stored(&self, relation: &Relation) -> Result<Option<Found<'a>>> {
        let site = self.site;
        let types = site.types_of(&relation.id)?.into_iter();
        let types = types.filter_map(|name| site.served(name).transpose());
        let types = types.collect::<Result<Vec<_>>>()?;
        let Some(first) = types.first() else {
            return Ok(None);
        };
        // The table has the rows of all its types, so a column must be visible in each such row.
        let mut showing_all_rows = Vec::new();
        for served in &types {
            if types.len() > 1 && matches!(rules::rows_of_type(site, served)?, Rows::All) {
                showing_all_rows.push(served);
            }
        }
        let columns = first.table.columns.iter().filter(|column| {
            types.iter().all(|served| served.shows(&column.name))
                || showing_all_rows
                    .iter()
                    .any(|served| served.shows(&column.name))
        });
        let source = Source::Stored {
            sql_name: relation.sql_name(site.database.dialect),
            rule: match rules::rows_of_table(site, relation)? {
                Rows::All => self.barrier(relation)?,
                Rows::Where(condition) => Some(condition),
            },
        };
        Ok(Some(Found {
            table: table(first, columns, source),
            types: Some(types),
        }))
    }

    /// A rule that passes every row, where a view's own conditions need a barrier.
    fn barrier(&self, relation: &Relation) -> Result<Option<String>> {
        let always = self.site.database.dialect.boolean(true);
        Ok(rules::may_withhold_rows(self.site, relation)?.then(|| always.into()))
    }

    /// A view that needs anything which the caller may not see does not exist.
    fn view(&self, name: &'a str, entry: &'a Entry) -> Result<Option<Found<'a>>> {
        let obstacle = |cause: String| {
            self.last_obstacle.replace(cause);
            Ok(None)
        };
        let (source, names) = match rules::passage(self.site, &entry.relation)? {
            Passage::Closed => {
                return obstacle("it cannot be made anew from the visible rows".into());
            }
            Passage::Direct => {
                let sql_name = entry.relation.sql_name(self.site.database.dialect);
                let rule = self.barrier(&entry.relation)?;
                (Source::Stored { sql_name, rule }, None)
            }
            Passage::Rewritten(definition) => {
                let rewritten = match rewriter::rewrite_view(&definition, self.context()) {
                    Ok(rewritten) => rewritten,
                    Err(rewriter::Error::Refused(cause)) => return obstacle(cause),
                    Err(rewriter::Error::Failed(cause)) => return Err(Error::failed(cause)),
                };
                match self.rehearse(&rewritten)? {
                    Ok(columns) => (Source::View { definition }, Some(columns)),
                    Err(cause) => return obstacle(cause.to_string()),
                }
            }
        };
        let served = self.site.describe(name, entry)?;
        let columns = served.columns.iter().filter(|column| {
            (names.as_ref()).is_none_or(|names| names.iter().any(|it| it.name == column.name))
        });
        Ok(Some(Found {
            table: table(&served, columns, source),
            types: None,
        }))
    }
}

impl Tables for Visible<'_> {
    fn find(&self, schema: Option<&str>, name: &str) -> rewriter::Result<Option<Rc<Table>>> {
        let dialect = self.site.database.dialect;
        let mut entries = self.site.entries().map_err(failure)?;
        match entries.find(|(_, entry)| entry.relation.is_named(schema, name, dialect)) {
            Some((name, entry)) => self.table(name, entry).map_err(failure),
            None => Ok(None),
        }
    }

    /// Without views: to know whether one exists takes several queries.
    fn names(&self) -> rewriter::Result<Vec<String>> {
        let entries = self.site.entries().map_err(failure)?;
        let tables = entries.filter(|(name, entry)| !entry.is_plain_view && self.site.admits(name));
        let dialect = self.site.database.dialect;
        Ok(tables
            .map(|(_, entry)| entry.relation.spelling(dialect))
            .collect())
    }
}

fn table<'c>(
    served: &Served,
    columns: impl Iterator<Item = &'c Column>,
    source: Source,
) -> Rc<Table> {
    let columns = columns.map(|column| rewriter::Column {
        name: column.name.clone(),
        sql_type: column.sql_type.clone(),
        family: column.family,
        class: column.class.clone(),
    });
    Rc::new(Table {
        id: served.relation.id.clone(),
        columns: columns.collect(),
        primary_key: match served.table.has_unique_key {
            true => served.table.primary_key.clone(),
            false => Vec::new(),
        },
        source,
    })
}

fn failure(error: Error) -> rewriter::Error {
    rewriter::Error::Failed(error.to_string())
}
