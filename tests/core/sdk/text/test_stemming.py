from concurrent.futures import ThreadPoolExecutor

import pytest

from melian.sdk.text.stemming import stem


@pytest.mark.parametrize("forms", ["save saves saved saving", "stop stopped stopping", "battery batteries"])
def test_the_forms_of_a_word_share_a_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


@pytest.mark.parametrize("word", ["", "4417", "猫", "\ud800", "x" * 10_000 + "ings"])
def test_what_is_no_english_word_stays_as_it_is(word):
    assert stem(word) == word


def test_threads_do_not_spoil_each_others_stems():
    words = [f"w{number}alk" for number in range(2_000)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(stem, (f"{word}ing" for word in words))) == words
