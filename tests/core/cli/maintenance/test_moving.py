"""Export and import."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.cli.maintenance.markdown_entries import Outline, separated
from melian.cli.maintenance.other_assistants import gather
from melian.sdk.text import estimate_tokens
from tests.support.harness import prompt_text

OPENCLAW = {
    "workspace/USER.md": "---\ntitle: x\n---\n# USER.md\n\n"
    "- **Name:** Sam\n- **Pronouns:** _(optional)_\n- **Notes:**\n  - Keeps bees\n",
    "workspace/MEMORY.md": "# Memory\n\n## Home\n- The boiler is\n  in the loft\n"
    "- Wifi password: hunter2\n\nRenée visits in May.\n",
    "workspace/SOUL.md": "# Soul\n\nBe dry and exact.\n",
    "workspace/IDENTITY.md": "- **Name:** Pip\n- **Avatar:** a.png\n",
    "workspace/memory/2026-03-01.md": "# 2026-03-01\n- Booked the ferry to Skye\n",
}
HERMES = {
    "memories/USER.md": "Sam keeps bees\n§\nLikes short\nanswers",
    "memories/MEMORY.md": "See § 4 of the lease\n§\nAPI key is sk-abc1234567890abcdefgh\n§\nThe NAS is at nas.lan",
    "SOUL.md": "Be dry and exact.",
}
NANOBOT = {
    "workspace/USER.md": "# User\n\n## Style\n\n- [x] Casual\n- [ ] Formal\n- **Role**: (your role)\n-\n",
    "workspace/memory/MEMORY.md": "# Memory\n\n## Notes\n\n(Things to note)\n\n"
    "| Who | Day |\n|---|---|\n| Al | 3 May |\n",
    "workspace/memory/HISTORY.md": "[2026-02-10 09:15] Planned the trip.\n\n[2026-02-11 10:00] Packed.\n",
}


def lay_out(folder, files, save=str.encode, name=str):
    for path, text in files.items():
        (folder / name(path)).parent.mkdir(parents=True, exist_ok=True)
        (folder / name(path)).write_bytes(save(text))
    return folder


@pytest.mark.parametrize(
    ("save", "name"),
    [
        (str.encode, str),
        (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), str.lower),
        (lambda text: text.encode("utf-16"), str.upper),
        (lambda text: f"\n{text}\n\n".replace("\n", " \n").encode("cp1252"), str),
    ],
)
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            OPENCLAW,
            (
                "openclaw",
                ["Name: Sam", "Notes: Keeps bees"],
                ["Home: The boiler is in the loft", "Home: Renée visits in May."],
                ["Your name: Pip", "Be dry and exact."],
                ["2026-03-01"],
            ),
        ),
        (
            HERMES,
            (
                "hermes",
                ["Sam keeps bees", "Likes short answers"],
                ["See § 4 of the lease", "The NAS is at nas.lan"],
                ["Be dry and exact."],
                [],
            ),
        ),
        (NANOBOT, ("nanobot", ["Style: Casual"], ["Notes: Who: Al; Day: 3 May"], [], ["2026-02-10", "2026-02-11"])),
    ],
)
def test_each_layout_is_read_however_it_was_saved(tmp_path, files, expected, save, name):
    found = gather(lay_out(tmp_path, files, save, name))
    days = [note["time"][:10] for note in found.notes]
    assert (found.source, found.profile, found.facts, found.persona, days) == expected


LIVED_IN = """# MEMORY.md - Long-term memory

- (work) laptop is a T14
- (home) laptop is an X1 (2021)
- [x] renewed passport
- [ ] book the ferry
- Cat: (grey)
- Edit this file on Fridays

## Ana

- likes tea

### Food

- no nuts

## Rui moved to Faro

# Zoë

**School**
- Year 4

Clubs:
1. judo
"""


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("MEMORY.md", LIVED_IN),
        ("memory/MEMORY.md", LIVED_IN),
        ("memories/MEMORY.md", LIVED_IN),
        ("memories/MEMORY.md", LIVED_IN.replace("\n- ", "\n§\n- ")),
    ],
)
def test_every_line_is_kept_with_the_headings_that_it_stands_under(tmp_path, path, text):
    assert gather(lay_out(tmp_path, {path: text})).facts == [
        *("(work) laptop is a T14", "(home) laptop is an X1 (2021)", "[x] renewed passport", "[ ] book the ferry"),
        *("Cat: (grey)", "Edit this file on Fridays", "Ana: likes tea", "Ana: Food: no nuts", "Rui moved to Faro"),
        *("Zoë: School: Year 4", "Zoë: Clubs: judo"),
    ]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("## Ana\n\n(my sister)\n\n_(moved in May)_", ["Ana: (my sister)", "Ana: _(moved in May)_"]),
        ("This file stores my tax numbers", ["This file stores my tax numbers"]),
        ("- **Hint:** 2**3 and x**2\n- card ****4417", ["Hint: 2**3 and x**2", "card ****4417"]),
        ("[Ana]: vegetarian", ["[Ana]: vegetarian"]),
        ("| | Ana | Rui |\n|-|-|-|\n| Allergy | | nuts |", ["Allergy; Rui: nuts"]),
        ("| Bins | Tuesday |\n|-|-|", ["Bins; Tuesday"]),
    ],
)
def test_no_words_are_dropped_or_changed_for_looking_like_markup(tmp_path, text, kept):
    assert gather(lay_out(tmp_path, {"MEMORY.md": text})).facts == kept


def test_what_is_left_out_of_a_starter_file_is_shown(spawned, cli, tmp_path):
    preview = cli("import", lay_out(tmp_path / "nanobot", NANOBOT), "--dry-run")
    left_out = preview.stdout.partition("Left out")[2]
    assert all(line in left_out for line in ("[ ] Formal", "Role: (your role)", "(Things to note)"))


@given(st.lists(st.lists(st.text("abcé1", min_size=1), min_size=1).map(" ".join)))
def test_no_entry_is_lost_or_joined(entries):
    assert Outline().entries("\n".join(f"- {entry}" for entry in entries)) == entries
    assert separated("\n§\n".join(entries)) == entries


@given(st.text("-#*|>`[x]():§ \na"))
def test_any_markdown_gives_entries_of_one_line(text):
    assert all(entry.strip() and "\n" not in entry for entry in Outline().entries(text))


def test_import_previews_asks_and_adds_once(spawned, model, cli, tmp_path):
    melian, folder = spawned, lay_out(tmp_path, OPENCLAW)
    preview = cli("import", folder, "--dry-run")
    assert "The boiler is in the loft" in preview.stdout
    assert "secret: 1 in MEMORY.md" in preview.stdout
    assert "hunter2" not in preview.stdout
    assert cli("import", folder).returncode == 2
    assert melian.data("memory_list") == {"core": {}, "facts": []}
    assert cli("import", folder, "--yes").returncode == 0
    assert melian.data("memory_search", query="ferry")[0]["time"].startswith("2026-03-01")
    melian.ask("where is the boiler?")
    for text in ("Keeps bees", "in the loft", "Be dry and exact."):
        assert text in prompt_text(model.requests[-1])
    melian.data("memory_edit", name=melian.data("memory_list")["facts"][0]["id"], text="The boiler is in the cellar")
    melian.data("memory_edit", name="from_openclaw", text="Name: Samuel")
    (persona := melian.home.personality / "persona.md").write_text("Mine.")
    edited = melian.data("memory_list")
    assert "nothing new" in cli("import", folder, "--yes").stdout
    assert (melian.data("memory_list"), persona.read_text()) == (edited, "Mine.")
    assert "no MEMORY.md" in cli("import", melian.home.workspace).stderr


def test_what_does_not_fit_core_memory_becomes_facts_and_a_persona_is_cut(unstarted):
    unstarted.configure(memory={"core_tokens": 100})
    melian, lines = unstarted.start(), [f"Sam's habit number {number} is a long one" for number in range(60)]
    plan = melian.data("memory_adopt", source="hermes", profile=lines, facts=[], persona=lines, really=True)
    held = melian.data("memory_list")
    assert 0 < estimate_tokens(held["core"]["from_hermes"]) <= 50
    assert held["core"]["from_hermes"].splitlines() + [fact["text"] for fact in held["facts"]] == lines
    assert 250 < estimate_tokens((melian.home.personality / "persona.md").read_text()) <= 301
    assert plan["persona"]["cut"] > 0


def test_export_writes_both_forms_under_safe_names(melian, cli, tmp_path):
    melian.call("core_memory_update", section="family", text="Sister: Zoë")
    melian.call("archival_memory_insert", text="The hive is {blue}")
    for conversation in ("main", "MAIN", "../../up"):
        melian.ask(f"<img src=x> in {conversation}", conversation=conversation)
    out = tmp_path / "out"
    assert cli("export", out).returncode == 0
    assert json.loads((out / "core.json").read_text()) == [{"section": "family", "text": "Sister: Zoë"}]
    assert "- The hive is {blue} (2027-01-13)" in (out / "facts.md").read_text()
    assert json.loads((out / "spirit.json").read_text())[0]["trait"] in (out / "spirit.md").read_text()
    files = list((out / "conversations").glob("*.json"))
    assert len({path.name.lower() for path in files}) == 3
    assert {json.loads(path.read_text())[0]["conversation"] for path in files} == {"main", "MAIN", "../../up"}
    assert "&lt;img src=x> in main" in (out / "conversations/main.md").read_text()
    (out / "core.md").write_text("mine")
    assert (cli("export", out).returncode, (out / "core.md").read_text()) == (1, "mine")
