//! The Streamable HTTP transport, for all revisions on one endpoint.

mod cors;
mod headers;
mod oauth;
mod response;
mod sessions;

use std::net::IpAddr;
use std::sync::Arc;

use futures::stream;
use http::request::Parts;
use http::{HeaderValue, Method, Request, StatusCode, header};
use hyper::body::Incoming as RequestBody;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::error::RpcError;
use super::exchange::{Answer, Exchange};
use super::listen::notification;
use super::message::{self, Flaw, Id, Incoming, MAX_MESSAGE_BYTES, Message};
use crate::backends::auth::{Caller, Credential};
use crate::base::scheduling::let_others_catch_up;
use crate::frontends::web;
use crate::service::{Followed, Service};
use response::{Response, refusal};
use sessions::{HttpSession, Sessions};

pub const PATH: &str = "/mcp";
const MAX_STREAMS: usize = 10_000;

struct Endpoint {
    service: Arc<Service>,
    /// Whether the listener is reachable from other machines.
    exposed: bool,
    sessions: Sessions,
    streams: Arc<Semaphore>,
}

/// An authenticated request.
struct Client {
    credential: Credential,
    caller: Caller,
}

/// Serves until the service is stopping.
pub async fn serve(service: Arc<Service>, listener: TcpListener) -> anyhow::Result<()> {
    let address = listener.local_addr()?;
    let exposed = !address.ip().is_loopback();
    let config = service.state().config.clone();
    anyhow::ensure!(
        !exposed || config.has_tokens() || config.allows_anonymous(exposed),
        "{address} can be reached from other machines, and no authentication is set up; give \
         an account a `token` or add [auth.jwt], or serve anyone with `anonymous = true` under [auth]"
    );
    tracing::info!("serving MCP at http://{address}{PATH}");
    let endpoint = Arc::new(Endpoint {
        service: service.clone(),
        exposed,
        sessions: Sessions::default(),
        streams: Arc::new(Semaphore::new(MAX_STREAMS)),
    });
    web::serve(listener, service.stopping(), move |request, local| {
        endpoint.clone().handle(request, local)
    })
    .await;
    Ok(())
}

impl Endpoint {
    async fn handle(self: Arc<Self>, request: Request<RequestBody>, local: IpAddr) -> Response {
        let_others_catch_up().await;
        let (request, body) = request.into_parts();
        if let Some((status, json)) = web::probe(request.uri.path(), &self.service) {
            return response::json(status, json.into());
        }
        if let Err(reason) =
            web::check_host_and_origin(&request, local, &self.service.state().config)
        {
            return refusal(StatusCode::FORBIDDEN, reason);
        }
        let mut response = match (request.uri.path().trim_end_matches('/'), &request.method) {
            (_, &Method::OPTIONS) => cors::preflight(&request),
            (PATH, _) => self
                .handle_mcp(&request, body)
                .await
                .unwrap_or_else(|refused| *refused),
            (path, _) => oauth::metadata(path, &self.service.state().config).unwrap_or_else(|| {
                refusal(StatusCode::NOT_FOUND, format!("MCP is served at {PATH}"))
            }),
        };
        cors::allow(&request, &mut response);
        let_others_catch_up().await;
        response
    }

    async fn handle_mcp(
        &self,
        request: &Parts,
        body: RequestBody,
    ) -> Result<Response, Box<Response>> {
        let credential = match web::bearer_token(&request.headers) {
            Some(token) => Credential::Bearer(token.into()),
            None => Credential::Absent {
                exposed: self.exposed,
            },
        };
        let caller = self.service.authenticate(&credential).await;
        let caller =
            caller.map_err(|error| oauth::challenge(&error, &self.service.state().config))?;
        let client = Client { credential, caller };
        if request.method == Method::POST {
            return self.post(request, body, &client).await;
        }
        match (&request.method, self.session_of(request, &client)?) {
            (&Method::GET, Some(session)) => {
                Ok(Box::pin(self.stream_session(session, &client)).await)
            }
            (&Method::DELETE, Some(session)) => {
                self.sessions.end(&session);
                Ok(response::empty(StatusCode::OK))
            }
            _ => {
                let mut refused = refusal(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "POST MCP messages here; GET and DELETE need a session",
                );
                refused
                    .headers_mut()
                    .insert(header::ALLOW, HeaderValue::from_static("POST"));
                Ok(refused)
            }
        }
    }

    async fn post(
        &self,
        request: &Parts,
        body: RequestBody,
        client: &Client,
    ) -> Result<Response, Box<Response>> {
        if !headers::is_json(&request.headers) {
            return Ok(refusal(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send `Content-Type: application/json`",
            ));
        }
        let body =
            web::read_body(body, MAX_MESSAGE_BYTES)
                .await
                .map_err(|status| match status {
                    StatusCode::PAYLOAD_TOO_LARGE => response::error(
                        None,
                        &RpcError::from(Flaw::too_large()).with_status(status),
                    ),
                    _ => refusal(status, "the body did not arrive"),
                })?;
        let incoming = message::parse(&body);
        let single = match &incoming {
            Incoming::One(Message::Request(request)) => Some(request),
            _ => None,
        };
        let stated = headers::check(&request.headers, single);
        let stated =
            stated.map_err(|error| response::error(single.map(|request| &request.id), &error))?;

        let is_stateless = stated.is_some_and(|revision| revision.is_stateless());
        let opens_session = single.is_some_and(headers::is_handshake);
        let session = match (opens_session, is_stateless) {
            (true, _) => Some(
                self.sessions
                    .open(&self.service, client)
                    .map_err(|full| response::error(single.map(|request| &request.id), &full))?,
            ),
            (false, true) => None,
            (false, false) => self.session_of(request, client)?,
        };
        let exchange = Exchange {
            service: &self.service,
            credential: &client.credential,
            account: &client.caller.account,
            session: session.as_ref().map(|session| &session.shared),
            stated,
            headers: Some(&request.headers),
        };
        let mut response = match exchange.answer(incoming).await {
            Answer::Reply(status, reply) => response::json(status, reply),
            Answer::Accepted => response::empty(StatusCode::ACCEPTED),
            // A request must get JSON or a stream, and a cancelled one must get no response.
            Answer::Cancelled => response::events(stream::empty()),
            Answer::Stream(listening) => {
                let id = listening.id.clone();
                let messages = stream::unfold(listening, async |mut listening| {
                    Some((listening.next().await?, listening))
                });
                self.stream(Some(&id), messages)
            }
        };
        if let Some(session) = session.filter(|_| opens_session) {
            response
                .headers_mut()
                .insert(headers::SESSION_ID, session.id.clone());
        }
        Ok(response)
    }

    /// A request may come without a session: only `resources/subscribe` needs one.
    fn session_of(
        &self,
        request: &Parts,
        client: &Client,
    ) -> Result<Option<Arc<HttpSession>>, Box<Response>> {
        let find = |id| {
            self.sessions.find(id, client).ok_or_else(|| {
                refusal(
                    StatusCode::NOT_FOUND,
                    "the session has ended; initialize again",
                )
                .into()
            })
        };
        request
            .headers
            .get(headers::SESSION_ID)
            .map(find)
            .transpose()
    }

    async fn stream_session(&self, session: Arc<HttpSession>, client: &Client) -> Response {
        session
            .shared
            .subscription
            .add_lists(&client.caller.account, Followed::ALL)
            .await;
        let messages = stream::unfold(session.attach_stream(), async |stream| {
            Some((notification(stream.next().await?), stream))
        });
        self.stream(None, messages)
    }

    fn stream(
        &self,
        id: Option<&Id>,
        messages: impl futures::Stream<Item = super::Reply> + Send + 'static,
    ) -> Response {
        let Ok(place) = self.streams.clone().try_acquire_owned() else {
            let full = RpcError::internal(format!("too many streams; the limit is {MAX_STREAMS}"));
            return response::error(id, &full.with_status(StatusCode::SERVICE_UNAVAILABLE));
        };
        response::events(futures::StreamExt::inspect(messages, move |_| {
            // Owned here so that the place is held until the stream ends.
            let _ = &place;
        }))
    }
}
