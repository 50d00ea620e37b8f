//! A native server on rmcp: stateless, with JSON replies, and no authentication or access check.

use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ResourceContents,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService, stdio};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::workload;

struct Resources;

pub async fn serve_http(port: u16) -> Result<()> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Resources), sessions, config);
    let service: &'static _ = Box::leak(Box::new(service));
    super::listen(port, move |request| async move {
        Ok(service.handle(request).await)
    })
    .await
}

pub async fn serve_stdio() -> Result<()> {
    Resources.serve(stdio()).await?.waiting().await?;
    Ok(())
}

impl ServerHandler for Resources {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_resources().build())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let text = text_of(&request.uri).await;
        let text = text.ok_or_else(|| ErrorData::resource_not_found("Resource not found", None))?;
        Ok(ReadResourceResult::new(vec![ResourceContents::text(text, request.uri)]).into())
    }
}

async fn text_of(uri: &str) -> Option<String> {
    let Some(path) = uri.strip_prefix("file:///files/") else {
        let size = uri.strip_prefix("bench://")?.split('/').nth(1)?;
        return Some(workload::text(size.parse().ok()?));
    };
    if path.split('/').any(|name| matches!(name, "" | "..")) {
        return None;
    }
    let path = workload::source_tree().join(path);
    tokio::fs::read_to_string(path).await.ok()
}
