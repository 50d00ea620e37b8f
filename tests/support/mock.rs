use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::request::Parts;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use tokio_util::sync::{CancellationToken, DropGuard};

/// An HTTP server on loopback that answers as a test tells it to.
pub struct Mock {
    /// Without a trailing slash.
    pub url: String,
    received: Arc<Mutex<Vec<Request<Bytes>>>>,
    _stop: DropGuard,
}

#[derive(Clone)]
pub struct MockReply(Response<Full<Bytes>>);

impl Mock {
    pub async fn start(answer: impl Fn(&Parts) -> MockReply + Send + Sync + 'static) -> Self {
        let listener = purvey::web::bind("0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (answer, received) = (Arc::new(answer), Arc::<Mutex<Vec<_>>>::default());
        let (log, stop) = (received.clone(), CancellationToken::new());
        let handle = move |request: Request<Incoming>, _| {
            let (answer, log) = (answer.clone(), log.clone());
            async move {
                let (parts, body) = request.into_parts();
                let body = body.collect().await.unwrap_or_default().to_bytes();
                let reply = answer(&parts).0;
                log.lock().unwrap().push(Request::from_parts(parts, body));
                reply
            }
        };
        let stopping = stop.clone();
        tokio::spawn(async move { purvey::web::serve(listener, &stopping, handle).await });
        Self {
            url,
            received,
            _stop: stop.drop_guard(),
        }
    }

    pub fn received(&self) -> Vec<Request<Bytes>> {
        self.received.lock().unwrap().clone()
    }
}

impl MockReply {
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self(
            Response::builder()
                .status(status)
                .body(Full::new(body.into()))
                .unwrap(),
        )
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        let name: http::HeaderName = name.parse().unwrap();
        self.0.headers_mut().append(name, value.parse().unwrap());
        self
    }
}
