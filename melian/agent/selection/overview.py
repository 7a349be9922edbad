"""A line for each plugin, which tells a capable model what it can load and what the owner has yet to set up."""

from melian.agent.tools.registry import CORE, Registry
from melian.agent.turn import TurnContext
from melian.sdk.text import shorten

_LONGEST_SUMMARY = 160  # characters


def overview(registry: Registry, context: TurnContext) -> dict[str, str]:
    """By the plugin's name. A turn that is held to certain tools is offered them all, and hears of no others."""
    if context.only_tools is not None or context.for_a_guest:
        return {}
    with_the_owner, lines = context.turn.origin == "owner" and not context.parent, {}
    for name, plugin in sorted(registry.plugins.items()):
        summary, running = shorten(" ".join(plugin.summary.split()), _LONGEST_SUMMARY), name in registry.running
        if name == CORE or not (with_the_owner or (running and plugin.tools)):
            continue
        if name in registry.not_set_up:
            lines[name] = f"{summary}. Not set up. {registry.down[name]}"
        else:  # the fault itself may name an account, and changes from one try to the next
            lines[name] = summary if running else f"{summary}. Not running. `melian status` says why."
    return lines
