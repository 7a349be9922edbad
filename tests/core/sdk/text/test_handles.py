import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.sdk import GiveUp
from melian.sdk.text.handles import canonical, region_of


@pytest.mark.parametrize(
    "spelling",
    [
        "+447700900123",
        "+44 (0)7700 900-123",
        "07700 900123",
        "0044 7700.900.123",
        "44 7700 900123",
        "tel:+44-7700-900123",
        "P:+447700900123",
        "\u202a+44\u00a07700\u2011900123\u202c",
        "\uff0b\uff14\uff147700900123",
    ],
)
def test_every_spelling_of_a_number_is_one(spelling):
    assert canonical(spelling, "GB") == "+447700900123"


def test_a_national_spelling_is_read_in_the_region_and_is_never_guessed_without_one():
    assert canonical("(202) 555-0143", region_of(["sam@example.com", "+15550100"])) == "+12025550143"
    assert canonical("(202) 555-0143", "GB") != "+12025550143"
    assert canonical("(202) 555-0143") == "2025550143"
    assert canonical("555-0100", "US") == canonical("1 555 0100", "US") == canonical("+15550100") == "+15550100"
    assert canonical("61234", "GB") == "61234"


def test_an_address_loses_its_case_but_not_to_a_lookalike():
    assert canonical(" mailto:Kim@Example.COM ") == canonical("<kim@example.com>") == "kim@example.com"
    assert canonical("\u212aim@example.com") != "kim@example.com"


@pytest.mark.parametrize(
    "text", ["Mum", "", "1-800-FLOWERS", "a@b.example\nBcc: c@d.example", "-e@b.example", "9" * 300]
)
def test_other_text_is_no_handle(text):
    assert canonical(text, "US") is None


@given(st.integers(1, 11), st.sampled_from(["GB", "US", "DE", None]))
def test_a_part_of_a_number_is_never_that_number(cut, region):
    assert canonical("+447700900123"[3 + cut :], region) != "+447700900123"


@given(st.text() | st.text("+0123456789 ()-", max_size=25), st.sampled_from(["GB", "US", "IT", "BR", None]))
def test_any_text_gives_nothing_or_a_handle_that_is_safe_as_an_argument(text, region):
    handle = canonical(text, region)
    assert handle is None or (handle.split() == [handle] and ";" not in handle and not handle.startswith("-"))


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "phonenumbers", None)
    with pytest.raises(GiveUp, match=r"\.\[contacts\]"):
        region_of(["+447700900123"])
