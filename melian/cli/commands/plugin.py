"""`melian plugin new`."""

import re
import shlex
import sys
from importlib.metadata import entry_points
from pathlib import Path
from string import Template
from typing import Annotated, cast

import typer
from typer.core import TyperGroup

from melian.cli.client import WrongCall
from melian.cli.output import say
from melian.sdk.errors import MelianError
from melian.sdk.files.folders import expanded
from melian.sdk.plugin import ENTRY_POINTS

_TEMPLATES = Path(__file__).with_name("plugin_template")
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "__init__.py": "melian_{name}/__init__.py",
    "plugin.py": "melian_{name}/plugin.py",
    "settings.py": "melian_{name}/settings.py",
    "test_plugin.py": "tests/test_{name}.py",
}

plugin = typer.Typer(name="plugin", help="Write a plugin of your own.", no_args_is_help=True)


@plugin.command()
def new(
    ctx: typer.Context,
    name: str,
    folder: Annotated[Path | None, typer.Option(help="Without it, ./melian-NAME.")] = None,
) -> None:
    """Make a working plugin package, with tests."""
    commands = cast(TyperGroup, ctx.find_root().command).commands
    name = re.sub(r"[-\s_]+", "_", name.strip().lower()).removeprefix("melian_")
    if not re.fullmatch(r"[a-z]([a-z0-9_]{0,28}[a-z0-9])?", name):
        raise WrongCall(
            'A name has up to 30 letters, digits and dashes, and starts with a letter, as "bus-times" does.'
        )
    if name in ("core", *commands) or entry_points(group=ENTRY_POINTS, name=name):
        raise WrongCall(f"Melian has a plugin or a command called {name} already. Choose another name.")
    package = f"melian-{name.replace('_', '-')}"
    folder = expanded(folder or package)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MelianError(f"{folder} is in use. Name a new or empty one with --folder.")
    for template, place in _FILES.items():
        path = folder / place.format(name=name)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = Template((_TEMPLATES / f"{template}.txt").read_text(encoding="utf-8"))
        path.write_text(text.substitute(name=name, package=package), encoding="utf-8")
    python, place = shlex.quote(sys.executable), shlex.quote(str(folder.absolute()))
    say(
        f"Made {folder}. Install it beside Melian, test it, and stop the daemon so that it starts with it:\n"
        f"  {python} -m pip install --editable {place} pytest\n  {python} -m pytest {place}\n  melian stop\n"
        "Its README.md has the same for pipx and uv."
    )
