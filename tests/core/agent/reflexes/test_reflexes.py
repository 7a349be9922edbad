from hypothesis import given
from hypothesis import strategies as st

from melian.agent.reflexes.templates import Sentence, Words

TAKEN = {
    "Add Milk to my Shopping list.": ("tasks_add", {"title": "Milk", "list": "Shopping"}),
    "hey Melian, can you put blue cheese on the list please": ("tasks_add", {"title": "blue cheese"}),
    'put "mac and cheese" on the list': ("tasks_add", {"title": "mac and cheese"}),
    "I need ironing to be added to my to do list": ("tasks_add", {"title": "ironing", "list": "to do"}),
    "add milk, eggs, rye bread to my list": ("tasks_add", {"title": "milk", "more_titles": ["eggs", "rye bread"]}),
    "add go to the bank to my to do list": ("tasks_add", {"title": "go to the bank", "list": "to do"}),
    "add pay rent by Friday to my tasks": ("tasks_add", {"title": "pay rent", "due": "Friday"}),
    "add read https://a.example/b?c=1 to my list": ("tasks_add", {"title": "read https://a.example/b?c=1"}),
    "I want limes added to the party list": ("tasks_add", {"title": "limes", "list": "party"}),
    "put fix the gate on my list for today": ("tasks_add", {"title": "fix the gate", "due": "today"}),
    "let's start a new list for the Lisbon trip": ("tasks_start_list", {"list": "Lisbon trip"}),
    "I'd like a fresh list": ("tasks_start_list", {}),
    "is rice already on the shopping list?": ("tasks_list", {"list": "shopping"}),
    "show me which lists I have made": ("tasks_list", {}),
    "which of my alarms will ring on Monday?": ("list_jobs", {}),
    "WHAT’S ON MY LIST?": ("tasks_list", {}),
    "what is in my backlog?": ("tasks_list", {"state": "backlog"}),
    "whats on my shopping list": ("tasks_list", {"list": "shopping"}),
    "Remember that Dr. Rao's number is 555-0100": ("archival_memory_insert", {"text": "Dr. Rao's number is 555-0100"}),
    "remind me in one minute to stretch": ("create_job", {"when": "in one minute", "prompt": "stretch"}),
    "On Friday, remind me to ask Bo to buy it for me": (
        "create_job",
        {"when": "On Friday", "prompt": "ask Bo to buy it for me"},
    ),
}
LEFT_TO_THE_MODEL = [
    "add salt and vinegar crisps, fish and chips to the shopping list",
    "add milk and eggs to the shopping list",
    "add tea & biscuits to my list",
    "add eggs, large to my list",
    "add the school dates to my list",
    "add next week's deadlines to my list",
    "add emails from Tom to my list",
    "add call Bo tomorrow to my list",
    "add milk, eggs, etc to my list",
    "add filing to my work todo list",
    "add filing to my work to do list",
    "add Dune to my books to read list",
    "add it to my list",
    "add the ingredients for paella to my shopping list",
    "add Bo to my contact list",
    "don't add milk to my list",
    "should I add milk to my list?",
    "add milk to my list and remind me at 5 to buy it",
    "add milk to my shopping list and eggs to my baking list",
    "remind me at 5 to call Bo and also what's the weather",
    "remember that time we went to Rome?",
    "remember that I like tea. What is the time?",
    "remember that I told you about the flat?",
    "what's on my bucket list",
    "make a list of Roman emperors",
    "make me a packing list",
    "start a new mailing list",
    "put a new item on the packing list",
    "I want to ask whether rice was added to my list",
    "is the list on the fridge",
    "what is an alarm?",
    "how do I set an alarm?",
    "tell me when to set my alarm",
    "did I set the burglar alarm?",
    "turn my alarm off",
    "my alarm did go off",
    "remember that this is my best song",
    "tick off a task that is not there",
    "add " + "very " * 60 + "much to my list",
]


def test_whole_plain_messages_are_reflexes_with_their_words_as_typed(melian):
    plans = {text: melian.data("explain", text=text) for text in TAKEN}
    assert {text: (plan["reflex"], plan["args"]) for text, plan in plans.items()} == TAKEN


def test_in_doubt_the_model_gets_it(melian):
    assert [text for text in LEFT_TO_THE_MODEL if melian.data("explain", text=text)["reflex"]] == []


def test_a_reflex_calls_no_model_and_joins_the_history(melian, model):
    reply = melian.ask("add milk to my shopping list")
    assert list(dict.fromkeys(chunk["type"] for chunk in reply.chunks)) == ["tool_call", "tool_result", "text", "done"]
    assert (reply.text, model.requests) == (reply.results[0]["receipt"], [])
    melian.ask("and oats")
    assert [message["role"] for message in model.requests[0]["messages"]][1:] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]


def test_reflexes_can_be_turned_off(melian):
    melian.configure(routing={"reflexes": False})
    assert melian.ask("what's on my list").text == "OK."


WORD = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=5) | st.sampled_from(["to", "list", "a,b"])


@given(st.lists(WORD, min_size=1, max_size=6), st.lists(WORD, min_size=1, max_size=3), st.booleans())
def test_the_true_reading_is_among_those_found(item, name, with_my):
    slots = {"item": " ".join(item), "name": " ".join(name)}
    message = f"ADD {slots['item']} to {'my ' * with_my}{slots['name']} list!"
    assert slots in Sentence("(add|put) {item} to [my|the] {name} list").readings(Words(message))
