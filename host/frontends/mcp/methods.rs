//! What each method does.

use bytes::Buf;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::error::RpcError;
use super::exchange::{Answer, Exchange};
use super::message::{Id, Method, Params, Request};
use super::reply::{Reply, ResultWriter, SERVER_INFO};
use super::revision::Revision;
use super::{instructions, wire};
use crate::base::content::{Hints, Scope, Variable};
use crate::model::config::{Config, Size};
use crate::service::{Item, ListQuery, NameFilter, Read};

/// Large, because some clients read only the first page.
const FIRST_PAGE_SIZE: usize = 1000;
/// Larger still, because the TypeScript client fails on a list of more than 64 pages.
const LATER_PAGE_SIZE: usize = 5000;
/// For what a reload may change at any time, or what is one caller's own.
const UNSHARED: Hints = Hints {
    ttl_ms: 0,
    scope: Scope::Private,
};

impl Exchange<'_> {
    pub(super) async fn call(
        &self,
        request: &Request,
        revision: Revision,
    ) -> Result<Answer, RpcError> {
        match request.method {
            Method::Read => {
                let uri = uri(&request.params)?;
                let read = self.service.read(self.account, uri).await;
                let read = read.map_err(|error| RpcError::of_read(error, uri, revision))?;
                Ok(read_reply(&request.id, revision, read).into())
            }
            // Boxed, so that reads do not carry the others' state around.
            _ => Box::pin(self.call_other(request, revision)).await,
        }
    }

    async fn call_other(&self, request: &Request, revision: Revision) -> Result<Answer, RpcError> {
        let Request { id, method, params } = request;
        let config = self.service.state().config.clone();
        let has_tools = config.server.tools;
        let (plain, unshared) = (
            ResultWriter::new(id, revision),
            ResultWriter::cacheable(id, revision, UNSHARED),
        );
        let result = match (method, revision.is_stateless()) {
            (Method::ListResources | Method::ListTemplates, _) => {
                self.list(request, revision).await?
            }
            (Method::Complete, _) => plain.member("completion", &self.complete(params).await?),
            (Method::ListTools, _) if has_tools => {
                unshared.member("tools", &self.tool_definitions().await)
            }
            (Method::ListTools, _) => unshared.member("tools", &json!([])),
            (Method::CallTool, _) if has_tools => self.call_tool(params, plain).await?,
            // Some clients ask whatever was declared.
            (Method::ListPrompts, _) => unshared.member("prompts", &json!([])),
            (Method::GetPrompt, _) => return Err(no_prompts()),
            // No log messages are sent, which suits any level.
            (Method::SetLogLevel, false) => plain,
            (Method::Discover, true) => introduce(unshared, &config)
                .member("supportedVersions", &Revision::ALL.map(Revision::name)),
            (Method::Listen, true) => {
                return Ok(Answer::Stream(self.listen(request).await?.into()));
            }
            (Method::Initialize, false) => {
                let agreed = self.session.map_or(revision, |session| {
                    *session.revision.get_or_init(|| revision)
                });
                let info: &RawValue =
                    serde_json::from_str(SERVER_INFO).expect("it is a JSON object");
                introduce(plain, &config)
                    .member("protocolVersion", agreed.name())
                    .member("serverInfo", info)
            }
            (Method::Ping, false) => plain,
            (Method::Subscribe | Method::Unsubscribe, false) => {
                self.change_subscription(request, revision).await?;
                plain
            }
            _ => return Err(RpcError::method_not_found(revision)),
        };
        Ok(result.finish().into())
    }

    async fn list(&self, request: &Request, revision: Revision) -> Result<ResultWriter, RpcError> {
        let cursor = request.params.cursor.as_deref();
        let query = ListQuery {
            cursor,
            limit: match cursor {
                None | Some("") => FIRST_PAGE_SIZE,
                Some(_) => LATER_PAGE_SIZE,
            },
            search: &NameFilter::default(),
        };
        let of_templates = request.method == Method::ListTemplates;
        let page = match of_templates {
            true => self.service.list_templates(self.account, query).await?,
            false => self.service.list_resources(self.account, query).await?,
        };
        let items = page.items.iter();
        let (name, entries): (_, Vec<_>) = match of_templates {
            true => (
                "resourceTemplates",
                items
                    .filter_map(Item::template)
                    .map(wire::template)
                    .collect(),
            ),
            false => (
                "resources",
                items
                    .filter_map(Item::resource)
                    .map(wire::resource)
                    .collect(),
            ),
        };
        let meta = match page.unavailable.is_empty() {
            true => String::new(),
            false => format!(r#""purvey/unavailable":{}"#, json!(page.unavailable)),
        };
        Ok(ResultWriter::with_meta(&request.id, revision, &meta)
            .hints(revision, page.hints)
            .member(name, &entries)
            .optional_member("nextCursor", page.next_cursor.as_ref()))
    }

    async fn complete(&self, params: &Params) -> Result<Value, RpcError> {
        let reference = params
            .reference
            .as_ref()
            .ok_or_else(|| RpcError::missing("ref"))?;
        let template = reference.uri.as_ref().ok_or_else(no_prompts)?;
        let argument = params
            .argument
            .as_ref()
            .ok_or_else(|| RpcError::missing("argument"))?;
        let variable = |(name, value): (&String, &String)| Variable {
            name: name.clone(),
            value: value.clone(),
        };
        let known = params
            .context
            .iter()
            .flat_map(|context| &context.arguments)
            .flatten();
        let known: Vec<_> = known.map(variable).collect();
        let partial = variable((&argument.name, &argument.value));
        let completion = self
            .service
            .complete(self.account, template, &partial, &known)
            .await?;
        let mut result = json!({ "values": completion.values, "hasMore": completion.has_more });
        if !completion.has_more {
            result["total"] = completion.values.len().into();
        }
        Ok(result)
    }

    async fn change_subscription(
        &self,
        request: &Request,
        revision: Revision,
    ) -> Result<(), RpcError> {
        let no_session =
            || RpcError::invalid_request("send the `Mcp-Session-Id` that `initialize` returned");
        let subscription = &self.session.ok_or_else(no_session)?.subscription;
        let uri = uri(&request.params)?;
        if request.method == Method::Unsubscribe {
            subscription.remove(uri);
            return Ok(());
        }
        let added = subscription.add(self.account, uri).await;
        added.map_err(|error| RpcError::of_subscribe(error, uri, revision))
    }
}

/// The result that a client of the newest revision would get, for the CLI to show.
pub fn read_result(read: Read, max_reply: Size) -> anyhow::Result<Value> {
    let id = Id::of(serde_json::from_str("1")?).expect("a number is an id");
    let mut reply = read_reply(&id, Revision::ALL[0], read);
    anyhow::ensure!(
        reply.remaining() <= max_reply.get(),
        RpcError::too_large(reply.remaining(), max_reply)
    );
    let json = reply.copy_to_bytes(reply.remaining());
    Ok(serde_json::from_slice::<Value>(&json)?["result"].take())
}

fn read_reply(id: &Id, revision: Revision, read: Read) -> Reply {
    ResultWriter::cacheable(id, revision, read.hints).finish_with("contents", read.contents)
}

/// The same for every caller, even one who may see nothing.
fn introduce(result: ResultWriter, config: &Config) -> ResultWriter {
    let mut capabilities = json!({
        "resources": { "subscribe": true, "listChanged": true },
        "completions": {},
        // A server that answers `prompts/list` must say so.
        "prompts": {},
    });
    if config.server.tools {
        capabilities["tools"] = json!({ "listChanged": true });
    }
    result
        .member("capabilities", &capabilities)
        .member("instructions", &instructions::for_server(config))
}

fn no_prompts() -> RpcError {
    RpcError::invalid_params("this server has no prompts, only resources and their templates")
}

fn uri(params: &Params) -> Result<&str, RpcError> {
    params
        .uri
        .as_deref()
        .ok_or_else(|| RpcError::missing("uri"))
}
