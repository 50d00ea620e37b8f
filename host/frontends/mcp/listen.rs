//! Notifications, and the `subscriptions/listen` streams that carry them.

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::error::RpcError;
use super::exchange::Exchange;
use super::message::{Id, Request};
use super::reply::{Reply, ResultWriter};
use crate::service::{Event, Followed, SubscribeError, Subscription};

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
/// Subscribing reads each resource once.
const SUBSCRIBING_AT_ONCE: usize = 8;

pub struct Listening {
    pub id: Id,
    subscription: Subscription,
    acknowledgement: Option<Value>,
    has_ended: bool,
}

impl Exchange<'_> {
    /// URIs that the caller may not read are left out of the acknowledgement.
    pub(super) async fn listen(&self, request: &Request) -> Result<Listening, RpcError> {
        let filter = request
            .params
            .notifications
            .as_ref()
            .ok_or_else(|| RpcError::missing("notifications"))?;
        let too_many = || RpcError::invalid_params(SubscribeError::TooMany.to_string());
        let subscription = self.service.subscription(self.credential.clone());
        let mut honoured = json!({});
        let followed = Followed {
            resources: filter.resources_list_changed == Some(true),
            tools: filter.tools_list_changed == Some(true)
                && self.service.state().config.server.tools,
        };
        if followed.resources || followed.tools {
            subscription.add_lists(self.account, followed).await;
        }
        if followed.resources {
            honoured["resourcesListChanged"] = true.into();
        }
        if followed.tools {
            honoured["toolsListChanged"] = true.into();
        }
        if let Some(uris) = &filter.resource_subscriptions {
            if uris.len() > Subscription::MAX_URIS {
                return Err(too_many());
            }
            let additions: Vec<_> = uris
                .iter()
                .map(|uri| subscription.add(self.account, uri))
                .collect();
            let outcomes: Vec<_> = stream::iter(additions)
                .buffered(SUBSCRIBING_AT_ONCE)
                .collect()
                .await;
            if outcomes
                .iter()
                .any(|outcome| matches!(outcome, Err(SubscribeError::TooMany)))
            {
                return Err(too_many());
            }
            let added = uris
                .iter()
                .zip(outcomes)
                .filter(|(_, outcome)| outcome.is_ok());
            honoured["resourceSubscriptions"] = added.map(|(uri, _)| uri.as_str()).collect();
        }
        Ok(Listening {
            id: request.id.clone(),
            subscription,
            acknowledgement: Some(json!({ "notifications": honoured })),
            has_ended: false,
        })
    }
}

impl Listening {
    /// The acknowledgement, then notifications, then the response that ends the stream.
    pub async fn next(&mut self) -> Option<Reply> {
        let meta =
            json!({ SUBSCRIPTION_ID: serde_json::from_str::<Value>(self.id.as_json()).ok()? });
        let (method, mut params) = match self.acknowledgement.take() {
            Some(params) => ("notifications/subscriptions/acknowledged", params),
            None if self.has_ended => return None,
            None => match self.subscription.next().await {
                Some(event) => describe(event),
                None => {
                    self.has_ended = true;
                    return Some(
                        ResultWriter::bare(&self.id)
                            .member("resultType", "complete")
                            .member("_meta", &meta)
                            .finish(),
                    );
                }
            },
        };
        params["_meta"] = meta;
        Some(Reply::notification(method, &params))
    }
}

/// For the handshake revisions, whose notifications belong to the session.
pub fn notification(event: Event) -> Reply {
    let (method, params) = describe(event);
    Reply::notification(method, &params)
}

fn describe(event: Event) -> (&'static str, Value) {
    match event {
        Event::Updated(uri) => ("notifications/resources/updated", json!({ "uri": uri })),
        Event::ListChanged => ("notifications/resources/list_changed", json!({})),
        Event::ToolsChanged => ("notifications/tools/list_changed", json!({})),
    }
}
