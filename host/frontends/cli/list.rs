//! `purvey list`.

use serde_json::json;

use super::{Common, output, startup};
use crate::base::content::Description;
use crate::base::text::Printable;
use crate::frontends::mcp::{tool_definition, wire};
use crate::service::{BadCursor, Item, ListQuery, NameFilter, OfferedTool, Page};

#[derive(clap::Args)]
pub struct Args {
    /// Keep only entries whose URI, name or description has all of these words
    search: Vec<String>,
    #[command(flatten)]
    caller: startup::Caller,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<()> {
    let (service, account) = args.caller.connect(common).await?;
    let search = NameFilter::new(&args.search.join(" "));
    let resources = all_pages(&search, async |query| {
        service.list_resources(&account, query).await
    })
    .await?;
    let templates = all_pages(&search, async |query| {
        service.list_templates(&account, query).await
    })
    .await?;
    let (resources, templates) = (
        resources.iter().filter_map(Item::resource),
        templates.iter().filter_map(Item::template),
    );
    let mut tools = service.list_tools(&account).await;
    tools.retain(|tool| {
        let matches = |text| search.matches(text, tool.about());
        service.state().config.server.tools && (matches(&tool.name) || matches(tool.uri_template()))
    });

    if common.json {
        let resources: Vec<_> = resources.map(wire::resource).collect();
        let templates: Vec<_> = templates.map(wire::template).collect();
        let tools: Vec<_> = tools.iter().map(tool_definition).collect();
        return output::print_json(
            &json!({ "resources": resources, "resourceTemplates": templates, "tools": tools }),
        );
    }
    let lines: String = (resources.map(|resource| line(&resource.uri, &resource.about)))
        .chain(templates.map(|template| line(&template.uri_template, &template.about)))
        .chain(
            tools
                .iter()
                .map(|tool| line(&signature(tool), tool.about())),
        )
        .collect();
    if lines.is_empty() {
        output::note(&format!(
            "Nothing to list for {}; `purvey plugins` shows what is enabled.",
            account.label()
        ));
    }
    Ok(output::print(&lines)?)
}

pub async fn all_pages(
    search: &NameFilter,
    list: impl AsyncFn(ListQuery<'_>) -> Result<Page, BadCursor>,
) -> Result<Vec<Item>, BadCursor> {
    let (mut items, mut cursor) = (Vec::new(), None);
    loop {
        let page = list(ListQuery {
            cursor: cursor.as_deref(),
            limit: usize::MAX,
            search,
        })
        .await?;
        items.extend(page.items);
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(items);
        }
    }
}

/// Such as `shop_rentals(customer, limit?)`.
fn signature(tool: &OfferedTool) -> String {
    let parameters = tool.parameters().iter().map(|parameter| {
        let mark = if parameter.required { "" } else { "?" };
        format!("{}{mark}", parameter.name)
    });
    format!("{}({})", tool.name, Vec::from_iter(parameters).join(", "))
}

fn line(uri: &str, about: &Description) -> String {
    let summary = about.description.as_ref().or(about.title.as_ref());
    let cells = [
        Some(uri),
        about.mime_type.as_deref().or(Some("-")),
        summary.and_then(|text| text.lines().next()),
    ];
    let cells: Vec<_> = cells
        .into_iter()
        .flatten()
        .map(|cell| Printable(cell).to_string())
        .collect();
    cells.join("\t") + "\n"
}
