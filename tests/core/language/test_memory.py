"""Memory in other languages, with each embedder and with none; and old errands, which are not worth recalling."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from melian.memory.embedding import multilingual
from melian.sdk.language.guessing import is_foreign
from melian.sdk.testing import Call
from tests.core.memory.test_facts import notes
from tests.homes.test_homes import start  # noqa: F401
from tests.plugins.memory.test_memory import facts, remember
from tests.support.harness import eventually, prompt_text

# Each fact, a question that needs it, and words that find it.
FACTS = [
    ("Der Ersatzschlüssel liegt unter der Fußmatte", "Wo ist der Schlüssel?", "Schluessel", "FUSSMATTE"),
    ("Mein Zahnarzt heißt Dr. Brandt", "Bei wem habe ich den Zahnarzttermin?", "Zahnärzte"),
    ("Unsere Bücher stehen im Keller", "Wo steht das Buch?", "Buch"),
    ("Ich bin gegen Erdnüsse allergisch", "Habe ich eine Allergie?", "Erdnuss"),
    ("Mein Hausarzt sitzt in Bonn", "Wer sitzt denn in Bonn?", "Hausarztes"),
    ("Kızımın adı Işıl", "Kızım kaç yaşında?", "ışıl", "KIZIM"),
    ("Anahtarlarım mutfakta duruyor", "Anahtar nerede?", "mutfak"),
    ("我对花生过敏", "我对什么过敏？", "花生"),
    ("我养了一只猫，名字是咪咪", "我的猫叫什么？", "猫", "咪咪"),
    ("家里的WiFi密码是hunter2", "密码是多少？", "wifi"),
    ("パスポートは青い引き出しに入っています", "パスポートはどこですか", "引き出し"),
    ("ฉันจอดรถไว้ที่ชั้นสาม", "จอดรถที่ไหน", "ชั้นสาม"),
    ("여권은 서랍에 있어요", "내 여권 어디야?", "서랍"),
    ("Моя сестра живёт в Казани", "Где живет сестра?", "Казань"),
    ("The boiler was serviced in March", "When was the boiler serviced?", "boiler"),
]


def found(melian, query):
    return [hit["text"] for hit in melian.data("memory_search", query=query)]


def use(melian, embedder):
    melian.configure(memory={"embedder": embedder})
    melian.data("status")
    part = {"none": "", "onnx": "L6"}[embedder]
    eventually(lambda: part in (model := melian.daemon.memory.embedder.model) and bool(model) == bool(part))
    melian.indexed()


@pytest.mark.parametrize("embedder", ["none", "onnx"])
def test_a_fact_is_kept_found_and_recalled_by_its_words(melian, model, embedder):
    use(melian, embedder)
    remember(melian, *(row[0] for row in FACTS))
    assert facts(melian) == [row[0] for row in FACTS]
    missed = [query for fact, _, *queries in FACTS for query in queries if found(melian, query)[:1] != [fact]]
    recalled = {question: (fact, notes(melian, model, question)) for fact, question, *_ in FACTS}
    assert missed + [each for each, (fact, lines) in recalled.items() if fact not in "".join(lines)] == []
    assert {each: lines for each, (_, lines) in recalled.items() if len(lines) > 2} == {}
    for unrelated in ("Wie wird das Wetter in Paris?", "今天天气怎么样？"):
        assert notes(melian, model, unrelated) == []


def test_messages_and_notes_are_found_too(melian):
    for text in (
        "Ich habe den Mietvertrag gestern unterschrieben",
        "下个月我们去上海看奶奶",
        "Das Wetter ist schlecht",
    ):
        melian.ask(text, conversation=text)
        assert melian.call("knowledge_save", text=text)["ok"]
    melian.indexed()
    for query, wanted in [("Vertrag", "Mietvertrag"), ("Verträge", "Mietvertrag"), ("奶奶", "上海")]:
        assert wanted in found(melian, query)[0]
        assert wanted in melian.call("knowledge_search", query=query, limit=1)["result"]


def test_tasks_and_jobs_are_found_by_part_of_their_name(melian):
    melian.call("tasks_add", title="买牛奶", more_titles=["交房租", "Zahnarzttermin ausmachen", "Işıkları kapat"])
    melian.call("create_job", when="PT1H", prompt="给妈妈打电话")
    assert "Zahnarzt" in melian.call("tasks_search", query="Termine")["result"]
    near = melian.call("tasks_complete", task="Termin")
    assert not near["ok"] and "Zahnarzttermin" in near["result"]
    assert "买牛奶" in melian.call("tasks_complete", task="牛奶")["result"]
    assert melian.call("tasks_complete", task="ışıkları")["ok"]
    assert not melian.call("delete_job", job="给爸爸打电话")["ok"]
    assert melian.call("delete_job", job="打电话")["ok"]


def test_what_is_said_in_passing_is_learnt_and_unlike_traits_stay_apart(melian, model):
    melian.configure(memory={"learn": True})
    melian.ask("对了，我对花生过敏。回答要简短。")
    melian.ask("Ich wohne jetzt in Köln")
    said = ["用户对花生过敏", "Wohnt in Köln"]
    model.say(json.dumps({"facts": [*said, "用户喜欢滑雪"], "traits": [{"trait": "回答要简短", "category": "format"}]}))
    melian.clock.advance(minutes=6)
    assert eventually(lambda: facts(melian)) == said
    melian.call("spirit_evolve", trait="说话要礼貌", category="tone")
    assert {"回答要简短", "说话要礼貌"} <= {each["trait"] for each in melian.command("spirit", "list")}


def test_erasing_leaves_nothing_in_the_index_of_letters(melian):
    remember(melian, "保险箱藏在阁楼里", "我喜欢绿茶")
    melian.data("memory_erase", phrase="保险箱", really=True)
    assert (found(melian, "阁楼"), found(melian, "绿茶")) == ([], ["我喜欢绿茶"])
    assert not any("阁楼".encode() in path.read_bytes() for path in melian.home.root.glob("melian.db*"))


def test_an_old_home_is_indexed_again(root, start, model):  # noqa: F811
    shutil.unpack_archive(Path(__file__).parents[2] / "homes" / "0.1.0" / "home.zip", root)
    with closing(sqlite3.connect(root / "melian.db")) as db, db:
        sql = "INSERT INTO entries (collection, text, volunteer, time) VALUES ('facts', ?, 1, 1.8e9)"
        db.executemany(sql, [("我对花生过敏",), ("Ich wohne in der Hauptstraße",)])
        errand = (
            "SELECT 'messages', turn, 'add milk to my list', 1, 1.8e9 FROM journal WHERE name = 'tasks_add' LIMIT 1"
        )
        db.execute(f"INSERT INTO entries (collection, turn, text, volunteer, time) {errand}")
        told = errand.replace("add milk to my list", "I have given up dairy")
        db.execute(f"INSERT INTO entries (collection, turn, text, volunteer, time) {told}")
    melian = start()
    assert (found(melian, "花生")[0], found(melian, "Strasse")[0]) == ("我对花生过敏", "Ich wohne in der Hauptstraße")
    assert melian.call("archival_memory_delete", id="我对花生过敏。")["ok"]
    for index in ("entry_words", "entry_letters"):
        melian.sql(f"INSERT INTO {index} ({index}, rank) VALUES ('integrity-check', 1)")
    assert melian.sql("SELECT volunteer FROM entries WHERE text = 'add milk to my list'") == [{"volunteer": 0}]
    assert melian.sql("SELECT volunteer FROM entries WHERE text = 'I have given up dairy'") == [{"volunteer": 1}]


def test_the_multilingual_embedder_finds_by_meaning_and_changing_it_rebuilds_the_vectors(spawned, model):
    """In a process of its own, where numpy keeps to one thread."""

    def recalled(question):
        spawned.ask(question, conversation=question)
        return [line for line in model.requests[-1]["messages"][-1]["content"].splitlines() if line.startswith("- 20")]

    def change_to(embedder, name):
        spawned.configure(memory={"embedder": embedder})
        eventually(lambda: name in spawned.data("status")["embedder"]["model"])
        eventually(lambda: not spawned.sql("SELECT 1 FROM unembedded"))

    if not multilingual.folder().is_dir():
        multilingual.fetch()
    spawned.start()
    for fact in ("Ich bin gegen Erdnüsse allergisch", "我的车停在地下车库", "My daughter plays the cello"):
        spawned.call("archival_memory_insert", text=fact)
    change_to("multilingual", "multilingual")
    with spawned.connect() as patient:  # the plugins' examples are embedded once on each machine
        patient.socket.settimeout(300)
        offered = patient.send("explain", text="wake me before sunrise on Sundays").reply().of("result")[0]["data"]
    assert "create_job" in offered["tools"]
    for question, word in [
        ("Welche Lebensmittel vertrage ich nicht?", "Erdnüsse"),
        ("Where did I park the car?", "车库"),
        ("Welches Instrument spielt meine Tochter?", "cello"),
    ]:
        assert [word in line for line in recalled(question)] == [True]
    assert recalled("Wie hoch ist der Mount Everest?") == []
    for trait in ("Duzt den Nutzer", "Siezt den Nutzer"):
        spawned.call("spirit_evolve", trait=trait, category="tone")
    assert sum("Nutzer" in each["trait"] for each in spawned.command("spirit", "list")) == 2
    change_to("onnx", "L6")
    assert found(spawned, "which instrument is she learning?")[0] == "My daughter plays the cello"


@pytest.mark.parametrize(
    "text", ["AI news", "MIT application", "résumé tips", "Die Hard", "Who is Müller?", "im tired"]
)
def test_english_is_not_taken_for_another_language(text):
    assert not is_foreign(text)


def test_what_may_be_in_any_language_is_taken_to_be_the_owners(melian, model):
    assert is_foreign("Mein Bruder wohnt in Bonn") and not is_foreign("flight to São Paulo")
    melian.configure(user={"language": "it"})
    remember(melian, "Abito a Bologna", "Adoro i gatti neri", "Lavoro in banca")
    assert ["gatti" in line for line in notes(melian, model, "Regalo per un gatto")] == [True]


def test_old_errands_are_searchable_and_are_not_recalled_unasked(melian, model):
    melian.ask("add milk to my shopping list", conversation="a")
    model.say(Call("tasks_add", {"title": "milk"}), "Added.")
    melian.ask("we could do with more milk", conversation="b")
    model.say(Call("tasks_add", {"title": "goat milk"}), "Added.")
    melian.ask("could you put some of that goat milk on the shopping list", conversation="c")
    model.say(Call("tasks_add", {"title": "oat milk"}), "Added.")
    melian.ask("Get some oat milk, since cow's milk makes me ill", conversation="d")
    melian.ask("I take my coffee with hot milk", conversation="e")
    recalled = notes(melian, model, "which milk is best for me?")
    assert len(recalled) == 2 and "makes me ill" in (prompt := prompt_text(model.requests[-1])) and "hot milk" in prompt
    assert {"add milk to my shopping list", "we could do with more milk"} <= set(found(melian, "milk"))


@pytest.mark.parametrize(
    ("said", "script", "question"),
    [
        (
            "My passport runs out in March",
            [Call("tasks_add", {"title": "renew passport"})],
            "when does my passport end?",
        ),
        (
            "Mein Reisepass läuft im März ab",
            [Call("tasks_add", {"title": "Pass erneuern"})],
            "Wie lange gilt der Reisepass?",
        ),
        ("Turn off at Guildford to get to my cottage", [], "how do I get to my cottage?"),
    ],
)
def test_what_only_resembles_an_errand_is_still_recalled(melian, model, said, script, question):
    model.say(*script, "Noted.")
    melian.ask(said, conversation="a")
    assert notes(melian, model, question) and said in prompt_text(model.requests[-1])
