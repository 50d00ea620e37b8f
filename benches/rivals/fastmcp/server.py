"""A server on FastMCP: stateless, with JSON replies and no access log."""

import sys

from fastmcp import FastMCP

LINE = 'A line of plain text, with one "quoted" word for JSON to escape\n'

mcp = FastMCP("bench")


# A plain function would be sent to a thread.
@mcp.resource("bench://{kind}/{size}/0", mime_type="text/plain")
async def text(kind: str, size: int) -> str:
    return LINE * (size // len(LINE))


# The banner would also ask the package index for a newer version.
mcp.run(
    transport="http",
    host="127.0.0.1",
    port=int(sys.argv[1]),
    stateless_http=True,
    json_response=True,
    log_level="warning",
    show_banner=False,
)
