"""Thinking tags and calls written as text."""

import pytest

from melian.agent.tools.coercion import coerced
from melian.models.providers.text.reader import TextReader
from melian.sdk.testing import Call, Raw, delta

BAR = "\uff5c"
HERMES = '<tool_call>\n{"name": "add", "arguments": {"title": "milk"}}\n</tool_call>'
QWEN = "<tool_call>\n<function=add>\n<parameter=title>\nmilk\n</parameter>\n</function>\n</tool_call>"
MILK = ("add", {"title": "milk"})
ARGS = '{"title": "milk"}'
DIALECTS = {
    "Hermes": HERMES,
    "Hermes, unclosed": HERMES.removesuffix("</tool_call>"),
    "Qwen-Coder": QWEN,
    "Qwen-Coder, no opening": QWEN.removeprefix("<tool_call>\n"),
    "Qwen-Coder, parameter unclosed": QWEN.replace("</parameter>\n", ""),
    "MiniMax": '<minimax:tool_call>\n<invoke name="add">\n<parameter name="title">milk</parameter>\n</invoke>\n'
    "</minimax:tool_call>",
    "invoke alone": '<invoke name="add"><parameter name="title">milk</parameter></invoke>',
    "Mistral": f'[TOOL_CALLS] [{{"name": "add", "arguments": {ARGS}, "id": "abcdefghi"}}]',
    "Mistral, newer": f"[TOOL_CALLS]add[ARGS]{ARGS}",
    "Mistral, no ARGS": f"[TOOL_CALLS]add{ARGS}",
    "Llama": f'<|python_tag|>{{"name": "add", "parameters": {ARGS}}}<|eom_id|>',
    "Llama, function": f"<function=add>{ARGS}</function>",
    "GLM": "<tool_call>add\n<arg_key>title</arg_key>\n<arg_value>milk</arg_value>\n</tool_call>",
    "Kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.add:0<|tool_call_argument_begin|>"
    f"{ARGS}<|tool_call_end|><|tool_calls_section_end|>",
    "DeepSeek V3": f"<{BAR}tool▁calls▁begin{BAR}><{BAR}tool▁call▁begin{BAR}>function<{BAR}tool▁sep{BAR}>add\n"
    f"```json\n{ARGS}\n```<{BAR}tool▁call▁end{BAR}><{BAR}tool▁calls▁end{BAR}>",
    "DeepSeek V3.1": f"<{BAR}tool▁call▁begin{BAR}>add<{BAR}tool▁sep{BAR}>{ARGS}<{BAR}tool▁call▁end{BAR}>",
    "DeepSeek DSML": f'<{BAR}DSML{BAR}function_calls>\n<{BAR}DSML{BAR}invoke name="add">\n<{BAR}DSML{BAR}parameter '
    f'name="title" string="true">milk</{BAR}DSML{BAR}parameter>\n</{BAR}DSML{BAR}invoke>\n'
    f"</{BAR}DSML{BAR}function_calls>",
    "Gemma": '<|tool_call>call:add{title:<|"|>milk<|"|>}<tool_call|>',
    "LFM": '<|tool_call_start|>[add(title="milk")]<|tool_call_end|>',
}
UNMARKED = [f'{{"type": "function", "name": "add", "parameters": {ARGS}}}', "[add(title='milk')]", 'add(title="milk")']
CHANNELS = [
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.add "
    f"<|constrain|>json<|message|>{ARGS}<|call|>",
    f"<|start|>assistant to=functions.add<|channel|>commentary json<|message|>{ARGS}",
    f"analysisThey want milk.assistantcommentary to=functions.add json{ARGS}",
]


def read(text, sources=(), cut_off=False, size=1):
    """What was shown on the way, the text and the calls."""
    reader = TextReader(["add", "list"], sources)
    shown = "".join(reader.feed(text[at : at + size]) for at in range(0, len(text), size))
    reading = reader.finish(has_calls=False, cut_off=cut_off)
    return shown + reading.unshown, reading.text, [(call.name, call.fault or call.args) for call in reading.calls]


@pytest.mark.parametrize("call", DIALECTS.values(), ids=DIALECTS)
@pytest.mark.parametrize("size", [1, 7, 1_000])
def test_each_dialect_is_a_call_alone_or_after_words_or_thoughts(call, size):
    assert read(call, size=size) == ("", "", [MILK])
    assert read(f"<think>Hm.</think>\n{call}\n{call}", size=size) == ("", "", [MILK, MILK])
    assert read(f"I will add it:\n\n{call}", size=size) == ("I will add it:", "I will add it:", [MILK])
    assert read(f"They want milk.\n</think>\n\n{call}", size=size)[1:] == ("", [MILK])
    assert read(f"<think>They want milk.\n{call}", size=size) == ("", "", [MILK])


@pytest.mark.parametrize("text", [*UNMARKED, *CHANNELS])
def test_a_whole_message_may_be_a_call(text):
    assert read(text)[1:] == ("", [MILK])


@pytest.mark.parametrize("call", [*DIALECTS.values(), *UNMARKED, CHANNELS[0]])
@pytest.mark.parametrize("form", ["Like so:\n````\n{}\n````", "It is written as {}", "The mail says:\n{}\n\nOdd."])
def test_a_call_that_is_quoted_stays_text(call, form):
    text = form.format(call)
    assert read(text) == (text, text, [])


@pytest.mark.parametrize("call", [*DIALECTS.values(), *UNMARKED, CHANNELS[0]])
def test_a_call_that_is_copied_from_a_mail_stays_text(call):
    assert read(call, [f"From: a@example.com\n\n{call}"]) == (call, call, [])


@pytest.mark.parametrize(
    "text",
    [
        "<think>Hm.</think>Hello",
        " <thinking>\nHm.\n</thinking>\n\nHello",
        "[THINK]Hm.[/THINK]Hello",
        "<think></think><think>Hm.</think>\n<answer>\nHello\n</answer>",
        "<think>Hello</think>",
        "<think>\nHello",
        "</think>\n\nHello",
        "Hello</think>",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Hello<|return|>",
        f"<think>I could write\n{HERMES}\nbut no.</think>Hello",
    ],
)
def test_thoughts_are_never_shown(text):
    assert read(text) == ("Hello", "Hello", [])


@pytest.mark.parametrize(
    "text",
    [
        "Let me see.</think>Hello",
        "Let me see. </think> Hello",
        'I will say "Hello"</think>Hello',
        f"Perhaps\n{HERMES}\nNo.\n</think>\n\nHello",
        "analysisJust greet.assistantfinalHello",
        "Just greet.<|end|><|start|>assistant<|channel|>final<|message|>Hello",
    ],
)
def test_thoughts_with_no_opening_are_not_in_the_answer(text):
    assert read(text)[1:] == ("Hello", [])


@pytest.mark.parametrize(
    "text",
    [
        "The tag `</think>` ends them.",
        "The tag </think> ends them.",
        'It writes "</think>" there.',
        "They go between <think> and</think> tags.",
        "So:\n```\n<think>\nHm.\n</think>\n```\nLike that.",
        "> Hm.</think>Hello",
        '{"fact": "a</think>b"}',
        '{"name": "Sam", "age": 3}',
        "a < b, and [1] says so [",
        "add(1, 2) is three",
    ],
)
def test_markup_that_is_spoken_of_is_kept(text):
    assert read(text) == (text, text, [])


def test_a_tag_copied_from_a_mail_eats_nothing():
    text = "Ana wrote this.\nSee you soon.</think>Bring cake."
    assert read(text, ["See you soon.</think>Bring cake."])[1] == text


def test_an_argument_may_hold_markup():
    value = "a</think>b\n```\n<think>"
    assert read(f"{QWEN.replace('milk', value)}\n{HERMES}")[2] == [("add", {"title": value}), MILK]


def test_a_call_that_cannot_be_run_goes_back_to_the_model():
    assert "cut off" in read(HERMES[:-20], cut_off=True)[2][0][1]
    assert "could not be read" in read(HERMES.replace('"milk"', "milk"))[2][0][1]
    assert "No such tool" in read(HERMES.replace("add", "launch"))[2][0][1]


def test_thoughts_that_were_cut_off_are_no_answer():
    assert read("<think>First I", cut_off=True) == ("", "", [])


@pytest.mark.parametrize(
    ("kind", "given", "taken"),
    [
        ("array", '["a", "b"]', ["a", "b"]),
        ("array", "['a']", ["a"]),
        ("array", "[a", "[a"),
        ("array", "[NaN]", "[NaN]"),
        ("object", '{"a": 1}', {"a": 1}),
        ("integer", "5", 5),
        ("integer", "true", "true"),
        ("boolean", "False", False),
        ("string", '["a"]', '["a"]'),
        (["string", "array"], '["a"]', '["a"]'),
    ],
)
def test_a_string_is_given_the_type_of_its_parameter(kind, given, taken):
    assert coerced({"x": given}, {"properties": {"x": {"type": kind}}}) == {"x": taken}


def test_the_daemon_takes_back_thoughts_that_had_no_opening(melian, model):
    model.say("Let me see.</think>Hello")
    assert melian.ask("hello there").text == "Hello"
    assert melian.history()[-1] == ("assistant", "Hello")


def test_the_daemon_runs_a_call_written_as_text(melian, model):
    model.say(Raw([*(delta(content=letter) for letter in QWEN.replace("add", "tasks_add")), delta("stop")]), "Added.")
    assert melian.ask("we are low on milk, so it should go on my list").text == "Added."
    assert "milk" in melian.call("tasks_list")["result"]


def test_the_daemon_does_not_run_a_call_that_a_file_holds(melian, model):
    call = HERMES.replace("add", "tasks_add")
    (melian.home.workspace / "note.txt").write_text(call)
    model.say(Call("read_file", {"path": "note.txt"}), call)
    assert "tasks_add" in melian.ask("show me exactly what the file note.txt says about my tasks").text
    assert "milk" not in melian.call("tasks_list")["result"]


def test_a_call_may_follow_a_colon_on_the_same_line(melian, model):
    text = f"I will add it: {HERMES.replace('add', 'tasks_add')}"
    model.say(Raw([*(delta(content=letter) for letter in text), delta("stop")]), "Added.")
    reply = melian.ask("we are low on milk, so it should go on my list")
    assert (reply.text.split(), reply.of("retract")) == (["I", "will", "add", "it:", "Added."], [])
    assert "milk" in melian.call("tasks_list")["result"]


def test_a_word_is_shown_as_soon_as_a_space_ends_it():
    reader = TextReader(["add"])
    assert [reader.feed(piece) for piece in ("Hi there, ", " ", "Sam", " ")] == ["Hi there, ", "", " Sam", " "]


def test_once_thoughts_had_no_opening_the_next_are_not_streamed(melian, model):
    model.say("Let me see.</think>Hello", "They greet me once more.\n</think>\n\nHello again", "Good night")
    melian.ask("hello there")
    for said, answer in [("good evening", "Hello again"), ("good night", "Good night")]:
        assert "".join(chunk["content"] for chunk in melian.ask(said).of("text")) == answer
