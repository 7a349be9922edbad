from hypothesis import given
from hypothesis import strategies as st

from melian.agent.review.style import verdict
from tests.support.harness import prompt_text

LISTING = "# Never open with\n- Sure\n\n# Never write\n* —\n- !\n- 😀\n- utilize -> use\n- “at the end of the day”\n"


def test_filler_openings_go_by_default_and_real_answers_stay(melian, model):
    replies = {
        "Great question! Certainly, it is Lima.": "It is Lima.",
        "Of course — iPhones can.": "iPhones can.",
        "Absolutely not.": "Absolutely not.",
        "Certainly.": "Certainly.",
        "It is, of course, Lima.": "It is, of course, Lima.",
    }
    model.say(*replies)
    assert [melian.ask("hello").text for _ in replies] == list(replies.values())
    assert [text for role, text in melian.history() if role == "assistant"] == list(replies.values())


def test_an_opening_that_answers_the_question_stays(melian, model):
    model.default = "Absolutely. It opens at nine."
    assert melian.ask("is the pool open on Sundays?").text == model.default
    assert melian.ask("can you say when the pool opens?").text == "It opens at nine."


def test_what_can_be_mended_is_and_quotations_and_code_are_left_alone():
    mended = {
        "Sure, tea—or coffee — will do!": "Tea, or coffee, will do.",
        "Utilize it 😀 now, and utilized stays.": "Use it now, and utilized stays.",
        'She wrote "utilize it!" and `a != b`!': 'She wrote "utilize it!" and `a != b`.',
        "> so — be it!\n```\nx = 'utilize'!\n```\nhttps://example.com/#!a yes!": (
            "> so — be it!\n```\nx = 'utilize'!\n```\nhttps://example.com/#!a yes."
        ),
    }
    assert {text: verdict(LISTING, text).text for text in mended} == mended
    assert verdict(LISTING, "He said “at the end of the day”.") is None


def test_a_list_is_read_however_it_is_written():
    listings = [
        "1. delve\n2. em dashes",
        "Banned words:\n---\n- **delve**\n- Never use em dashes (—)",
        "tapestry, 'delve', leverage\nNo em-dashes.",
        'Never say "tapestry" or "delve".\n• —',
    ]
    for listing in listings:
        found = verdict(listing, "We delve — deeply.\n\n---")
        assert found.text == "We delve, deeply.\n\n---" and "read: delve." in found.rewrite, listing
    assert verdict("- No emojis", "Done ✅ and dusted 👍🏽").text == "Done and dusted"
    assert verdict("Openings:\n- Sure\nWords:\n- delve", "Sure, it is sure to work.").text == "It is sure to work."


def test_mending_spoils_no_range_list_name_or_option():
    mended = {
        "From 1990—1995:\n— tea\n    - hot — or not": "From 1990-1995:\n- tea\n    - hot, or not",
        "Really?! Utilize utilize.py, or ask bob@utilize.com": "Really? Use utilize.py, or ask bob@utilize.com",
        "Try it -- with --force\n|---|": "Try it, with --force\n|---|",
    }
    assert {text: verdict(f"{LISTING}- --", text).text for text in mended} == mended


def test_a_phrase_with_no_replacement_is_rewritten_twice_at_most(melian, model):
    (melian.home.personality / "style.md").write_text(LISTING.replace("\n", "\r\n"), encoding="utf-8-sig")
    model.say("At the end of the day, yes!", "Yes!")
    assert melian.ask("hello").text == "Yes." and "never wants to read" in prompt_text(model.requests[1])
    model.default = "At the end of  the day, no."
    assert melian.ask("hello").text == model.default and len(model.requests) == 2 + 3


@given(st.text("#-*> \n\\(a!—"), st.text('a !—"`\n>\\').filter(str.strip))
def test_any_list_can_be_applied_to_any_reply_without_emptying_it(listing, reply):
    assert (found := verdict(listing, reply)) is None or found.text.strip()
