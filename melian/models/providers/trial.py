"""Tries a backend as a turn would use it: a call, its result, and an answer. For `melian setup` and `doctor`."""

import asyncio
import re
from contextlib import aclosing
from dataclasses import dataclass, replace

from melian.config.home import model_cache
from melian.config.schema import Backend, Config
from melian.models.handover import handed_to, signed
from melian.models.messages import NEVER_ANSWERED, Completion, Message, ModelError, Request, object_schema
from melian.models.providers.assembler import Assembler
from melian.models.providers.text.json_objects import objects
from melian.models.providers.transports import Transports
from melian.models.routes import is_compact
from melian.models.server_facts import context_tokens, facts, how_to_widen
from melian.sdk.host.clock import Clock

_SECONDS = 240
_MOST_TOKENS = 300
_USELESS_WINDOW, _ROOMY_WINDOW = 2_048, 8_192
_NAME, _CODE = "door_code", "4817"
_DOOR = object_schema({"door": {"type": "string", "enum": ["front", "garden"]}})
_TOOL = {"type": "function", "function": {"name": _NAME, "description": "Look up a door's code.", "parameters": _DOOR}}
_QUESTION = "What is the code of the garden door?"
_REFUSES_TOOLS = re.compile(r'profile = "compact"')
_USE_COMPACT = 'Choose a model that can call tools, or set profile = "compact" for this one'


@dataclass(frozen=True)
class Outcome:
    """`text` goes on from the model's name. With a `cure` and no fault, it works, but perhaps poorly."""

    text: str
    cure: str = ""
    failed: bool = False
    refuses_tools: bool = False


def try_out(backend: Backend, config: Config | None = None) -> Outcome:
    """Two short calls. It leaves nothing in the home, which a restore may yet need empty."""
    return asyncio.run(_try_out(backend, Transports(Clock(), lambda: config or Config(), model_cache())))


async def _try_out(backend: Backend, transports: Transports) -> Outcome:
    try:
        async with asyncio.timeout(_SECONDS):
            await transports.survey.of(backend)
            outcome = await (_choice_then_words if is_compact(backend) else _call_then_answer)(backend, transports)
            await transports.survey.of(backend)  # LM Studio tells the window only of a model that it has loaded
    except ModelError as error:
        return Outcome(f"fails: {error}", failed=True, refuses_tools=bool(_REFUSES_TOOLS.search(str(error))))
    except TimeoutError:
        return Outcome(f"fails: it did not answer within {_SECONDS} s", failed=True)
    finally:
        await transports.close()
    return _with_its_window(backend, outcome)


async def _call_then_answer(backend: Backend, transports: Transports) -> Outcome:
    asked = [Message("system", "Use the tool to answer. Be brief."), Message("user", _QUESTION)]
    first = await _ask(backend, transports, Request(asked, [_TOOL]))
    if not first.calls:
        return Outcome("answers, but did not call a tool when asked to, so errands may not get done", _USE_COMPACT)
    if any(call.fault or call.name != _NAME for call in first.calls):
        return Outcome("answers, but its tool call was malformed, so errands may not get done", _USE_COMPACT)
    step = Message("assistant", first.text, first.calls, reasoning=first.reasoning)
    results = [Message("tool", f"The code is {_CODE}.", tool_call_id=call.id) for call in first.calls]
    try:
        second = await _ask(backend, transports, Request([*asked, step, *results], [_TOOL]))
    except ModelError as error:
        text = f"calls a tool, but fails at the second step, when it is sent the tool's result: {error}"
        return Outcome(text, "Try again" if error.passing else f"Update its server. {_USE_COMPACT}", failed=True)
    if _CODE not in re.sub(r"\D", "", second.text):
        return Outcome("calls a tool, but did not answer from the tool's result", _USE_COMPACT)
    return Outcome("calls a tool and answers from its result")


async def _choice_then_words(backend: Backend, transports: Transports) -> Outcome:
    """The compact profile sends no tools. It has the model fill in a form, and then gives it what was found."""
    asked = [Message("system", "Say which door is meant, as JSON."), Message("user", _QUESTION)]
    filled = objects((await _ask(backend, transports, Request(asked, schema=_DOOR))).text)
    if not (filled and filled[0].get("door")):
        text = "answers, but not in the JSON that the compact profile asks for, so errands may not get done"
        return Outcome(text, "Use a server that keeps to a JSON schema, such as Ollama or llama.cpp")
    found = Message("user", f"[Found: The code of the garden door is {_CODE}.]\n{_QUESTION}")
    if not (await _ask(backend, transports, Request([found]))).text.strip():
        return Outcome("fills in a call, but gave no answer from its result", "Choose another model")
    if facts(backend).tools is False and not backend.profile:
        text = "cannot call tools, so it gets the compact profile, which does only simple errands"
        return Outcome(text, 'For more, choose a model with tools, or set profile = "full" to put them in its prompt')
    return Outcome("fills in a call and answers, in the compact profile")


def _with_its_window(backend: Backend, outcome: Outcome) -> Outcome:
    if outcome.failed or not (window := context_tokens(backend)):
        return outcome
    text = f"{outcome.text}. Its window is {window:,} tokens"
    if window >= (least := _USELESS_WINDOW if is_compact(backend) else _ROOMY_WINDOW):
        return replace(outcome, text=text)
    cure = ". ".join(filter(None, [outcome.cure, f"For {least:,} or more, {how_to_widen(backend)}"]))
    return Outcome(f"{text}, which is too small for much to fit", cure, window <= min(_USELESS_WINDOW, least // 2))


async def _ask(backend: Backend, transports: Transports, request: Request) -> Completion:
    request = handed_to(backend, replace(request, max_tokens=_MOST_TOKENS))
    while True:
        assembler = Assembler.of(request)
        async with aclosing(transports.chunks(backend, request)) as arrivals:
            async for chunks in arrivals:
                for chunk in chunks:
                    assembler.feed(chunk)
        if not assembler.finished:
            raise ModelError("its reply broke off", passing=True)
        completion = assembler.finish()[1]
        if not transports.negotiator.ran_out_thinking(backend, request, completion):
            break
    if completion.cut_off and not (completion.text.strip() or completion.calls):
        raise ModelError(NEVER_ANSWERED)
    return signed(completion, backend)
