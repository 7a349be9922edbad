"""Files in forms that people and their programs write, each of which must give the right value."""

import json

import pytest

from melian.cli.commands import memory_import
from melian.sdk import MelianError
from melian.sdk.text import front_matter
from melian_skills import skill


@pytest.fixture
def melian(unstarted):
    unstarted.configure(memory={"embedder": "none"})
    return unstarted.start()


def imported(folder, **fields):
    (path := folder / "messages.jsonl").write_text(json.dumps({"id": 1, "time": "2026-03-14", "text": "a"} | fields))
    return next(memory_import.messages(path))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Sat Mar 14 2026 09:30:00 GMT+0100 (Central European Standard Time)", "2026-03-14T09:30:00+01:00"),
        ("14 March 2026 09:30 UTC-5", "2026-03-14T09:30:00-05:00"),
        ("202603140930", "2026-03-14T09:30:00"),
        (1773480600000, "2026-03-14T09:30:00+00:00"),
    ],
)
def test_an_imported_time_is_the_one_that_was_meant(tmp_path, written, meant):
    assert imported(tmp_path, time=written)["time"] == meant


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"])
def test_an_exports_stand_in_for_no_time_is_refused(tmp_path, time):
    with pytest.raises(MelianError, match=r"line 1: its time is in the year \d+, and must be from 1900"):
        imported(tmp_path, time=time)


def test_padding_is_not_imported(tmp_path):
    assert imported(tmp_path, text="hello\0\0")["text"] == "hello"


def test_a_json_array_is_named_with_its_cure(tmp_path):
    (path := tmp_path / "messages.json").write_text(json.dumps([{"id": 1}], indent=2))
    with pytest.raises(MelianError, match="JSON array, which `jq"):
        next(memory_import.messages(path))


@pytest.mark.parametrize("value", ["1:30", "3.10", "007", "no", "On", "0x1f", "1_000", "+351912345678", ".inf"])
def test_a_value_that_yaml_would_change_stays_as_written(value):
    assert front_matter.load(f"title: {value}\ntags: [{value}]") == {"title": value, "tags": [value]}


def test_plain_numbers_and_truths_are_still_that():
    assert front_matter.load("a: [5, -2, 0.25, true, False, '5']") == {"a": [5, -2, 0.25, True, False, "5"]}


@pytest.mark.parametrize("text", ["---\na:\n\tb: c\n---\nd", "---\xa0\na:\n\xa0\xa0b:\xa0c\n---\xa0\nd"])
def test_tabs_and_no_break_spaces_count_as_spaces(text):
    assert front_matter.split(text) == ({"a": {"b": "c"}}, "d")


@pytest.mark.parametrize(
    ("text", "cure"), [("a:\n  b:\n\tc: d", "spaces alone"), ("```yaml\na: b\n```", "lines of ```")]
)
def test_a_slip_is_refused_with_its_own_cure(text, cure):
    with pytest.raises(front_matter.FrontMatterError, match=cure):
        front_matter.load(text)


def test_an_escape_gives_whole_characters_or_an_error():
    assert front_matter.load(r'a: "\ud83d\ude00 \ud83d"') == {"a": "😀 \ufffd"}
    with pytest.raises(front_matter.FrontMatterError, match="not valid"):
        front_matter.load(r'a: "\UFFFFFFFF"')


@pytest.mark.parametrize(("value", "meant"), [("true", True), ('"true"', True), ("Yes", True), ("no", False)])
def test_a_skill_is_kept_from_the_model_however_that_is_said(tmp_path, value, meant):
    (path := tmp_path / "SKILL.md").write_text(
        f"---\nname: a\ndescription: b\ndisable-model-invocation: {value}\n---\n"
    )
    assert skill.load(path).only_by_name is meant


def test_a_schema_may_leave_a_key_empty_and_a_note_may_come_from_a_web_page(melian):
    (folder := melian.home.root / "knowledge" / "schemas").mkdir(exist_ok=True)
    (folder / "wine.yaml").write_text("description:\ntriggers: [007]\nfolder: cellar\nweights:\n\tparsing: 0.70\n")
    melian.command("knowledge", "save", text="Bin\xa0007,\xa0tasted\xa0with\xa0Maria")
    (note,) = (melian.home.root / "knowledge" / "cellar").iterdir()
    assert front_matter.split(note.read_text(encoding="utf-8"))[0]["people"] == ["Maria"]
