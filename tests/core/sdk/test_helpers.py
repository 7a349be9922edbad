import pytest

from melian.sdk import LoginNeeded
from melian.sdk.secrets import read_secret
from melian.sdk.text import overlap, plain_words, spaced_words


def test_a_secret_under_no_users_home_is_missing_and_not_a_crash():
    with pytest.raises(LoginNeeded, match="Check that the file is there"):
        read_secret("file:~no-such-user/key.txt")


def test_styled_capitals_match_plain_letters():
    assert plain_words("\N{MATHEMATICAL BOLD CAPITAL M}um CAFÉ Straße") == ["mum", "cafe", "strasse"]


def test_spaced_words_are_found_whole_and_in_order():
    said = spaced_words("Open the Café-Bar manual!")
    assert [spaced_words(name) in said for name in ("cafe bar", "bar cafe", "caf")] == [True, False, False]


def test_overlap_is_the_share_of_words_that_both_have():
    assert [overlap({"a", "b"}, other) for other in ({"a", "b"}, {"a"}, set())] == [1, 0.5, 0]
    assert overlap(set(), set()) == 1
