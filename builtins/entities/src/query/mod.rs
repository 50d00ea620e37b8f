//! SQL from callers and named queries, on what the caller may see.

mod named;
mod result;
mod tables;

use purvey_sdk::{Cache, Contents, Error, Result};
use rewriter::Rewritten;

pub use self::named::NamedQuery;
use self::result::Statement;
pub use self::tables::Visible;
use crate::database::{INVALID_VALUE, is_outage};
use crate::rules::Site;

pub fn answer(site: &Site, sql: &str) -> Result<Contents> {
    let visible = Visible::new(site);
    visible.prefetch(sql)?;
    let rewritten = rewriter::rewrite(sql, visible.context()).map_err(|error| match error {
        rewriter::Error::Refused(mut message) => {
            if message.starts_with("there is no table ") {
                message += &format!(" {} describes the tables.", site.uri("schema"));
            }
            Error::invalid_request(message)
        }
        rewriter::Error::Failed(message) => Error::failed(message),
    })?;
    run(&visible, &rewritten)
}

fn run(visible: &Visible, rewritten: &Rewritten) -> Result<Contents> {
    let site = visible.site;
    let to_caller = |error| to_caller(error, |message| rewritten.explain(message));
    let statement = Statement {
        columns: visible.rehearse(rewritten)?.map_err(to_caller)?,
        definitions: rewritten.definitions(),
        body: rewritten.body(),
    };
    match statement.run(site) {
        Ok(content) if rewritten.is_random() => Ok(content.cache(Cache::new().max_age(0))),
        Ok(content) => Ok(content.cache(visible.cache(rewritten))),
        Err(error) if is_outage(&error) => Err(error),
        Err(error) => {
            // A rule runs on withheld rows too, so its own error may quote one.
            if let Some(rules) = rewritten.rules_alone() {
                site.database.query(&rules, &[])?;
            }
            Err(to_caller(error))
        }
    }
}

/// Passes on what the database has against a statement. An outage must not come here.
fn to_caller(error: Error, explain: impl FnOnce(&str) -> String) -> Error {
    let message = error.to_string();
    Error::invalid_request(explain(message.trim_start_matches(INVALID_VALUE)))
}
