//! Which relation each type is, whoever asks.

use std::collections::{BTreeMap, BTreeSet};

use purvey_sdk::Result;
use rewriter::Dialect;

use crate::database::{Database, Relation, RelationId, RelationKind};
use crate::names::Names;
use crate::settings::{self, Settings, misconfigured};

pub struct Inventory {
    pub relations: Vec<Relation>,
    /// Those that are served, by name.
    pub types: BTreeMap<String, Entry>,
    /// Denied by their own names, or by those that their types would have had.
    pub denied: BTreeSet<RelationId>,
}

pub struct Entry {
    pub relation: Relation,
    /// A view with neither a key nor a rule on rows. It obeys its tables' rules, and has no entities.
    pub is_plain_view: bool,
}

impl Inventory {
    pub fn take(settings: &Settings, database: &Database) -> Result<Self> {
        let tables: Vec<_> = settings.tables().map(|(_, table)| table).collect();
        let denied = settings.denied_entity_types.iter().map(String::as_str);
        let relations = database.relations(&Vec::from_iter(denied.chain(tables)))?;
        let discovered = discover(settings, &relations);
        check_denied_types_exist(settings, &relations, &discovered)?;

        let mut types = configured(settings, &relations, database.dialect)?;
        let denied = relations.iter().filter(|it| is_denied(settings, it));
        let mut denied: BTreeSet<_> = denied.map(|relation| relation.id.clone()).collect();
        for (name, relation) in discovered {
            if settings.denies_type(&name) {
                denied.insert(relation.id.clone());
                continue;
            }
            let entry = Entry {
                is_plain_view: relation.kind == RelationKind::View,
                relation: relation.clone(),
            };
            types.insert(name, entry);
        }
        Ok(Self {
            relations,
            types,
            denied,
        })
    }
}

fn is_denied(settings: &Settings, relation: &Relation) -> bool {
    (settings.denied_entity_types.iter()).any(|name| relation.may_be(name))
}

/// The configured types that may be meant for a relation, served or not.
pub fn claims<'a>(settings: &'a Settings, relation: &Relation) -> impl Iterator<Item = &'a str> {
    (settings.tables()).filter_map(|(name, table)| relation.may_be(table).then_some(name))
}

/// Whether a pattern of `only` takes a relation. Only one with a dot reaches other schemas.
pub fn is_selected(pattern: &str, relation: &Relation) -> bool {
    relation.is_on_path && settings::matches(pattern, &relation.name)
        || pattern.contains('.') && settings::matches(pattern, &relation.full_name())
}

fn is_within_only(settings: &Settings, relation: &Relation) -> Option<bool> {
    let only = settings.only.as_ref()?;
    Some(only.iter().any(|pattern| is_selected(pattern, relation)))
}

fn configured(
    settings: &Settings,
    relations: &[Relation],
    dialect: Dialect,
) -> Result<BTreeMap<String, Entry>> {
    let mut types = BTreeMap::new();
    for (name, table) in settings.tables() {
        let is_wanted = !settings.denies_type(name)
            && !settings.denies_type(table)
            && (settings.of(name).canonical_url.is_some() || !settings.require_canonical_url);
        let found = (relations.iter()).find(|relation| match is_wanted {
            true => relation.is(table, dialect),
            false => relation.may_be(table),
        });
        // A rule whose table was misspelt, or has been renamed, would leave that table open.
        let Some(relation) = found else {
            let nearest = rewriter::nearest(table, relations.iter().map(Relation::short_name));
            let problem = format!("the database has no table or view {table:?}.{nearest}");
            return Err(misconfigured(format_args!("types.{name}.table"), problem));
        };
        if is_wanted
            && !is_denied(settings, relation)
            && is_within_only(settings, relation).unwrap_or(true)
        {
            let own = settings.of(name);
            let entry = Entry {
                relation: relation.clone(),
                is_plain_view: relation.kind == RelationKind::View
                    && settings.answers_queries()
                    && own.key.is_empty()
                    && own.view.is_none()
                    && own.follows.is_none(),
            };
            types.insert(name.to_owned(), entry);
        }
    }
    Ok(types)
}

/// The tables and views that need no configuration, each with a name for its type.
fn discover<'a>(settings: &Settings, relations: &'a [Relation]) -> Vec<(String, &'a Relation)> {
    let mut found: Vec<_> = (relations.iter())
        .filter(|relation| {
            !settings.require_canonical_url
                && relation.kind != RelationKind::Other
                && is_within_only(settings, relation).unwrap_or(relation.is_on_path)
                && !is_denied(settings, relation)
                && !settings.types.contains_key(&relation.name)
                // Under its own name, a configured table would escape its type's restrictions.
                && claims(settings, relation).next().is_none()
        })
        .collect();
    // So that a table's type keeps its name when a view or another schema is added.
    let rank = |relation: &Relation| (relation.kind, !relation.is_on_path);
    found.sort_by_key(|relation| rank(relation));
    let mut names = Names::besides(settings.tables().map(|(name, _)| name));
    let named = found.chunk_by(|a, b| rank(a) == rank(b)).flat_map(|group| {
        let wanted: Vec<_> = group.iter().map(|relation| relation.short_name()).collect();
        names
            .claim_all(&wanted)
            .into_iter()
            .zip(group.iter().copied())
    });
    named.collect()
}

fn check_denied_types_exist(
    settings: &Settings,
    relations: &[Relation],
    discovered: &[(String, &Relation)],
) -> Result<()> {
    let exists = |denied: &&String| {
        let mut types = settings
            .types
            .keys()
            .chain(discovered.iter().map(|(name, _)| name));
        types.any(|name| name.eq_ignore_ascii_case(denied))
            || relations.iter().any(|relation| relation.may_be(denied))
    };
    match settings
        .denied_entity_types
        .iter()
        .find(|name| !exists(name))
    {
        None => Ok(()),
        Some(name) => Err(misconfigured(
            "denied_entity_types",
            format_args!("it has {name:?}, which is no type or table; mend or remove it"),
        )),
    }
}
