import pytest

from melian.sdk import LoginNeeded
from melian.sdk.secrets import read_secret
from melian.sdk.text import plain_words


def test_a_secret_under_no_users_home_is_missing_and_not_a_crash():
    with pytest.raises(LoginNeeded, match="Check that the file is there"):
        read_secret("file:~no-such-user/key.txt")


def test_styled_capitals_match_plain_letters():
    assert plain_words("\N{MATHEMATICAL BOLD CAPITAL M}um CAFÉ Straße") == ["mum", "cafe", "strasse"]
