//! Listing, completing and reading as any account. Access is checked as it is for clients,
//! but the operator is told the cause of a failure.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::reply::{self, Answer, Refusal};
use crate::backends::auth::Credential;
use crate::base::account::{Account, claims_as_text};
use crate::base::content::Variable;
use crate::frontends::mcp::wire;
use crate::model::routing::Template;
use crate::service::{CompleteError, Explanation, Item, ListQuery, NameFilter, ReadError, Service};

const PAGE_SIZE: usize = 100;

/// Whom to act as. Absent means anonymous.
#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "`account` is a name, or an object with `id`, `roles`, `scopes` and `claims`"
)]
enum Persona {
    Configured(String),
    /// Such as the subject of a JWT, whom the configuration does not list.
    Described {
        id: String,
        #[serde(default)]
        roles: BTreeSet<String>,
        #[serde(default)]
        scopes: BTreeSet<String>,
        #[serde(default)]
        claims: BTreeMap<String, Value>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    account: Option<Persona>,
    #[serde(default)]
    search: String,
    cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expansion {
    template: String,
    variables: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Completing {
    account: Option<Persona>,
    template: String,
    /// The variable to complete. What is typed so far is among `variables`.
    name: String,
    #[serde(default)]
    variables: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reading {
    account: Option<Persona>,
    uri: String,
}

#[derive(Serialize)]
struct Explained<'a> {
    contents: Vec<&'a RawValue>,
    explanation: Explanation,
}

pub async fn list(service: &Arc<Service>, listing: Listing) -> Answer {
    let (account, search) = listing.resolve(service).await?;
    let page = service.list_resources(&account, listing.query(&search));
    let page = page.await.map_err(Refusal::bad_request)?;
    let items = page
        .items
        .iter()
        .filter_map(Item::resource)
        .map(wire::resource);
    reply::json(&json!({ "items": items.collect::<Vec<_>>(), "nextCursor": page.next_cursor }))
}

pub async fn templates(service: &Arc<Service>, listing: Listing) -> Answer {
    let (account, search) = listing.resolve(service).await?;
    let page = service.list_templates(&account, listing.query(&search));
    let page = page.await.map_err(Refusal::bad_request)?;
    let items = page
        .items
        .iter()
        .filter_map(Item::template)
        .map(|template| {
            let mut item = json!(wire::template(template));
            item["variables"] = variables_of(&template.uri_template).into();
            item
        });
    reply::json(&json!({ "items": items.collect::<Vec<_>>(), "nextCursor": page.next_cursor }))
}

pub fn expand(
    Expansion {
        template,
        variables,
    }: Expansion,
) -> Answer {
    let template = Template::parse(&template).map_err(Refusal::bad_request)?;
    reply::json(&json!({ "uri": template.expand(&filled_in(variables)) }))
}

pub async fn complete(service: &Arc<Service>, mut asked: Completing) -> Answer {
    let account = account_of(asked.account.as_ref(), service).await?;
    let partial = Variable {
        value: asked.variables.remove(&asked.name).unwrap_or_default(),
        name: asked.name,
    };
    let known = filled_in(asked.variables);
    let completion = service.complete(&account, &asked.template, &partial, &known);
    let completion = completion.await.map_err(|error| match error {
        CompleteError::Provider(error) => error.into(),
        CompleteError::RateLimited => Refusal::new(StatusCode::TOO_MANY_REQUESTS, error),
        CompleteError::UnknownTemplate => Refusal::new(StatusCode::NOT_FOUND, error),
    })?;
    reply::json(&json!({ "values": completion.values, "hasMore": completion.has_more }))
}

pub async fn read(service: &Arc<Service>, Reading { account, uri }: Reading) -> Answer {
    let account = account_of(account.as_ref(), service).await?;
    let read = service.read(&account, &uri).await?;
    let contents = (read.contents.iter())
        .map(|encoded| serde_json::from_slice(encoded).expect("contents are stored as JSON"));
    reply::json(&Explained {
        contents: contents.collect(),
        explanation: service.explain(&read).await,
    })
}

impl Listing {
    async fn resolve(&self, service: &Service) -> Result<(Arc<Account>, NameFilter), Refusal> {
        let account = account_of(self.account.as_ref(), service).await?;
        Ok((account, NameFilter::new(&self.search)))
    }

    fn query<'a>(&'a self, search: &'a NameFilter) -> ListQuery<'a> {
        ListQuery {
            cursor: self.cursor.as_deref(),
            limit: PAGE_SIZE,
            search,
        }
    }
}

impl From<ReadError> for Refusal {
    fn from(error: ReadError) -> Self {
        let status = match error {
            ReadError::Invalid(_) => StatusCode::BAD_REQUEST,
            ReadError::NotFound => StatusCode::NOT_FOUND,
            ReadError::Denied { .. } => StatusCode::FORBIDDEN,
            ReadError::Failed { .. }
            | ReadError::TimedOut { .. }
            | ReadError::Unavailable { .. } => StatusCode::BAD_GATEWAY,
            ReadError::Busy { .. } => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error)
    }
}

async fn account_of(persona: Option<&Persona>, service: &Service) -> Result<Arc<Account>, Refusal> {
    match persona {
        None => Ok(Arc::default()),
        Some(Persona::Configured(name)) => {
            let credential = Credential::Local(Some(name.clone()));
            let caller = service.authenticate(&credential).await;
            Ok(caller.map_err(Refusal::bad_request)?.account)
        }
        Some(Persona::Described {
            id,
            roles,
            scopes,
            claims,
        }) => Ok(Arc::new(Account {
            id: Some(id.clone()),
            roles: roles.clone(),
            scopes: scopes.clone(),
            claims: claims_as_text(claims.clone()),
        })),
    }
}

fn variables_of(uri_template: &str) -> Vec<Value> {
    let Ok(template) = Template::parse(uri_template) else {
        return Vec::new();
    };
    let is_required = |name| template.required_names().any(|required| required == name);
    (template.variable_names())
        .map(|name| json!({ "name": name, "required": is_required(name) }))
        .collect()
}

/// A form sends its empty fields too.
fn filled_in(fields: BTreeMap<String, String>) -> Vec<Variable> {
    (fields.into_iter())
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| Variable { name, value })
        .collect()
}
