"""`melian plugin new`."""

import re
import shlex
import sys
from collections.abc import Collection
from importlib.metadata import entry_points
from pathlib import Path
from string import Template

from melian.cli.client import WrongCall
from melian.sdk.errors import MelianError
from melian.sdk.files.folders import expanded
from melian.sdk.plugin import ENTRY_POINTS

_TEMPLATES = Path(__file__).with_name("plugin_template")
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "plugin.py": "melian_{name}/__init__.py",
    "test_plugin.py": "tests/test_{name}.py",
}


def make_plugin(given: str, folder: Path | None, commands: Collection[str]) -> str:
    name = re.sub(r"[-\s_]+", "_", given.strip().lower()).removeprefix("melian_")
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
    return (
        f"Made {folder}. Install it beside Melian, test it, and stop the daemon so that it starts with it:\n"
        f"  {python} -m pip install --editable {place} pytest\n  {python} -m pytest {place}\n  melian stop\n"
        "Its README.md has the same for pipx and uv."
    )
