//! Tries the settings against the database, so that mistakes show at load.

use purvey_sdk::{Error, Result};

use crate::database::{Relation, RelationKind};
use crate::entities::EntityType;
use crate::names;
use crate::query::Visible;
use crate::rules::{self, Rows, Served, Site};
use crate::settings::misconfigured;

pub fn check(site: &Site) -> Result<()> {
    let (trial, settings) = (site.for_trial(), &site.settings);
    for name in settings.types.keys() {
        if let Some(served) = trial.served(name)? {
            check_type(&trial, served)?;
        }
    }
    for pattern in settings.only.iter().flatten() {
        check_only(&trial, pattern)?;
    }
    check_named_views(&trial)?;
    check_other_schemas(&trial)?;
    if settings.max_rows == 0 {
        return Err(misconfigured("max_rows", "it must be at least 1"));
    }
    if settings.require_canonical_url
        && trial.entries()?.next().is_none()
        && settings.queries.is_empty()
    {
        return Err(Error::failed(
            "nothing would be served: give a type a `canonical_url`, or set \
             `require_canonical_url = false` to serve every table",
        ));
    }
    Ok(())
}

fn check_type(trial: &Site, served: Served) -> Result<()> {
    if !names::is_valid(served.name) {
        let problem = "name the type with letters, digits, - and _, and the table in `table`";
        return Err(served.misconfigured("table", problem));
    }
    let entity_type = EntityType::new(served)?;
    let served = &entity_type.served;
    if entity_type.key.is_empty() && !trial.settings.answers_queries() {
        return Err(served.misconfigured("key", entity_type.lack_of_key()));
    }
    rules::check_rules_are_restated(trial, served)?;
    if let Rows::Where(rule) = rules::rows_of_type(trial, served)? {
        let table = served.relation.sql_name(served.dialect);
        let setting = if served.settings.view.is_some() {
            "view"
        } else {
            "follows"
        };
        let tried = trial
            .database
            .query(&format!("SELECT 1 FROM {table} WHERE {rule} LIMIT 0"), &[]);
        tried.map_err(|error| served.misconfigured(setting, error))?;
    }
    Ok(())
}

/// A name that serves nothing is a slip, and would leave the agent without a table in silence.
fn check_only(trial: &Site, pattern: &str) -> Result<()> {
    let selects = |relation: &Relation| rules::is_selected(pattern, relation);
    let (relations, denied) = (trial.relations()?, trial.denied()?);
    if trial.entries()?.any(|(_, entry)| selects(&entry.relation))
        || relations
            .iter()
            .any(|it| selects(it) && denied.contains(&it.id))
    {
        return Ok(());
    }
    let problem = match relations.iter().find(|relation| selects(relation)) {
        Some(relation) => format!(
            "{} is served only with an entry in `types`, which needs a `canonical_url` unless \
             `require_canonical_url = false`",
            relation.short_name()
        ),
        None => {
            let nearest = rewriter::nearest(pattern, relations.iter().map(Relation::short_name));
            format!("{pattern:?} matches no table or view.{nearest}")
        }
    };
    Err(misconfigured("only", problem))
}

/// A view that the settings name must exist for someone.
fn check_named_views(trial: &Site) -> Result<()> {
    let (settings, visible) = (&trial.settings, Visible::new(trial));
    for (name, entry) in trial.entries()?.filter(|(_, entry)| entry.is_plain_view) {
        let mut only = settings.only.iter().flatten();
        if (settings.types.contains_key(name)
            || only.any(|it| rules::names_exactly(it, &entry.relation)))
            && visible.table(name, entry)?.is_none()
        {
            let obstacle = visible.last_obstacle.borrow();
            let problem = format!(
                "this view cannot be read under its tables' rules ({obstacle}); serve what it \
                 needs, or give it a `view` of its own"
            );
            return Err(misconfigured(format_args!("types.{name}"), problem));
        }
    }
    Ok(())
}

/// An empty schema would look like an empty database.
fn check_other_schemas(trial: &Site) -> Result<()> {
    let is_unserved = trial.entries()?.next().is_none() && !trial.settings.require_canonical_url;
    let mut relations = trial.relations()?.iter();
    match relations.find(|it| it.kind == RelationKind::Table && !it.is_on_path) {
        Some(Relation { schema, .. }) if is_unserved && trial.settings.only.is_none() => {
            let problem =
                format!("the search path has no tables; to serve a schema, write [\"{schema}.*\"]");
            Err(misconfigured("only", problem))
        }
        _ => Ok(()),
    }
}
