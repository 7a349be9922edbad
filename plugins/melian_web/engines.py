"""Searches through ddgs, which by itself takes an engine's refusal for a lack of results."""

from typing import Any

from ddgs.base import BaseSearchEngine
from ddgs.ddgs import DDGS
from ddgs.engines import ENGINES
from ddgs.exceptions import DDGSException

from melian.sdk import ToolError
from melian.sdk.text import shorten
from melian_web.settings import Settings


class _Watched(DDGS):
    def __init__(self) -> None:
        super().__init__(timeout=10)
        self.faults: dict[str, str] = {}
        """What went wrong with each engine's last request."""

    def _get_engines(self, category: str, backend: str) -> list[BaseSearchEngine[Any]]:
        engines = super()._get_engines(category, backend)
        for engine in engines:
            self._watch(engine)
        return engines

    def _watch(self, engine: BaseSearchEngine[Any]) -> None:
        send = engine.http_client.request

        def request(*args: Any, **options: Any) -> Any:
            self.faults[engine.name] = "gave no answer"
            response = send(*args, **options)
            if response.status_code != 200:
                self.faults[engine.name] = f"answered {response.status_code}"
            elif response.text:
                del self.faults[engine.name]
            return response

        engine.http_client.request = request  # type: ignore[method-assign]


def search(settings: Settings, query: str, within: str | None, most: int) -> list[dict[str, Any]]:
    """It blocks."""
    known = ["auto", "all", *sorted(ENGINES["text"])]
    if unknown := [name for name in settings.engine_names if name not in known]:  # ddgs would ask all the others
        raise ToolError(f"There is no engine “{unknown[0]}”. Set plugins.web.engines to any of: {', '.join(known)}.")
    language, _, country = (settings.region or "en-US").lower().partition("-")
    client = _Watched()
    try:
        return client.text(
            query,
            max_results=most,
            backend=",".join(settings.engine_names),
            region=f"{'uk' if country == 'gb' else country or language}-{language}",
            timelimit=within and within[0],
        )
    except DDGSException as error:
        if not client.faults and "No results found" in str(error):
            return []
        why = ", ".join(f"{name} {fault}" for name, fault in sorted(client.faults.items())) or str(error)
        raise ToolError(f"{shorten(why, 200).rstrip('.')}. Try again later, or set plugins.web.searxng.") from None
