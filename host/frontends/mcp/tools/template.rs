//! A call of a template's tool, which is a read of the URI that its arguments give.

use super::arguments::Arguments;
use super::read::{MAX_SHOWN_URI_BYTES, blocks, in_words};
use super::{ToolOutput, variables};
use crate::frontends::mcp::exchange::Exchange;
use crate::model::text::Window;
use crate::service::{OfferedTool, TextQuery};

/// More than `read_resource` gives at once, since a result is often one JSON value, and is of
/// little use in part.
const MAX_CHARACTERS: usize = 64_000;

impl Exchange<'_> {
    pub(super) async fn template_tool(
        &self,
        tool: &OfferedTool,
        arguments: &Arguments<'_>,
    ) -> ToolOutput {
        let uri = variables::of(tool, &arguments.parse()?)
            .and_then(|variables| tool.template().uri_for(&variables))
            .map_err(|cause| format!("Invalid arguments: {cause}."))?;
        let query = TextQuery {
            window: Window {
                line: None,
                lines: None,
                offset: 0,
                limit: MAX_CHARACTERS,
            },
            raw: false,
            encoding: None,
        };
        let uri = uri.as_str();
        let read = self.service.read_text(self.account, uri, query).await;
        let mut excerpt =
            read.map_err(|error| in_words(error, "Nothing was found for these arguments."))?;
        // The usual footer names an argument that this tool lacks.
        excerpt.footer = excerpt.footer.map(|_| how_to_go_on(uri));
        blocks(excerpt)
    }
}

fn how_to_go_on(uri: &str) -> String {
    let onward = match uri.len() <= MAX_SHOWN_URI_BYTES {
        true => format!(
            "To go on, call `read_resource` with uri \"{uri}\" and offset {MAX_CHARACTERS}."
        ),
        false => "Ask for less at a time.".into(),
    };
    format!("Cut after {MAX_CHARACTERS} characters. {onward}")
}
