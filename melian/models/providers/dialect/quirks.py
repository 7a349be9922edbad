"""What a backend wants and refuses, as far as its name and LiteLLM's list tell. lessons.py corrects it."""

import re
from dataclasses import dataclass, replace
from typing import Literal, get_args
from urllib.parse import urlsplit

from melian.config.schema import Backend, Effort
from melian.models.model_list import listing

EFFORTS: tuple[Effort, ...] = get_args(Effort)
_GPT = re.compile(r"gpt-(\d)(?:\.(\d+))?(?!\d)")
_MISTRAL = re.compile(r"(mi[sx]|minis|magis|devs|codes|pix)tral")


@dataclass(frozen=True)
class Quirks:
    responses: bool = False
    """It is asked through OpenAI's Responses API."""
    refuses: frozenset[str] = frozenset()
    """Parameters and fields, by name. Also "responses", "effort_with_tools", "user_after_tool" and "earlier_blocks"."""
    efforts: tuple[Effort, ...] = EFFORTS
    effort_as: Literal["reasoning_effort", "reasoning", "thinking"] = "reasoning_effort"
    limit_as: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    wants_reasoning: bool = False
    """On every assistant's message, whoever wrote it."""
    wants_signatures: bool = False
    """On every step's first call, whoever made it."""
    claude: bool = False
    through_litellm: bool = False
    thinks: bool = False
    """Its thinking comes out of the limit on tokens."""

    def refusing(self, *names: str) -> "Quirks":
        return replace(self, refuses=self.refuses.union(names))


def expected(backend: Backend, base: str | None) -> Quirks:
    """`base` is the address at which it is called directly, if it is."""
    if backend.embedded:
        return Quirks()
    provider, _, name = backend.model.lower().partition("/") if "/" in backend.model else ("", "", backend.model)
    listed, host = listing(backend), urlsplit(base or "").hostname or ""
    makers = f"{provider} {host} {listed.get('litellm_provider')}"
    routed, own_api = "openrouter" in makers, bool(re.search("deepseek|moonshot", makers))
    version = (int(gpt[1]), int(gpt[2] or 0)) if (gpt := _GPT.match(name)) else (0, 0)
    reasons_at_openai = version >= (5, 0) or bool(re.match(r"o\d\b", name))
    needs_responses = listed.get("mode") == "responses" or name.startswith("responses/") or version >= (5, 6)
    needs_responses |= version >= (5, 4) and backend.reasoning_effort not in (None, "none")
    refuses = {
        "temperature": reasons_at_openai or listed.get("supports_sampling_params") is False or "moonshot" in makers,
        "reasoning_effort": listed.get("litellm_provider") == "openai" and not listed.get("supports_reasoning"),
        "reasoning_content": "gemini" in name,  # it is a summary: the signature holds the thought
        "json_schema": "deepseek" in makers and not routed,
        "user_after_tool": bool(_MISTRAL.search(f"{makers} {name}")),
        "responses": base is None,  # LiteLLM chooses for itself
    }
    levels = listed.get("reasoning_effort_levels", EFFORTS)
    at_openai = host == "api.openai.com"
    return Quirks(
        responses=base is not None and (needs_responses or (at_openai and reasons_at_openai and "search" not in name)),
        refuses=frozenset(what for what, refused in refuses.items() if refused),
        efforts=tuple(e for e in EFFORTS if e in levels and listed.get(f"supports_{e}_reasoning_effort") is not False),
        effort_as="reasoning_effort" if base is None else _effort_as(routed, own_api),
        limit_as="max_completion_tokens" if base and (at_openai or reasons_at_openai) else "max_tokens",
        wants_reasoning=not routed and (own_api or bool(base and name.startswith(("deepseek", "kimi")))),
        wants_signatures=bool(base) and name.removeprefix("models/").startswith("gemini"),
        claude=provider == "anthropic" or bool(re.search(r"(^|[/.])claude-", name)),
        through_litellm=base is None,
        thinks=reasons_at_openai or bool(listed.get("supports_reasoning")),
    )


def _effort_as(routed: bool, own_api: bool) -> Literal["reasoning_effort", "reasoning", "thinking"]:
    return "reasoning" if routed else "thinking" if own_api else "reasoning_effort"
