"""Damaged files. Each is read into something that can be stored, or refused with Melian's own error."""

import json
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.cli.commands import memory_import
from melian.cli.maintenance.other_assistants import gather
from melian.config import loading
from melian.config.home import ConfigError
from melian.daemon.plugins.installed import installed
from melian.sdk import MelianError
from melian.sdk.text import front_matter
from melian_contacts import vcard
from melian_imessage.typedstream import text_of
from melian_knowledge import files, parsing
from melian_knowledge.notes import Note
from melian_skills import skill
from tests.plugins.imessage.messages_app import attributed_body
from tests.system.fuzz.material import examples, mutated, saved

INSTALLED = installed()
YAML = [
    '---\nname: bread\ndescription: "Use it \\x41 \\U0001F600"\nmetadata:\n  examples: |\n    c\n---\nBody',
    "---\ntitle: &t Soup\ntags: [*t, 0x1f, 1:30, 1.5]\ncreated: 2026-03-14 09:30:00\n<<: {a: !!set {b}}\n---\nBody",
    "---\n{title: !!str 1, people: !!binary aGk=, ? [a] : !!float 1, description: !!int 0b1}\n...\nBody",
]
TAGS = [
    "!!timestamp ",
    "!!int ",
    "!!float ",
    "!!bool ",
    "!!omap ",
    "!!python/name:a ",
    "\\UFFFFFFFF",
    ":59" * 200,
    "\\ud83d",
    "0x" + "f" * 4_000,
]
CONFIG = """[user]
timezone = "Europe/Lisbon"
quiet_hours = "22:00-07:00"
[[models.light]]
model = "openai/small"
api_base = "http://[::1]:80/v1"
context_tokens = 4096
[files]
folders = ["~/a"]
"""
PLUGINS = """[plugins]
contacts = { region = "GB", aliases = { mum = "Jane" } }
imessage = { owner = ["+447700900123"], database = "~/chat.db" }
mcp.servers.a = { command = "b 'c d'", tools = { e = { effect = "READ" } } }
mcp.servers.f = { url = "http://[::1]:80/mcp" }
web = { allow_hosts = ["[::1]:80"], searxng = "http://a.example:80" }
remarkable.source = ["~/a", "http://a.example"]
"""
TIMES = ["2026-03-14T09:30:00+01:00", "Sat, 14 Mar 2026 9:30 pm UTC+1", "1773480600000", "14.03.2026 09:30:00.5"]
CARD = (
    "BEGIN:VCARD\r\nN;CHARSET=utf-7;ENCODING=QUOTED-PRINTABLE:M=FC+2D0-;Zo=\r\ne;;\r\nNICKNAME:a\\,b,c\r\n"
    'item1.TEL;TYPE="cell,pref":+44 7700 900123 x1\r\nEMAIL:a@b.example\r\n'
    "X-ANDROID-CUSTOM:vnd.android.cursor.item/nickname;Zo;1\r\nEND:VCARD\r\n"
)
CHARSETS = ["idna", "punycode", "unicode_escape", "undefined", "hex", "utf-16"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def written(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return path


def assert_storable(value):
    json.dumps(value, ensure_ascii=False, default=str).encode()


@examples(400)
@given(mutated(*YAML, more=TAGS))
def test_front_matter_holds_only_what_can_be_written_down(text):
    with suppress(front_matter.FrontMatterError):
        assert_storable([str(value) for value in front_matter.split(text)[0].values()])


@examples(250)
@given(mutated(*YAML, more=TAGS))
def test_a_note_keeps_its_body_and_id_whatever_its_front_matter(text):
    _, head, body = files.parts(text.replace("\r", ""))
    note = Note(text, body, False, "imported", 0, title="Soup", head=head)
    assert files.parts(files.render(note, UTC))[::2] == (note.uid, body)
    assert_storable(parsing.listed(files.given(head), "tags"))


@examples(250)
@given(saved(mutated(*YAML, more=TAGS)))
def test_a_skill(folder, data):
    with suppress(MelianError):
        assert_storable(asdict(skill.load(written(folder / "bread" / "SKILL.md", data))))


@examples(500)
@given(saved(mutated(CONFIG, PLUGINS, more=["true", "[]", "{}", "1979-05-27", "inf"])))
def test_the_settings(folder, data):
    path = written(folder / "config.toml", data)
    try:
        for name, table in loading.load(path).plugins.items():
            if (plugin := INSTALLED.get(name)) and plugin.settings:
                loading.check(plugin.settings, table, path)
    except ConfigError as error:
        assert str(path) in str(error)


@examples(400)
@given(saved(mutated(*(f'{{"id": 1, "time": "{time}", "text": "a"}}' for time in TIMES))))
def test_imported_messages(folder, data):
    try:
        for message in memory_import.messages(written(folder / "messages.jsonl", data)):
            assert datetime.fromisoformat(message["time"]) and message["text"]
    except MelianError as error:
        assert ", line " in str(error)


@examples(150)
@given(saved(mutated("---\na: b\n---\n## A\n\n- [x] Name: b\n  > c <!-- d -->\n\n§\n| e |\n|-|\n| [2026-03-14] f |\n")))
def test_another_assistants_memory(folder, data):
    for name in ("MEMORY.md", "IDENTITY.md", "memory/HISTORY.md"):
        written(folder / name, data)
    with suppress(MelianError):
        found = gather(folder)
        assert_storable(asdict(found))
        assert all(found.facts)


@examples(400)
@given(saved(mutated(CARD, *(CARD.replace("utf-7", name) for name in CHARSETS))), st.sampled_from([None, "GB"]))
def test_a_vcard(data, region):
    assert_storable(asdict(vcard.read(data, region)))


@examples(400)
@given(st.sampled_from(["hi", "é" * 100, "x" * 70_000]), st.dictionaries(st.integers(0, 130), st.integers(0, 255)))
def test_an_attributed_body_with_bytes_changed_invents_nothing(text, changes):
    blob = bytearray(attributed_body(text))
    for place, byte in changes.items():
        blob[place % len(blob)] = byte
    assert (text_of(bytes(blob)) or "").encode() in blob
