"""Long results are stored whole, and reach the model a page at a time."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from melian.config.schema import Config
from melian.sdk import Clock, ToolError, ToolResult
from melian.sdk.text import estimate_tokens, first_tokens
from melian.store import messages
from melian.store.database import Store

LONGEST_RESULT = 5_000_000  # characters
_FOOTER_TOKENS = 40


def stored_id(first_page: str) -> str | None:
    """As the footer that code put at its end gives it."""
    footer = re.search(r"read_result\(id=(\d+), page=2\)\]\Z", first_page)
    return footer[1] if footer else None


@dataclass(frozen=True)
class Pages:
    _store: Store
    _clock: Clock
    _config: Callable[[], Config]

    def too_long(self, text: str) -> bool:
        return estimate_tokens(text) > self._config().router.page_tokens

    async def keep(self, text: str, *, untrusted: bool) -> str:
        """Store a result and return its first page."""
        if len(text) > LONGEST_RESULT:
            text = f"{text[:LONGEST_RESULT]}\n[Cut off at {LONGEST_RESULT:,} characters.]"
        now = self._clock.now().timestamp()
        result_id = await self._store.transaction(messages.add_long_result, text, untrusted, now, flush=False)
        return self._page(result_id, text, 1)

    async def read(self, result_id: int, number: int) -> ToolResult:
        if (row := await self._store.run(messages.long_result, result_id)) is None:
            raise ToolError(f"There is no stored result {result_id}; they are kept for a week. Run the tool again.")
        return ToolResult(self._page(result_id, row["text"], number), untrusted=bool(row["marked"]))

    def _page(self, result_id: int, text: str, number: int) -> str:
        size, starts = self._config().router.page_tokens - _FOOTER_TOKENS, [0]
        while starts[-1] < len(text):
            starts.append(starts[-1] + len(first_tokens(text[starts[-1] : starts[-1] + size * 4], size)))
        last = len(starts) - 1
        if not 1 <= number <= last:
            raise ToolError(f"Result {result_id} has pages 1 to {last}.")
        more = f" For more: read_result(id={result_id}, page={number + 1})" if number < last else ""
        return f"{text[starts[number - 1] : starts[number]]}\n[Page {number} of {last}.{more}]"
