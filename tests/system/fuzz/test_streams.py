import json
from dataclasses import asdict

from hypothesis import given
from hypothesis import strategies as st

from melian.models.providers.assembler import Assembler
from melian.models.providers.openai_responses import EventReader
from melian.sdk.testing import Raw, delta
from tests.core.models.providers.test_text import CHANNELS, DIALECTS, UNMARKED
from tests.system.fuzz.material import HALVES, PLACES, VALUES, cut_up, examples, mutated

SAID = mutated(
    "<think>a</think> <think>b</think>c",
    "<think>hm, {a}</think>\n Hello 😀 there",
    '<think></think><tool_call>{"name": "a", "arguments": {"x": "😀"}}</tool_call>',
    '```json\n[{"name": "a", "parameters": "{\\"x\\": 1}"}]\n```',
    *(f"Well.\n{call}".replace("add", "a") for call in [*DIALECTS.values(), *UNMARKED, *CHANNELS]),
    *(call.replace("add", "a") for call in [*DIALECTS.values(), *UNMARKED, *CHANNELS]),
    more=["<think>", "</think>", "<tool_call>", "```\n", "<|message|>", "\\ud83d"],
)
INNER = st.sampled_from([1, "😀", "{}", " {", '"}', None, {}, [{}], {"x": {}}, {"x": {"y": 1}}])
ARGUMENTS = st.dictionaries(st.sampled_from("xyz"), INNER)


def assembled(chunks):
    assembler = Assembler(["a"])
    shown = "".join(map(assembler.feed, chunks))
    rest, completion = assembler.finish()
    assert shown + rest == completion.text or (not rest and not completion.text.startswith(shown))  # taken back
    json.dumps([completion.text, *(call.wire() for call in completion.calls)], ensure_ascii=False).encode()
    json.dumps(completion.reasoning and asdict(completion.reasoning), ensure_ascii=False, allow_nan=False).encode()
    return completion.text, [(call.name, call.args, call.fault) for call in completion.calls]


def in_units(text, places):
    """Cut as a server written in JavaScript may, between the halves of an emoji."""
    data = text.encode("utf-16-le")
    units = [data[at : at + 2] for at in range(0, len(data), 2)]
    return [b"".join(piece).decode("utf-16-le", "surrogatepass") for piece in cut_up(units, places)]


@examples(400)
@given(SAID, PLACES)
def test_text_assembles_alike_wherever_it_is_cut(text, places):
    assert assembled(delta(content=piece) for piece in in_units(text, places)) == assembled([delta(content=text)])


@examples(400)
@given(ARGUMENTS, PLACES, st.booleans(), st.sampled_from([{}, {"index": 0}, {"index": 0, "id": "1"}]))
def test_arguments_assemble_alike_wherever_they_are_cut(args, places, name_repeated, fields):
    pieces = in_units(json.dumps(args, ensure_ascii=False), places)
    chunks = [
        delta(tool_calls=[{**fields, "function": {"name": "a" * (name_repeated or not place), "arguments": piece}}])
        for place, piece in enumerate(filter(None, pieces))
    ]
    assert assembled(chunks) == ("", [("a", args, "")])


FUNCTIONS = st.fixed_dictionaries(
    {"name": st.just("a") | VALUES, "arguments": mutated('{"x": [1.5]}', more=HALVES) | VALUES}
)
CALLS = st.fixed_dictionaries({"function": FUNCTIONS}, optional=dict.fromkeys(["index", "id", "extra_content"], VALUES))


@examples(200)
@given(st.lists(st.fixed_dictionaries({"tool_calls": st.lists(CALLS, max_size=2), "content": VALUES}), max_size=3))
def test_whatever_a_field_holds_the_reply_can_be_stored(deltas):
    assembled(delta(**fields) for fields in deltas)


KINDS = st.sampled_from(["thinking", "redacted_thinking", "reasoning", "reasoning.text", "message", "function_call"])
PARTS = ["thinking", "signature", "data", "text", "index", "encrypted_content", "summary", "phase", "content", "name"]
BLOCKS = st.fixed_dictionaries({"type": KINDS | VALUES}, optional=dict.fromkeys(PARTS, VALUES))
THOUGHTS = dict.fromkeys(["thinking_blocks", "reasoning_details", "reasoning_items"], st.lists(BLOCKS, max_size=3))
ENDS = st.fixed_dictionaries({}, optional={"output": st.lists(BLOCKS, max_size=2) | VALUES, "usage": VALUES})
EVENTS = st.fixed_dictionaries(
    {
        "type": st.sampled_from(["response.output_text.delta", "response.output_item.done", "response.completed"])
        | VALUES
    },
    optional={"output_index": VALUES, "delta": VALUES, "item": BLOCKS | VALUES, "response": ENDS | VALUES},
)


@examples(200)
@given(st.lists(st.fixed_dictionaries({"reasoning": VALUES}, optional=THOUGHTS), max_size=3))
def test_whatever_reasoning_holds_it_can_be_stored_and_is_not_shown(deltas):
    assert assembled(delta(**fields) for fields in deltas) == ("", [])


@examples(200)
@given(st.text(max_size=20), PLACES)
def test_signed_thinking_is_the_same_wherever_it_is_cut(thought, places):
    assembler = Assembler()
    for piece in [*({"thinking": each} for each in in_units(thought, places)), {"signature": "s"}]:
        assembler.feed(delta(thinking_blocks=[{"type": "thinking", "index": 0} | piece]))
    assert assembler.finish()[1].reasoning.blocks == [{"type": "thinking", "thinking": thought, "signature": "s"}]


@examples(200)
@given(st.lists(EVENTS, max_size=4))
def test_whatever_a_responses_event_holds_the_reply_can_be_stored(events):
    reader = EventReader()
    assembled(chunk for event in events for chunk in reader.chunks(event))


def test_the_daemon_reads_a_stream_alike_wherever_its_bytes_are_cut(unstarted, model):
    unstarted.configure(memory={"embedder": "none"})
    melian = unstarted.start()
    pieces = ["Zoë\u2028", "data: 😀", " [DONE]"]

    @examples(25)
    @given(PLACES, st.sampled_from(["\n\n", "\r\n\r\n", "\n: alive\n\n"]), VALUES, VALUES)
    def check(places, ending, tokens, details):
        usage = {"prompt_tokens": tokens, "completion_tokens": tokens, "prompt_tokens_details": details}
        events = [json.dumps(delta(content=piece), ensure_ascii=False) for piece in pieces]
        events += [json.dumps(delta("stop") | {"usage": usage}), "[DONE]"]
        model.say(Raw(cut_up("".join(f"data: {event}{ending}" for event in events).encode(), places)))
        reply = melian.ask("hello", conversation=str(len(model.requests)))
        assert (reply.text, reply.error) == ("".join(pieces), "")

    check()
