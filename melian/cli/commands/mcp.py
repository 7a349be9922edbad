"""`melian mcp`."""

from typing import Annotated

import typer

from melian.cli import client
from melian.cli.options import AsJson
from melian.cli.output import say, show
from melian.sdk.errors import needing_extra


def mcp(
    wait: Annotated[
        float, typer.Option(min=0, help="Seconds that a call waits before it returns a ticket to collect with.")
    ] = 50,
    listing: Annotated[
        bool, typer.Option("--list", help="Show the tools that are exposed, and serve nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Serve Melian to an MCP client, over stdin and stdout."""
    exposed = client.request("guest_tools")
    for name in exposed["unmatched"]:
        say(
            f"tools.expose has {name}, which is no running tool or plugin that can be exposed. See `melian tools list`."
        )
    if listing or as_json:
        names = "\n".join(tool["name"] for tool in exposed["tools"])
        return show(exposed, names or "No tool is exposed. Name some in `expose` under [tools].", as_json)
    with needing_extra("mcp"):
        from melian.cli.commands.mcp_server import serve
    return serve(wait)
