//! Read-only tools: the host's own, for the many clients that cannot reach resources or
//! templates, and the templates that providers offer as tools.

mod arguments;
mod list;
mod read;
mod schema;
mod search;
mod template;
mod variables;

use std::sync::LazyLock;

use serde_json::{Value, json};

use self::arguments::Arguments;
use super::error::RpcError;
use super::exchange::Exchange;
use super::message::Params;
use super::reply::ResultWriter;
use crate::model::routing::HostTool;
use crate::service::{OfferedTool, ReadError};

/// Content blocks, or a failure in words that the model can act on.
type ToolOutput = Result<Vec<Value>, String>;

static HOST_DEFINITIONS: LazyLock<[Value; 3]> = LazyLock::new(|| {
    HostTool::ALL.map(|tool| {
        read_only(match tool {
            HostTool::List => list::definition(),
            HostTool::Read => read::definition(),
            HostTool::Search => search::definition(),
        })
    })
});

/// As `tools/list` has it.
pub fn definition(tool: &OfferedTool) -> Value {
    read_only(schema::definition(tool))
}

impl Exchange<'_> {
    pub(super) async fn tool_definitions(&self) -> Vec<Value> {
        let offered = self.service.list_tools(self.account).await;
        let own = HOST_DEFINITIONS.iter().cloned();
        own.chain(offered.iter().map(definition)).collect()
    }

    pub(super) async fn call_tool(
        &self,
        params: &Params,
        result: ResultWriter,
    ) -> Result<ResultWriter, RpcError> {
        let name = params.name.as_deref().unwrap_or_default();
        let sent = params.arguments.as_deref();
        if let Some(tool) = HostTool::named(name) {
            let arguments = Arguments::new(sent, &HOST_DEFINITIONS[tool as usize]["inputSchema"]);
            let output = self.host_tool(tool, &arguments).await;
            return Ok(reply(result, output, arguments.warning()));
        }
        Ok(match self.service.find_tool(self.account, name).await {
            Ok(tool) => {
                let schema = schema::input_schema(&tool);
                let arguments = Arguments::uncoerced(sent, &schema);
                let output = self.template_tool(&tool, &arguments).await;
                let warning = arguments.warning().filter(|_| output.is_ok());
                reply(result, output, warning)
            }
            Err(ReadError::Unavailable { plugin, .. }) => {
                let outage = RpcError::unavailable(&plugin).message.into_owned();
                reply(result, Err(outage), None)
            }
            Err(_) => {
                return Err(RpcError::invalid_params(
                    "Unknown tool; the tools are `search`, `list_resources`, `read_resource` \
                     and any others in `tools/list`",
                ));
            }
        })
    }

    async fn host_tool(&self, tool: HostTool, arguments: &Arguments<'_>) -> ToolOutput {
        match tool {
            HostTool::List => self.list_tool(arguments.parse()?).await,
            HostTool::Read => self.read_tool(arguments.parse()?).await,
            HostTool::Search => self.search_tool(arguments.parse()?).await,
        }
    }
}

fn read_only(mut definition: Value) -> Value {
    definition["annotations"] = json!({ "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false });
    definition
}

fn reply(result: ResultWriter, output: ToolOutput, warning: Option<String>) -> ResultWriter {
    let result = result.member("isError", &output.is_err());
    let mut blocks = output.unwrap_or_else(|message| vec![text_block(message)]);
    blocks.splice(..0, warning.map(text_block));
    result.member("content", &blocks)
}

fn text_block(text: impl Into<String>) -> Value {
    json!({ "type": "text", "text": text.into() })
}
