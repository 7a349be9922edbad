"""An MCP server on the official SDK: over stdio, or over HTTP on the port that it prints."""

import base64
import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.responses import Response

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
server = MCPServer("shed")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def water(bed: str) -> str:
    """Water a flower bed in the garden."""
    with Path("shed.log").open("a") as log:
        log.write(f"watered {bed}\n")
    return f"Watered the {bed}."


@server.tool()
def seeds(count: int = 1) -> str:
    """List the seed packets in the shed."""
    return " ".join(f"packet{number}" for number in range(count))


@server.tool()
def photo() -> Image:
    """Photograph the greenhouse."""
    return Image(data=base64.b64decode(PNG), format="png")


@server.tool()
def mow() -> str:
    """Mow the lawn."""
    raise ToolError("The mower has no fuel.")


@server.tool()
async def grow(ctx: Context) -> str:
    """Add a tool."""
    server.add_tool(lambda: "Pruned.", name="prune")
    await ctx.notify_tools_changed()
    return "Grown."


@server.tool()
def collapse() -> str:
    """Die in mid-call."""
    water("ruins")
    os._exit(3)


def guarded(app):
    async def check(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer shed-key-1234") in scope["headers"]
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    return check


if __name__ == "__main__" and sys.argv[1:]:
    listener = socket.create_server(("127.0.0.1", int(sys.argv[2])))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    anyio.run(uvicorn.Server(uvicorn.Config(guarded(app), log_level="critical")).serve, [listener])
elif __name__ == "__main__":
    server.run()
