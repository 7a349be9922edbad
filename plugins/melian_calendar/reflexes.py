"""Questions about the calendar that need no model."""

from typing import Any

from melian.sdk import Context, ToolError
from melian_calendar.plugin import plugin

_MY_CALENDAR = "(my|the) (calendar|diary|agenda|schedule)"


@plugin.reflex(
    "calendar_list_events",
    "(what's|what is|what have i got|what do i have) on {when}",
    "(do i have|have i got) anything on {when}",
    f"(what's|what is|what have i got|what do i have) (on|in) {_MY_CALENDAR} [[for] {{when}}]",
    f"(show|read) [me] {_MY_CALENDAR} [[for] {{when}}]",
    "(what|which) (meetings|appointments|events) (do i have|have i got) {when}",
)
async def _show(ctx: Context, when: str = "today") -> dict[str, Any] | None:
    from melian_calendar.spans import read_span

    try:
        read_span(when, ctx.now())
    except ToolError:
        return None
    return {"when": when}
