"""The tools that a turn is offered in case the guess at its subject is wrong. Plugins name them in `everyday`."""

from collections.abc import Collection
from itertools import chain, zip_longest

from melian.agent.tools.registry import CORE, Registry

# These are stored in `turn.plugins`, among the plugins' names.
EVERYDAY = f"{CORE}/everyday"
"""Each plugin's everyday tools."""
WIDE = f"{CORE}/wide"
"""All the tools of those plugins, for a message whose subject is not known."""
CORE_SETS = frozenset([EVERYDAY, WIDE])


def core_set(registry: Registry, wanted: Collection[str]) -> list[str]:
    """The tools' names, with each plugin's first before any one's second, so that a small window has some of each."""
    plugins = [plugin for _, plugin in sorted(registry.plugins.items()) if plugin.everyday]
    everyday = [name for name in chain(*zip_longest(*(plugin.everyday for plugin in plugins))) if name]
    if WIDE in wanted:
        return everyday + [name for plugin in plugins for name in plugin.tools if name not in plugin.everyday]
    return everyday if EVERYDAY in wanted else []
