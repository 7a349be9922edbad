"""What a provider's refusal says to do differently. This covers the models that no list has yet."""

import re
from collections.abc import Iterator
from dataclasses import replace

from melian.config.schema import Effort
from melian.models.providers.dialect.quirks import EFFORTS, Quirks
from melian.models.providers.http_errors import Rejected

_DISPENSABLE = (
    *("temperature", "stream_options", "cache_control", "tool_choice", "include"),
    *("reasoning_details", "thinking_blocks", "extra_content", "provider_specific_fields"),
)
_FOR_ONE_REQUEST = frozenset({"blocks", "thinking_now", "limit"})
_BAD_BLOCK = r"signature|encrypted.content|redacted_thinking|thinking.{0,3} block|type .?.reasoning|\brs_"


def remedies(quirks: Quirks, error: Rejected, effort: Effort | None) -> Iterator[Quirks]:
    """Changes that may get the request accepted, likeliest first. Those that would not alter it are passed over."""
    said = error.body.lower()

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, said))

    about_the_api = says(r"v1/responses|responses api")
    lacks_the_api = error.status in (404, 405, 501) or says(r"\bmessages\b")  # some take any path for a chat
    if quirks.responses and (about_the_api or lacks_the_api) and not says(_BAD_BLOCK):
        yield replace(quirks, responses=False).refusing("responses")
    if not quirks.responses and about_the_api:
        if "responses" not in quirks.refuses:
            yield replace(quirks, responses=True)
        yield quirks.refusing("effort_with_tools")
    if error.status not in (400, 422) and not says(_BAD_BLOCK):
        return
    if says("max_completion_tokens") and says(r"unsupported|not supported|unknown|unrecognized|not permitted"):
        yield replace(quirks, limit_as="max_completion_tokens" if quirks.limit_as == "max_tokens" else "max_tokens")
    if says(r"after role .{0,2}tool"):
        yield quirks.refusing("user_after_tool")
    if says("reasoning_content"):
        both = [
            replace(quirks, wants_reasoning=True),
            replace(quirks, wants_reasoning=False).refusing("reasoning_content"),
        ]
        yield from both if says(r"missing|passed back|required") else reversed(both)
    if says(r"missing.{0,9}thought.?signature"):
        yield replace(quirks, wants_signatures=True)
    if says("response_format|json_schema|json_object"):
        yield quirks.refusing("json_schema")
        yield quirks.refusing("json_schema", "response_format")
    yield from (quirks.refusing(name) for name in _DISPENSABLE if says(rf"\b{name}\b"))
    if says(_BAD_BLOCK):  # Claude's are void once anything before them has changed
        yield quirks.refusing("earlier_blocks")
        yield quirks.refusing("blocks")
        yield quirks.refusing("blocks", "thinking_now")
    if effort and says(r"effort|thinking|['\"`]reasoning\b"):
        yield from _other_efforts(quirks, said, effort)
    if says(r"['\"`]reasoning\b"):
        yield quirks.refusing("reasoning_content")
    if says(r"max_(completion_|output_)?tokens") and says(r"too large|at most|range|less than|exceed|maximum"):
        yield quirks.refusing("limit")


def lasting(quirks: Quirks) -> Quirks:
    """Without what held only for the request that was refused."""
    return replace(quirks, refuses=quirks.refuses - _FOR_ONE_REQUEST)


def _other_efforts(quirks: Quirks, said: str, effort: Effort) -> Iterator[Quirks]:
    offered = re.split(r"supported values|one of|should be", said, maxsplit=1)[1:]
    if named := tuple(each for each in EFFORTS if offered and re.search(rf"\b{each}\b", offered[0])):
        yield replace(quirks, efforts=named)
    if re.search(rf"\b{effort}\b", said) and (others := tuple(each for each in quirks.efforts if each != effort)):
        yield replace(quirks, efforts=others)
    yield quirks.refusing("reasoning_effort")
