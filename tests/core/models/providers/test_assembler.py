import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.models.messages import ModelError
from melian.models.providers.assembler import LONGEST_REPLY, Assembler
from melian.sdk.testing import delta

A, B = ("a", {"x": 1}), ("b", {"y": "é"})
AJ, BJ = json.dumps(A[1]), json.dumps(B[1])


def part(name=None, arguments=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def assemble(chunks, offered=("a", "b")):
    assembler = Assembler(offered)
    shown = "".join(assembler.feed(chunk) for chunk in chunks)
    rest, completion = assembler.finish()
    assert shown + rest == completion.text
    return completion


UNTIDY = {
    "by the book": ([part("a", "", index=0, id="1"), part(None, AJ[:3], index=0), part(None, AJ[3:], index=0)], [A]),
    "interleaved": (
        [part("a", AJ[:3], index=0, id="1"), part("b", BJ, index=1, id="2"), part(None, AJ[3:], index=0)],
        [A, B],
    ),
    "no index": ([part("a", AJ[:3], id="1"), part(None, AJ[3:]), part("b", BJ, id="2")], [A, B]),
    "always index 0": ([part("a", AJ, index=0, id="1"), part("b", BJ, index=0, id="2")], [A, B]),
    "no id and no index": ([part("a", AJ), part("a", BJ), part("b", BJ)], [A, ("a", B[1]), B]),
    "one id for all": ([part("a", AJ, index=0, id="1"), part("b", BJ, index=1, id="1")], [A, B]),
    "name and id repeated": ([part("a", AJ[:3], index=0, id="1"), part("a", AJ[3:], index=0, id="1")], [A]),
    "a new id for each piece": ([part("a", AJ[:3], index=0, id="1"), part("", AJ[3:], index=0, id="2")], [A]),
    "a new index for each piece": ([part("a", AJ[:3], index=0, id="1"), part(None, AJ[3:], index=1)], [A]),
    "name in pieces": (
        [part("tasks_", index=0, id="1"), part("add", index=0), part(None, AJ, index=0)],
        [("tasks_add", A[1])],
    ),
    "name after arguments": ([part(None, AJ, index=0), part("a", index=0, id="1")], [A]),
    "arguments as an object": ([part("a", A[1], index=0)], [A]),
    "arguments encoded twice": ([part("a", json.dumps(AJ), index=0)], [A]),
    "no arguments": ([part("a", "", index=0, id="1"), part("b", None, index=0, id="2")], [("a", {}), ("b", {})]),
    "null arguments": ([part("a", "null", index=0)], [("a", {})]),
    "placeholder first": ([part("a", "{}", index=0, id="1"), part(None, AJ, index=0)], [A]),
    "placeholder last": ([part("a", AJ, index=0, id="1"), part(None, "{}", index=0)], [A]),
    "snapshots": ([part("a", AJ[:3], index=0, id="1"), part(None, AJ[:6], index=0), part(None, AJ, index=0)], [A]),
    "sent again whole": (
        [part("a", AJ[:3], index=0, id="1"), part(None, AJ[3:], index=0), part("a", AJ, index=0, id="1")],
        [A],
    ),
    "a raw line break": ([part("a", '{"x": "1\n2"}', index=0)], [("a", {"x": "1\n2"})]),
    "the old function_call": ([delta(function_call={"name": "a"}), delta(function_call={"arguments": AJ})], [A]),
    "a prefixed name": ([part("functions.a", AJ, index=0)], [A]),
}


@pytest.mark.parametrize(("chunks", "expected"), UNTIDY.values(), ids=UNTIDY)
def test_untidy_tool_calls_are_all_taken(chunks, expected):
    calls = assemble([{"choices": []}, *chunks, delta("stop")]).calls
    assert [(call.name, call.args, call.fault) for call in calls] == [(*each, "") for each in expected]
    assert all(call.id for call in calls)


@pytest.mark.parametrize("arguments", ['{"x": ', "[1]", "x=1", '{"x": NaN}', "[" * 100_000])
def test_arguments_that_are_not_an_object_are_a_fault(arguments):
    assert assemble([part("a", arguments, index=0), delta("tool_calls")]).calls[0].fault


def test_a_thought_signature_goes_back_with_its_call():
    signature = {"google": {"thought_signature": "abc"}}
    assert assemble([part("a", AJ, id="1", extra_content=signature)]).calls[0].wire()["extra_content"] == signature


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "a", "arguments": {"x": 1}}',
        '<|python_tag|>{"name": "a", "parameters": {"x": 1}}',
        '<think>hm</think>\n<tool_call>\n{"name": "a", "arguments": "{\\"x\\": 1}"}\n</tool_call>',
        '```json\n{"function": {"name": "a", "arguments": {"x": 1}}}\n```',
        '[TOOL_CALLS] [{"name": "a", "arguments": {"x": 1}}]',
    ],
)
def test_a_message_that_is_wholly_a_call_is_one(text):
    completion = assemble([delta(content=letter) for letter in text])
    assert (completion.text, [(call.name, call.args) for call in completion.calls]) == ("", [A])


@pytest.mark.parametrize(
    "text",
    [
        'Try {"name": "a", "arguments": {}}',
        '{"name": "a", "arguments": {}} is how',
        '{"name": "c", "arguments": {}}',
        "[1] says",
    ],
)
def test_anything_more_or_else_is_only_text(text):
    completion = assemble([delta(content=letter) for letter in text])
    assert (completion.text, completion.calls) == (text, [])


def test_an_endless_reply_is_refused():
    with pytest.raises(ModelError, match="went past"):
        assemble([delta(content="x" * (LONGEST_REPLY // 2))] * 3)


SCALARS = st.none() | st.booleans() | st.integers() | st.text()
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
)
KEYS = st.sampled_from(
    ["choices", "delta", "message", "content", "tool_calls", "function", "name", "arguments", "index", "id", "usage"]
)
CHUNKS = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4), max_leaves=20
)


@given(st.lists(st.dictionaries(st.text(max_size=4), VALUES, max_size=3), min_size=1, max_size=3), st.data())
def test_calls_survive_being_split_anywhere(all_args, data):
    chunks = []
    for index, args in enumerate(all_args):
        text = json.dumps(args, ensure_ascii=False)
        cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=8)))
        chunks.append(part("a", "", index=index, id=str(index)))
        chunks += [
            part(None, text[start:end], index=index) for start, end in zip([0, *cuts], [*cuts, None], strict=True)
        ]
    assert [(call.args, call.fault) for call in assemble(chunks).calls] == [(args, "") for args in all_args]


@given(st.lists(CHUNKS | CHUNKS.map(lambda fields: {"choices": [{"delta": fields}]}), max_size=5))
def test_no_shape_of_chunk_crashes_it(chunks):
    assert all(isinstance(call.args, dict) for call in assemble(chunks).calls)
