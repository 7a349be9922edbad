"""Every op and field of a real daemon, found from their signatures, so that a new one is tried too."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from melian.agent.tools.signatures import Signature
from melian.daemon.plugins.installed import installed
from tests.system.fuzz.material import HALVES, PLACES, cut_up, examples, mutated, saved, texts

LOCAL = ("contacts", "jobs", "knowledge", "library", "memory", "skills", "spirit", "tasks")
NEVER_END = ("stop", "watch", "events")
KINDS = {"string": "x", "integer": 1, "boolean": True, "array": [[]], "object": {"x": {}}}
WORDS = [
    "main",
    "1",
    "tasks",
    "tone",
    "milk",
    "tomorrow at 9",
    "every day",
    "2027-01-13T10:00",
    "/new",
    "/model ",
    "yes",
]
NUMBERS = st.integers(-2, 12) | st.sampled_from([2**31, 2**63 - 1, 2**63, -(2**63) + 1, 10**400])


@pytest.fixture
def melian(unstarted):
    """With only the plugins that reach nothing outside the home."""
    off = {name: {"enabled": False} for name in installed() if name not in LOCAL}
    unstarted.configure(plugins=off, memory={"embedder": "none"}, web={"port": 0})
    return unstarted.start()


@pytest.fixture
def exchange(melian):
    """Sends a line on the one connection, and holds the reply and the log to what is promised of any request."""
    with melian.connect() as connection, capture_logs() as logged:

        def exchange(*pieces):
            logged.clear()
            for piece in (*pieces, b"\n"):
                connection.socket.sendall(piece)
            reply = connection.reply()
            assert not [entry for entry in logged if entry.get("exc_info") or "crashed" in entry["event"]]
            assert all(chunk["message"] for chunk in reply.of("error"))
            assert [chunk["type"] for chunk in connection.send("rules").reply().chunks] == ["result", "done"]
            return reply

        yield exchange


def line(**fields):
    return json.dumps(fields).encode()


def schemas(melian):
    return {op: Signature(function).schema for op, function in melian.daemon.server.operations.items()}


def fitting(schema, root=None, folder=""):
    """Values of the right type, and otherwise as awkward as can be."""
    root = root or schema
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if "anyOf" in schema:
        return st.one_of([fitting(kind, root) for kind in schema["anyOf"]])
    if schema.get("format") == "date-time":
        return st.sampled_from(["1900-01-01T00:00:00+23:59", "2999-12-31T23:59:59-23:59", "1969-01-01T00:00"])
    text = st.sampled_from(WORDS) | texts(*HALVES, *WORDS)
    if schema.get("format") == "path":
        return text.map(lambda name: f"{folder}/x{name.replace('/', '')}")
    if schema["type"] == "array":
        return st.lists(fitting(schema["items"], root, folder), max_size=2)
    if schema["type"] == "object":
        fields = {name: fitting(part, root, folder) for name, part in schema.get("properties", {}).items()}
        required = {name: fields.pop(name) for name in schema.get("required", [])}
        return st.fixed_dictionaries(required, optional=fields)
    return {"string": text, "integer": NUMBERS, "number": NUMBERS, "boolean": st.booleans()}[schema["type"]]


def test_every_field_of_the_wrong_type_is_named_in_the_refusal(melian, exchange):
    for op, schema in schemas(melian).items():
        assert "stray: Extra inputs" in exchange(line(op=op, stray=1)).error
        for name, field in schema.get("properties", {}).items():
            wrong = [KINDS[kind] for kind in ("array", "object") if kind != field.get("type")]
            wrong += {"string": [True], "array": ["x", 1], "object": ["x", 1]}.get(field.get("type"), ["x"])
            for value in wrong + [None] * (name in schema.get("required", [])):
                error, _ = exchange(line(op=op, **{name: value})).chunks
                assert error["bad_request"] and f" {name}: " in error["message"], (op, name, value)


def test_no_value_of_the_right_type_crashes_an_op(melian, exchange):
    ops = {op: fitting(schema) for op, schema in schemas(melian).items() if op not in NEVER_END}
    ops["listen"] = ops["listen"].map(lambda fields: fields | {"stay": False})
    attached = fitting({"type": "array", "items": {"format": "path"}}, folder=melian.home.workspace)
    ops["ask"] = st.builds(lambda fields, paths: fields | {"attach": paths}, ops["ask"], attached)

    @examples(300)
    @given(st.one_of([st.tuples(st.just(op), fields) for op, fields in ops.items()]))
    def check(request):
        exchange(line(op=request[0], **request[1]))
        exchange(line(op="memory_search", query="milk"))  # what was stored can still be read

    check()


def test_no_value_of_the_right_type_crashes_a_local_tool_or_command(melian, exchange):
    def request(schema, **fields):
        return fitting(schema, folder=melian.home.workspace).map(lambda args: line(**fields, args=args))

    calls = [request(tool["parameters"], op="call", name=tool["name"]) for tool in melian.data("tools")]
    commands = [
        request(Signature(function).schema, op="command", plugin=plugin, name=name)
        for plugin in LOCAL
        for name, function in installed()[plugin].commands.items()
    ]

    @examples(250)
    @given(st.one_of(calls + commands))
    def check(sent):
        exchange(sent)

    check()


def test_a_damaged_line_is_answered_once_however_it_arrives(exchange):
    lines = mutated(
        '{"op": "turns", "conversation": "main", "before": 10, "limit": 2.0}',
        '{"op": "memory_unimported", "messages": [{"id": 1, "conversation": "a", "speaker": "b", '
        '"time": 5, "text": ""}]}',
        '{"op": "explain", "text": "remind me in 5 minutes to call \\u00e9", "all": false}',
    )

    @examples(200)
    @given(saved(lines).map(lambda data: data.replace(b"\n", b"")), PLACES)
    def check(sent, places):
        assert [chunk["type"] for chunk in exchange(*cut_up(sent, places)).chunks] in (
            ["result", "done"],
            ["error", "done"],
        )

    check()


@pytest.mark.parametrize("name", ["a\0b", "x" * 300], ids=["a NUL", "too long"])
def test_a_path_that_no_file_can_have_is_refused(melian, exchange, name):
    for plugin, command, key in [("library", "add", "path"), ("knowledge", "import", "folder")]:
        sent = line(op="command", plugin=plugin, name=command, args={key: f"{melian.home.workspace}/{name}"})
        assert f"No file can have that {key}" in exchange(sent).error


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"])
def test_a_message_from_the_calendars_edge_is_refused_and_breaks_no_search(exchange, time):
    message = {"id": "1", "conversation": "a", "speaker": "b", "time": time, "text": "milk"}
    assert "from 1900 to 2999" in exchange(line(op="memory_import", messages=[message])).error
    assert not exchange(line(op="memory_search", query="milk")).error
