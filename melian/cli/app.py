"""The commands, gathered."""

from typing import Annotated

import typer

from melian.cli import maintenance
from melian.cli.commands import chat, lifecycle, models
from melian.cli.commands.mcp import mcp
from melian.cli.commands.memory import memory
from melian.cli.commands.note import note
from melian.cli.commands.service import service
from melian.cli.commands.tools import approvals, tools
from melian.cli.commands.web import web
from melian.cli.menubar import menubar
from melian.cli.options import Conversation
from melian.cli.plugin_commands import WithPluginCommands

app = typer.Typer(
    cls=WithPluginCommands,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def melian(
    ctx: typer.Context,
    conversation: Conversation = "main",
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A personal assistant. With no command, chat in the terminal."""
    if version:
        from importlib.metadata import version as installed

        print(installed("melian"))
        raise typer.Exit
    if ctx.invoked_subcommand is None:
        chat.chat(conversation)
    else:
        ctx.default_map = {name: {"conversation": conversation} for name in ("ask", "history")}


@app.command()
def setup(plugin: Annotated[str | None, typer.Argument(help="A plugin's name. Without it, the model.")] = None) -> None:
    """Choose the model, or connect a plugin to your account."""
    from melian.cli.setup.models import choose_model
    from melian.cli.setup.plugins import set_up

    set_up(plugin) if plugin else choose_model()


for command in (chat.ask, chat.history, chat.explain, lifecycle.serve, lifecycle.stop, lifecycle.status):
    app.command()(command)
app.command()(note)
app.command()(web)
app.command()(menubar)
app.add_typer(service, name="service")
app.command()(mcp)
app.command()(models.melons)
app.command()(models.audit)
maintenance.add_to(app)
for name, group in (("memory", memory), ("tools", tools), ("approvals", approvals)):
    app.add_typer(group, name=name)
