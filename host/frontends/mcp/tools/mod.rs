//! Read-only tools, for the many clients that cannot reach resources or templates.

mod arguments;
mod list;
mod read;
mod search;

use std::sync::LazyLock;

use serde_json::{Value, json};

use self::arguments::Arguments;
use super::error::RpcError;
use super::exchange::Exchange;
use super::message::Params;
use super::reply::ResultWriter;

/// Content blocks, or a failure in words that the model can act on.
type ToolOutput = Result<Vec<Value>, String>;

static DEFINITIONS: LazyLock<[Value; 3]> = LazyLock::new(|| {
    [list::definition(), read::definition(), search::definition()].map(|mut tool| {
        tool["annotations"] = json!({ "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false });
        tool
    })
});

pub fn definitions(enabled: bool) -> &'static [Value] {
    if enabled { &*DEFINITIONS } else { &[] }
}

impl Exchange<'_> {
    pub(super) async fn call_tool(
        &self,
        params: &Params,
        result: ResultWriter,
    ) -> Result<ResultWriter, RpcError> {
        let name = params.name.as_deref().unwrap_or_default();
        let tool = DEFINITIONS
            .iter()
            .find(|tool| tool["name"] == name)
            .ok_or_else(|| {
                RpcError::invalid_params(
                    "Unknown tool; the tools are `search`, `list_resources` and `read_resource`",
                )
            })?;
        let arguments = Arguments::new(params.arguments.as_deref(), &tool["inputSchema"]);
        let run = async {
            match name {
                "list_resources" => self.list_tool(arguments.parse()?).await,
                "search" => self.search_tool(arguments.parse()?).await,
                _ => self.read_tool(arguments.parse()?).await,
            }
        };
        let output = run.await;
        let result = result.member("isError", &output.is_err());
        let mut blocks = output.unwrap_or_else(|message| vec![text_block(message)]);
        blocks.splice(..0, arguments.warning().map(text_block));
        Ok(result.member("content", &blocks))
    }
}

fn text_block(text: impl Into<String>) -> Value {
    json!({ "type": "text", "text": text.into() })
}
