from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.sdk import ToolError
from melian.sdk.services.vision import chosen_pages, spell_pages


@pytest.mark.parametrize(
    ("choice", "pages"),
    [
        ("All", [1, 2, 3, 4, 5]),
        (" Pages 1 – 2, and 4 ", [1, 2, 4]),
        ("4 to end", [4, 5]),
        ("3-999999999", [3, 4, 5]),
        ("the last 2 pages", [4, 5]),
        ("first 2", [1, 2]),
        ("[3, 1, 3]", [1, 3]),
        ("3-2", [2, 3]),
    ],
)
def test_pages_as_people_choose_them(choice, pages):
    assert chosen_pages(choice, 5) == pages


@pytest.mark.parametrize("choice", ["0", "6", "-1", "soon", "9" * 5_000])
def test_a_choice_that_means_no_page_is_refused(choice):
    with pytest.raises(ToolError):
        chosen_pages(choice, 5)


@given(st.sets(st.integers(1, 40), min_size=1).map(sorted))
def test_spelled_pages_read_back(pages):
    assert chosen_pages(spell_pages(pages), 40) == pages


@given(st.text() | st.lists(st.sampled_from([*"0139-, ", "last", "first", "all", "to"])).map("".join))
def test_any_words_give_real_pages_or_an_error(choice):
    with suppress(ToolError):
        assert set() < set(chosen_pages(choice, 12)) <= set(range(1, 13))
