import pytest

from melian.sdk.testing import Call
from tests.support.harness import offered, prompt_text

SKILL = """---
name: sourdough
description: Troubleshoots sourdough bread and starters. Use when a loaf is flat, dense or too sour.
allowed-tools: pigeon_send shell_exec
{more}---
Always ask about the café's flour first.
"""
REQUEST = "my sourdough loaf came out dense again"


@pytest.fixture
def install(melian):
    def install(text=None, *, name="sourdough", more="", encoding="utf-8", file="SKILL.md"):
        (folder := melian.home.root / "skills" / name).mkdir(exist_ok=True)
        (folder / file).write_bytes((text or SKILL.format(more=more)).encode(encoding))
        return folder

    return install


def test_a_skill_costs_nothing_until_it_matches_or_is_asked_for(melian, model, install):
    melian.ask("hello", conversation="before")
    install()
    for number, text in enumerate(["hello", REQUEST, "use the Sourdough skill for this"]):
        melian.ask(text, conversation=f"c{number}")
    assert prompt_text(model.requests[1]) == prompt_text(model.requests[0]) and offered(model.requests[1]) == [
        "find_tools"
    ]
    assert ["café's flour" in prompt_text(request) for request in model.requests[1:]] == [False, True, True]


def test_it_reads_the_same_however_it_was_saved_and_follows_edits(melian, install):
    for encoding, ending in (("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")):
        install(SKILL.format(more="").replace("\n", ending) + encoding, encoding=encoding, file="skill.md")
        assert (
            melian.call("skill_read", name="Sourdough")["result"]
            == f"Always ask about the café's flour first.\n{encoding}"
        )


def test_skills_are_read_as_they_are_published(melian, model, install):
    folder = melian.home.root / "skills" / "cloned-repository" / "skills" / "knots"
    folder.mkdir(parents=True)
    head = "name: knots\ndescription: Ties knots. Use when: sailing\n  or climbing.\nargument-hint: [rope] [knot]"
    (folder / "SKILL.md").write_text(f"---\n{head}\n---\nUse a bowline.")
    install(more="disable-model-invocation: true\n")
    assert melian.command("skills", "list")[0]["description"] == "Ties knots. Use when: sailing or climbing."
    melian.ask(REQUEST)
    melian.ask("use the sourdough skill")
    assert ["café's flour" in prompt_text(request) for request in model.requests] == [False, True]


def test_a_broken_skill_is_named_and_the_rest_go_on(melian, install):
    install()
    install("---\nname: [\n---\nx", name="broken")
    install("No front matter.", name="bare")
    assert [row["name"] for row in melian.command("skills", "list")] == ["sourdough", "medical"]
    notices = " ".join(melian.notices(2))
    assert "broken/SKILL.md is left out" in notices and "needs a `description:`" in notices


def test_the_owners_skill_takes_the_place_of_a_plugins(melian, install):
    install("---\nname: medical\ndescription: Mine.\n---\nSee a vet.", name="medical")
    assert melian.call("skill_read", name="medical")["result"] == "See a vet."


def test_its_files_can_be_read_and_nothing_outside_its_folder(melian, install):
    folder = install()
    (folder / "ratios.md").write_text("75% water")
    (folder / "out").symlink_to(melian.home.config)
    assert melian.call("skill_read", name="sourdough", file="ratios.md")["result"] == "75% water"
    for file in ("out", "../../config.toml", str(melian.home.config), "a\0b"):
        assert not melian.call("skill_read", name="sourdough", file=file)["ok"]


def test_a_skill_grants_no_permission(probe, melian, model, install):
    install(more="metadata:\n  lookup: run_command, pigeon_send\n")
    model.say(Call("pigeon_send", {"to": "Ana"}))
    assert melian.ask(REQUEST).approval["name"] == "pigeon_send" and melian.probe_log() == []


def test_a_demanded_lookup_is_made_by_code_before_the_model_is_asked(melian, model, install):
    install(more="metadata:\n  lookup: archival_memory_search\n")
    melian.call("archival_memory_insert", text="My sourdough starter is called Gus")
    reply = melian.ask(REQUEST)
    assert reply.chunks[0]["name"] == "archival_memory_search" and len(model.requests) == 1
    assert "Gus" in model.requests[0]["messages"][-1]["content"]


def test_ask_user_ends_the_turn_with_its_question_and_the_answer_goes_on_from_there(probe, melian, model):
    question = Call("ask_user", {"question": "Which Ana?", "options": ["Ana Lima", "Ana Reis"]})
    model.say([question, Call("tasks_add", {"title": "too soon"})], Call("pigeon_send", {"to": "Ana Reis"}))
    assert melian.ask("send a pigeon to Ana").text == "Which Ana?\n1. Ana Lima\n2. Ana Reis"
    assert "ask_user" in offered(model.requests[0]) and melian.command("tasks", "list") == []
    melian.restart()
    assert melian.ask("2").approval["args"] == {"to": "Ana Reis"} and "Which Ana?" in prompt_text(model.requests[1])
