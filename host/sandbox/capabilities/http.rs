//! `wasi:http`, sent through the plugin's [`Upstream`].

use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response};
use http_body_util::{BodyExt, Limited};
use tokio::sync::Semaphore;
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

use super::Guest;
use crate::inputs::Recorder;
use crate::sandbox::PluginLog;
use crate::upstream::{Upstream, UpstreamError};

/// Each is a descriptor. A plugin's further requests wait their turn.
const MAX_OPEN_REQUESTS: usize = 64;
/// Providers only read, so a body is a query.
const MAX_REQUEST_BODY: usize = 1 << 20;

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

/// What a plugin's instances share.
pub struct Web {
    upstream: Upstream,
    log: Arc<PluginLog>,
    open_requests: Arc<Semaphore>,
}

pub struct Http {
    context: WasiHttpCtx,
    sender: Sender,
}

#[derive(Clone)]
struct Sender {
    web: Arc<Web>,
    recorder: Recorder,
}

impl Web {
    pub fn new(upstream: Upstream, log: Arc<PluginLog>) -> Arc<Self> {
        let open_requests = Arc::new(Semaphore::new(MAX_OPEN_REQUESTS));
        Arc::new(Self {
            upstream,
            log,
            open_requests,
        })
    }
}

impl Http {
    pub fn new(web: Arc<Web>, recorder: Recorder) -> Self {
        Self {
            context: WasiHttpCtx::new(),
            sender: Sender { web, recorder },
        }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView {
            ctx: &mut self.http.context,
            hooks: &mut self.http.sender,
            table: &mut self.table,
        }
    }
}

impl WasiHttpHooks for Sender {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let sender = self.clone();
        let patience = options.and_then(|options| options.first_byte_timeout);
        sender.recorder.requested();
        Box::new(async move {
            let exchange =
                tokio::time::timeout(patience.unwrap_or(Duration::MAX), sender.send(request));
            let reply = exchange.await.map_err(|_| Error::ConnectionReadTimeout)?;
            sender.recorder.answered();
            Ok((reply?, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}

impl Sender {
    async fn send(&self, request: Request<WasiBody>) -> Result<Response<WasiBody>, Error> {
        let (parts, body) = request.into_parts();
        let body = Limited::new(body, MAX_REQUEST_BODY).collect().await;
        let body = body
            .map_err(|_| Error::HttpRequestBodySize(None))?
            .to_bytes();
        let turn = self.web.open_requests.clone().acquire_owned().await;
        let sent = self
            .web
            .upstream
            .send(Request::from_parts(parts, body), &self.recorder)
            .await;
        let reply = sent.map_err(|error| {
            self.web.log.warning(&error.to_string());
            match error {
                UpstreamError::Denied(_) => Error::HttpRequestDenied,
                UpstreamError::Failed { .. } => Error::DestinationUnavailable,
            }
        })?;
        let recorder = self.recorder.clone();
        let cut_short = move |_| {
            // Owned here so that the turn lasts as long as the body.
            let _ = &turn;
            recorder.unstable("an upstream reply was cut short");
            Error::HttpResponseIncomplete
        };
        Ok(reply.map(|body| body.map_err(cut_short).boxed_unsync()))
    }
}
