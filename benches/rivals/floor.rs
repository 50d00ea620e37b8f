//! The floor: hyper taking in a request and sending fixed bytes, with no other work.

use std::path::Path;

use anyhow::Result;
use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http_body_util::{BodyExt, Full};

pub async fn serve(reply: &Path, port: u16) -> Result<()> {
    let reply: &'static [u8] = std::fs::read(reply)?.leak();
    super::listen(port, move |request| async move {
        request.into_body().collect().await?;
        let mut response = http::Response::new(Full::new(Bytes::from_static(reply)));
        let json = const { HeaderValue::from_static("application/json") };
        response.headers_mut().insert(CONTENT_TYPE, json);
        Ok(response)
    })
    .await
}
