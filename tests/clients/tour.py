"""Takes the Python client on the same tour as tour.ts, with the same arguments and report."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp import Client, MCPError, StdioServerParameters
from pydantic import BaseModel

NOTE = "file:///docs/note.md"


def as_json(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def read(client: Client, uri: str) -> dict[str, Any] | int:
    try:
        return as_json((await client.read_resource(uri)).contents[0])
    except MCPError as error:
        return error.code


async def look_around(client: Client) -> dict[str, Any]:
    pages = [await client.list_resources()]
    while cursor := pages[-1].next_cursor:
        pages.append(await client.list_resources(cursor=cursor))
    template = (await client.list_resource_templates()).resource_templates[0].uri_template
    reference = types.ResourceTemplateReference(uri=template)
    completed = await client.complete(reference, {"name": "path", "value": "no"})
    tool = await client.call_tool("read_resource", {"uri": NOTE})
    return {
        "revision": client.protocol_version,
        "uris": [resource.uri for page in pages for resource in page.resources],
        "template": template,
        "completion": completed.completion.values,
        "tools": [tool.name for tool in (await client.list_tools()).tools],
        "tool": [as_json(block) for block in tool.content],
        "text": await read(client, NOTE),
        "blob": await read(client, "file:///docs/caf%C3%A9%20%231.png"),
        "denied": await read(client, "test://say/forbidden"),
    }


async def main(mode: str, target: str) -> None:
    updates: asyncio.Queue[str] = asyncio.Queue()
    list_changed = asyncio.Event()

    async def on_message(message: object) -> None:
        if isinstance(message, types.ResourceUpdatedNotification):
            updates.put_nowait(message.params.uri)
        elif isinstance(message, types.ResourceListChangedNotification):
            list_changed.set()

    command = StdioServerParameters(command=target, args=["serve"], env=dict(os.environ))
    server = target if target.startswith("http://") else command
    async with (
        Client(server, mode=mode, message_handler=on_message) as client,
        AsyncExitStack() as streams,
    ):
        report = await look_around(client)
        if mode == "legacy":
            await client.subscribe_resource(NOTE)
        else:
            stream = client.listen(resources_list_changed=True, resource_subscriptions=[NOTE])
            await streams.enter_async_context(stream)
        Path("data/note.md").write_text("second")
        report["updated"] = await updates.get()
        list_changed.clear()
        Path("data/new.md").write_text("new")
        await list_changed.wait()
        report["edited"] = await read(client, NOTE)
    print(json.dumps(report))


asyncio.run(main(*sys.argv[1:]))
