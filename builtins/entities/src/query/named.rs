//! The queries that the operator has written, with typed parameters.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use purvey_sdk::{
    Cache, Contents, Error, Parameter, Request, Result, Template, Tool, Value, ValueType,
};
use rewriter::Dialect;

use super::result::Statement;
use super::{Visible, run, to_caller};
use crate::database::{RelationId, is_invalid_value};
use crate::rules::Site;
use crate::settings::{ParameterSettings, ParameterType, QuerySettings, misconfigured};

pub struct NamedQuery<'a> {
    pub name: &'a str,
    pub settings: &'a QuerySettings,
}

/// Each parameter's literal.
type Arguments<'a> = BTreeMap<&'a str, String>;

impl NamedQuery<'_> {
    /// Tries the query, so that its mistakes show at load.
    pub fn template(&self, site: &Site) -> Result<Template> {
        let roles = self.check(&site.for_trial())?;
        let mut tool = roles.iter().fold(Tool::new(), Tool::role);
        for (name, parameter) in &self.settings.parameters {
            tool = tool.parameter(describe(name, parameter));
        }
        let mut uri = site.uri(&format!("queries/{}", self.name));
        if !self.settings.parameters.is_empty() {
            let names: Vec<_> = self
                .settings
                .parameters
                .keys()
                .map(String::as_str)
                .collect();
            uri += &format!("{{?{}}}", names.join(","));
        }
        let template = Template::new(uri, self.name).mime_type("application/json");
        Ok(self
            .settings
            .description
            .iter()
            .fold(template.tool(tool), Template::description))
    }

    /// None if the query is not for the caller.
    pub fn answer(&self, site: &Site, request: &Request) -> Result<Option<Contents>> {
        if !site.caller.has_one_of(&self.settings.roles) {
            return Ok(None);
        }
        let mut arguments = Arguments::new();
        for (name, parameter) in &self.settings.parameters {
            let literal = argument(parameter, request.variable(name), site.database.dialect);
            let invalid = |problem| Error::invalid_request(format!("`{name}` {problem}"));
            arguments.insert(name, literal.map_err(invalid)?);
        }
        let (sql, _) = self.statement(site, &arguments)?;
        if self.settings.unrestricted {
            return unrestricted(site, &sql).map(Some);
        }
        let visible = Visible::new(site);
        visible.prefetch(&sql)?;
        match rewriter::rewrite(&sql, visible.context()) {
            Ok(rewritten) => run(&visible, &rewritten).map(Some),
            // It was accepted at load, so it names what this caller may not see.
            Err(rewriter::Error::Refused(message)) if message.starts_with("there is no") => {
                Ok(None)
            }
            Err(rewriter::Error::Refused(message)) => Err(Error::invalid_request(message)),
            Err(rewriter::Error::Failed(cause)) => Err(Error::failed(cause)),
        }
    }

    /// Gives the roles of which a caller needs one.
    fn check(&self, trial: &Site) -> Result<Vec<String>> {
        let dialect = trial.database.dialect;
        let mut arguments = Arguments::new();
        for (name, parameter) in &self.settings.parameters {
            let sample = sample(name, parameter, dialect);
            let setting = format!("parameters.{name}");
            arguments.insert(name, sample.map_err(|it| self.misconfigured(&setting, it))?);
        }
        let (sql, used) = self.statement(trial, &arguments)?;
        if let Some(name) = arguments.keys().find(|name| !used.contains(**name)) {
            let problem = format!("it does not use :{name}; use it, or remove the parameter");
            return Err(self.misconfigured("sql", problem));
        }
        if self.settings.unrestricted {
            let description = trial.database.describe(&sql);
            let sources = description
                .map_err(|error| self.misconfigured("sql", error))?
                .sources;
            let mut read = Vec::new();
            for relation in trial
                .relations()?
                .iter()
                .filter(|it| sources.contains(&it.name))
            {
                read.push(relation.id.clone());
                read.extend_from_slice(&trial.database.table(relation)?.ancestors);
            }
            return self.roles(trial, &read);
        }

        let visible = Visible::new(trial);
        let refused = |problem: String| {
            let remedy = "It is held to the rules, unless it has `unrestricted = true`.";
            self.misconfigured("sql", format_args!("{} {remedy}", sentence(&problem)))
        };
        let rewritten = rewriter::rewrite(&sql, visible.context());
        let rewritten = rewritten.map_err(|error| refused(error.to_string()))?;
        (visible.rehearse(&rewritten)?)
            .map_err(|it| refused(rewritten.explain(&it.to_string())))?;

        self.roles(
            trial,
            &Vec::from_iter(rewritten.tables().map(|it| it.id.clone())),
        )
    }

    /// Its own, or else those of the first table that has any.
    fn roles(&self, trial: &Site, tables: &[RelationId]) -> Result<Vec<String>> {
        let mut roles = self.settings.roles.clone();
        for id in tables {
            let types = trial.types_of(id)?.into_iter();
            let needed: Vec<_> = types.map(|name| trial.settings.of(name).roles()).collect();
            if roles.is_empty() && needed.iter().all(|roles| !roles.is_empty()) {
                roles = needed.concat();
            }
        }
        Ok(roles)
    }

    /// The query with values in it, and the parameters that it uses.
    fn statement(&self, site: &Site, arguments: &Arguments) -> Result<(String, BTreeSet<String>)> {
        let (dialect, mut used) = (site.database.dialect, BTreeSet::new());
        let sql = rewriter::substitute(&self.settings.sql, dialect, |name, member| match arguments
            .get(name)
            .filter(|_| member.is_none())
        {
            Some(literal) => {
                used.insert(name.to_owned());
                Some(literal.clone())
            }
            None => site.caller.variable(name, member, dialect),
        });
        Ok((sql.map_err(|error| self.misconfigured("sql", error))?, used))
    }

    fn misconfigured(&self, setting: &str, problem: impl Display) -> Error {
        misconfigured(format_args!("queries.{}.{setting}", self.name), problem)
    }
}

/// Its errors may quote any row, so the caller hears only of a value that does not fit its type.
fn unrestricted(site: &Site, sql: &str) -> Result<Contents> {
    let description = site
        .database
        .describe(sql)
        .map_err(|error| match is_invalid_value(&error) {
            true => to_caller(error, str::to_owned),
            false => error,
        });
    let statement = Statement {
        columns: description?.columns,
        definitions: Vec::new(),
        body: sql,
    };
    let cache = match rewriter::may_be_random(sql) {
        true => Cache::new().max_age(0),
        false => Cache::new(),
    };
    Ok(statement.run(site)?.cache(cache))
}

fn describe(name: &str, parameter: &ParameterSettings) -> Parameter {
    let value_type = match parameter.r#type {
        ParameterType::Text => ValueType::Text,
        ParameterType::Integer => ValueType::Integer,
        ParameterType::Number => ValueType::Number,
        ParameterType::Boolean => ValueType::Boolean,
    };
    let default = parameter
        .default
        .as_ref()
        .map(|it| format!("The default is {it}."));
    let description: Vec<_> = parameter
        .description
        .clone()
        .into_iter()
        .chain(default)
        .collect();
    let described = Parameter::new(name, value_type)
        .required(is_required(parameter))
        .choices(parameter.choices.iter().map(plain));
    match description.is_empty() {
        true => described,
        false => described.description(description.join(" ")),
    }
}

/// The literal for what the caller gave, or what is wrong with that.
fn argument(
    parameter: &ParameterSettings,
    given: Option<&str>,
    dialect: Dialect,
) -> Result<String, String> {
    let text = match given
        .map(str::to_owned)
        .or_else(|| parameter.default.as_ref().map(plain))
    {
        Some(text) => text,
        None if is_required(parameter) => return Err("is required".into()),
        None => return Ok("NULL".into()),
    };
    let choices: Vec<_> = parameter.choices.iter().map(plain).collect();
    if !choices.is_empty() && !choices.contains(&text) {
        return Err(format!("must be one of {}", choices.join(", ")));
    }
    let (literal, wanted) = match parameter.r#type {
        ParameterType::Text => (
            (!text.contains('\0')).then(|| dialect.text(&text)),
            "text without NUL",
        ),
        ParameterType::Integer => (
            text.parse::<i64>().ok().map(|it| it.to_string()),
            "an integer",
        ),
        // With a point even when whole, so that division does not round.
        ParameterType::Number => {
            let number = text.parse::<f64>().ok().filter(|it| it.is_finite());
            (number.map(|it| format!("{it:?}")), "a number")
        }
        ParameterType::Boolean => (
            text.parse().ok().map(|it| dialect.boolean(it).into()),
            "true or false",
        ),
    };
    literal.ok_or_else(|| format!("must be {wanted}, not {text:?}"))
}

/// A literal of the parameter's type, to try the query with.
fn sample(name: &str, parameter: &ParameterSettings, dialect: Dialect) -> Result<String, String> {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && name.starts_with(|c: char| !c.is_ascii_digit());
    if !is_word || ["account", "claims", "roles"].contains(&name) {
        return Err("name it with letters, digits and _, and not account, claims or roles".into());
    }
    for value in parameter.default.iter().chain(&parameter.choices) {
        let literal = argument(parameter, Some(&plain(value)), dialect);
        literal.map_err(|problem| format!("its default and choices {problem}"))?;
    }
    Ok(match parameter.r#type {
        // Text takes the type that its place needs, and only NULL fits them all.
        ParameterType::Text => "NULL",
        ParameterType::Integer => "1",
        ParameterType::Number => "1.0",
        ParameterType::Boolean => dialect.boolean(true),
    }
    .into())
}

fn is_required(parameter: &ParameterSettings) -> bool {
    parameter.default.is_none() && parameter.required != Some(false)
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn sentence(text: &str) -> String {
    format!("{}.", text.trim_end_matches('.'))
}
