"""gpt-oss's channels, from a server that does not read them itself."""

import re

from melian.models.providers.text.dialects import Written
from melian.models.providers.text.json_objects import objects
from melian.models.providers.text.quoting import Quotes, Sources

OPENINGS = ("<|channel|>", "<|start|>", "<|end|>", "to=functions.")
_BEGINS = re.compile(r"\A(?:<\|start\|>|to=functions\.|<\|channel\|>|\w+<\|message\|>)|<\|end\|>\s*<\|(start|channel)")
_BETWEEN = re.compile(r"<\|(?:start|end|call|return)\|>|(?=<\|channel\|>final)")
_RECIPIENT = re.compile(r"to=(?:functions\.)?([\w.-]+)")
# A server that drops special tokens leaves the channels' names run into the text.
_BARE_OPENING = re.compile(r"analysis(?=\S)")
_BARE_CHANNEL = re.compile(r"assistant(final|commentary to=[\w.-]+) ?(?:json(?=\{))?")


def read(text: str, sources: Sources) -> tuple[str, str, list[Written]] | None:
    """The thoughts, the answer and the calls, or None if `text` is not in channels."""
    if _BARE_OPENING.match(text) and _BARE_CHANNEL.search(text):
        text = _BARE_CHANNEL.sub(r"<|end|><|channel|>\1<|message|>", text.removeprefix("analysis"))
    begins = _BEGINS.search(text)
    if not begins or "<|message|>" not in text or Quotes(text).cover(begins.start()):
        return None
    if "<|" in text[: begins.start()] or sources.hold(text[begins.start() :]):
        return None
    thoughts, answers, calls = list[str](), list[str](), []
    for place, message in enumerate(_BETWEEN.split(text)):
        header, has_a_body, body = message.partition("<|message|>")
        if not has_a_body:
            thoughts += [message] if place == 0 else []
        elif recipient := _RECIPIENT.search(header):
            found = objects(body)
            calls.append(Written(recipient[1], None if found is None else next(iter(found), {})))
        else:
            (thoughts if "analysis" in header else answers).append(body)
    return "\n".join(thoughts).strip(), "\n\n".join(answers).strip(), calls
