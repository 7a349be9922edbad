"""What the installed plugins declare, whether or not they are running."""

from contextlib import suppress
from importlib.metadata import entry_points

from melian.sdk.plugin import ENTRY_POINTS, Plugin


def installed() -> dict[str, Plugin]:
    """Without those that fail to load, which the daemon and `melian doctor` report."""
    plugins = {}
    for entry in entry_points(group=ENTRY_POINTS):
        with suppress(Exception, SystemExit):
            if isinstance(plugin := entry.load(), Plugin):
                plugins[entry.name] = plugin
    return plugins
