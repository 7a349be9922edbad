import pytest

from tests.support.harness import eventually, prompt_text


def facts(melian):
    return [fact["text"] for fact in melian.data("memory_list")["facts"]]


def remember(melian, *texts):
    for text in texts:
        assert melian.call("archival_memory_insert", text=text)["ok"]
        melian.indexed()


def test_something_said_in_passing_reaches_a_later_prompt_unasked(melian, model):
    for text in ("My dog Biscuit is terrified of thunder.", "The boiler was serviced in May.", "is my pet asleep?"):
        melian.ask(text)
    melian.restart()
    melian.indexed()
    melian.ask("what scares my pet?", conversation="another")
    _, question = model.requests[-1]["messages"]
    assert "Biscuit" in question["content"], "recalled memories go last"
    assert not any(word in prompt_text(model.requests[-1]) for word in ("boiler", "asleep"))
    melian.ask("hello", conversation="a third")
    assert "Notes" not in prompt_text(model.requests[-1])


def test_core_memory_is_capped_versioned_and_can_be_undone(melian):
    melian.call("core_memory_update", section="Family ", text="A long and careful account of everyone")
    melian.call("core_memory_update", section="family", text="oops")
    assert "limit is 1000" in melian.call("core_memory_update", section="more", text="word " * 1_000)["result"]
    assert "It has: family" in melian.call("core_memory_clear", section="work")["result"]
    melian.call("core_memory_clear", section="FAMILY")
    assert melian.call("core_memory_read")["result"] == "Core memory is empty."
    assert [change["after"] for change in melian.data("memory_changes")][:2] == [None, "oops"]
    melian.data("memory_undo")
    melian.data("memory_undo")
    assert melian.call("core_memory_read")["result"] == "family: A long and careful account of everyone"


def test_the_owner_can_edit_and_remove_a_fact(melian):
    remember(melian, "The spare key is under the pot")
    melian.data("memory_edit", name="1", text="The spare key is with the neighbour")
    assert "neighbour" in melian.data("memory_search", query="key")[0]["text"]
    assert melian.call("archival_memory_delete", id=1)["ok"]
    assert "no fact 1" in melian.call("archival_memory_delete", id=1)["result"]
    assert melian.data("memory_search", query="key") == []


@pytest.mark.parametrize("word", ["small", "light", "cost", "owner", "Melian", "text"])
def test_erasing_does_not_mistake_bookkeeping_for_what_was_said(melian, word):
    melian.ask("I like bananas")
    traces = melian.data("memory_erase", phrase=word, really=True)
    assert (traces["counts"], traces["elsewhere"], len(melian.history())) == ({}, [], 2)
    assert melian.data("memory_search", query="bananas")


def test_recall_finds_by_words_meaning_and_date_across_conversations(melian):
    melian.ask("The invoice number is QX-7731", conversation="work")
    melian.clock.advance(days=1)
    melian.ask("We drove to the seaside", conversation="home")
    melian.clock.advance(days=1)
    melian.indexed()
    first = lambda **args: melian.call("recall_memory_search", limit=1, **args)["result"]  # noqa: E731
    assert "invoice" in first(query="qx-7731")
    assert "seaside" in first(query="a beach trip")
    assert first(query="what did I say on 13 January?").startswith("2027-01-13")
    assert "invoice" not in first(query="invoice", period="yesterday")
    assert melian.call("recall_memory_list", period="yesterday")["result"].splitlines() == [
        "2027-01-14 10:00 owner: We drove to the seaside",
        "2027-01-14 10:00 Melian: OK.",
    ]
    assert not melian.call("recall_memory_list", period="whenever")["ok"]


@pytest.mark.parametrize(
    "query", ['"', "a AND (b", "text: x*", "NEAR(", "'; DROP TABLE entries; --", "_", "猫", "x " * 50_000]
)
def test_any_query_is_safe(melian, query):
    remember(melian, "My cat is grey")
    assert isinstance(melian.data("memory_search", query=query), list)
    assert facts(melian) == ["My cat is grey"]


def test_erasing_leaves_no_trace_in_any_file(melian, model):
    model.say("Zanzibar is lovely.")
    melian.ask("I once hid in\nZanzibar", id="a")
    melian.ask("remember that my bolt-hole is in zanzibar")
    melian.ask("I like bananas")
    melian.call("core_memory_update", section="past", text="Born in Leeds. Hid in Zanzibar.")
    melian.call("spirit_evolve", trait="Never mentions Zanzibar", category="values")
    (melian.home.root / "melian.db.before-core-2").write_text("Zanzibar")
    melian.indexed()
    assert melian.data("memory_erase", phrase="ZANZIBAR")["counts"]["facts"] == 1
    assert len(facts(melian)) == 1, "looking erases nothing"
    assert melian.data("memory_erase", phrase="ZANZIBAR", really=True)["elsewhere"] == []
    assert melian.data("memory_list") == {"core": {"past": "Born in Leeds."}, "facts": []}
    assert melian.history() == [("user", "I like bananas"), ("assistant", "OK.")]
    assert melian.ask("I once hid in Zanzibar", id="a").text == ""
    melian.stop()
    assert not [
        path for path in melian.home.root.rglob("*") if path.is_file() and b"anzibar" in path.read_bytes().lower()
    ]


def test_erasing_clears_free_pages_and_leaves_the_database_in_use(melian):
    melian.ask("I like bananas")
    melian.sql("PRAGMA secure_delete = OFF")
    melian.sql("CREATE TABLE gone AS SELECT replace(hex(zeroblob(500000)), '00', 'Zanzibar ') AS text")
    melian.sql("DROP TABLE gone")
    melian.data("memory_erase", phrase="zanzibar", really=True)
    files = {path.name: path.read_bytes() for path in melian.home.root.glob("melian.db*")}
    assert set(files) == {"melian.db", "melian.db-wal", "melian.db-shm"}
    assert [name for name, data in files.items() if b"Zanzibar" in data] == []
    assert melian.sql("SELECT * FROM pragma_journal_mode, pragma_integrity_check") == [
        {"journal_mode": "wal", "integrity_check": "ok"}
    ]
    melian.ask("I like mangoes")
    for fruit in ("bananas", "mangoes"):
        assert melian.data("memory_search", query=fruit)[0]["text"] == f"I like {fruit}"


def test_erasing_says_where_a_plugin_still_holds_the_words(melian):
    melian.sql("CREATE TABLE postcards AS SELECT 'Greetings from Zanzibar' AS text")
    for really in (False, True):
        assert melian.data("memory_erase", phrase="zanzibar", really=really)["elsewhere"] == ["postcards"]


def test_without_the_embedder_words_still_search_and_vectors_catch_up(unstarted, model):
    unstarted.configure(memory={"embedder": "none"})
    melian = unstarted.start()
    remember(melian, "My dog is called Biscuit")
    assert melian.call("archival_memory_search", query="puppy")["result"] == "Nothing found."
    melian.ask("what is my dog called? and add a task")
    assert "Biscuit" in prompt_text(model.requests[0])
    assert "tasks_add" in str(model.requests[0]["tools"])
    assert "words only" in melian.ask("/status").text
    melian.configure(memory={"embedder": "onnx"})
    eventually(lambda: "Biscuit" in melian.call("archival_memory_search", query="puppy")["result"])


def test_vectors_are_rebuilt_when_their_model_changes(melian):
    remember(melian, "My dog is called Biscuit")
    melian.sql("UPDATE vector_model SET name = 'an older model'")
    melian.sql("UPDATE vectors SET vector = zeroblob(64)")
    melian.sql("UPDATE sketches SET bits = zeroblob(4)")
    melian.restart()
    melian.indexed()
    assert "MiniLM" in melian.sql("SELECT name FROM vector_model")[0]["name"]
    assert "Biscuit" in melian.call("archival_memory_search", query="puppy")["result"]


def test_an_embedder_that_is_not_installed_is_explained(melian):
    melian.configure(memory={"embedder": "sentence-transformers/all-mpnet-base-v2"})
    assert "sentence-transformers extra" in eventually(lambda: melian.data("status")["embedder"]["problem"])
    assert melian.ask("hello").text == "OK."
