# ruff: noqa: RUF001
import random
import unicodedata

import pytest

from melian.sdk import MelianError
from melian.sdk.text.phrase import Phrase

SAME = [
    ("O'Brien", "Dr O’Brien’s notes"),
    ("O’Brien", "O´BRIEN"),
    ("O'Brien", "obrien@example.org"),
    ("OBrien", "Mrs Oʼbrien"),
    ("José", "ask Jose\u0301."),
    ("Jose\u0301", "JOSÉ"),
    ("José", '{"name": "Jos\\u00e9"}'),
    ("José", "<b>Jos&eacute;</b> or /Jos%C3%A9"),
    ("王小明", "我的朋友王小明住在北京"),
    ("王小明", "王 小明"),
    ("ヤマダ", "ﾔﾏﾀﾞさんです"),
    ("김철수", unicodedata.normalize("NFD", "김철수는 의사다")),
    ("สมชาย", "ฉันชื่อสมชายครับ"),
    ("Tom", "我叫Tom。"),
    ("أحمد", "قال وأَحْمَد"),
    ("דוד", "אמרתי לדוד"),
    ("राम", "राम आया"),
    ("Οδυσσέας", "ΟΔΥΣΣΈΑΣ"),
    ("Straße", "STRASSE"),
    ("ışık", "IŞIK"),
    ("istanbul", "İstanbul"),
    ("Fiona", "ﬁona"),
    ("Zanzibar", "Zan\xadzi\u200bbar"),
    ("Zanzibar", "Ｚａｎｚｉｂａｒ"),
    ("Zanzibar", "Zan-\nzibar"),
    ("Acme", "Acme™"),
    ("Mary Ann", "Mary\xa0Ann"),
    ("Mary Ann", "**Mary**\r\n> Ann"),
    ("Mary-Ann", "mary_ann.txt"),
    ("Dr. Smith", "Dr Smith"),
    ("4111-2222", "4111 2222"),
    ("4111 2222", "41112222"),
    ("41112222", "4111–2222 3333"),
    ("4111-2222", "٤١١١ ٢٢٢٢"),
    ("5550104477", "call (555) 010.4477"),
    ("SW1A1AA", "sw1a 1aa"),
    ("4417", "44 17"),
    ("C++", "learning c++."),
    ("“blue door”", "the blue door"),
]
DIFFERENT = [
    ("Ann", "Anna and Joanne"),
    ("ano", "año"),
    ("Jose", "Jose\u0301"),
    ("Alan", "a LAN"),
    ("we'll", "well"),
    ("shell", "she'll"),
    ("John Smith", "I saw John. Smith left."),
    ("4417", "44170 or 14417 or 44.17"),
    ("1.5", "15 or 1 5"),
    ("1-2", "12"),
    ("C++", "C# or C"),
    ("राम", "रामायण"),
    ("王小明", "王小红"),
    ("a.*z", "abz"),
]


@pytest.mark.parametrize(("typed", "stored"), SAME)
def test_it_is_found_however_it_was_typed(typed, stored):
    assert Phrase(typed).is_in(stored)


@pytest.mark.parametrize(("typed", "stored"), DIFFERENT)
def test_other_words_are_not_it(typed, stored):
    assert not Phrase(typed).is_in(stored)


@pytest.mark.parametrize("typed", ["", " a ", "--", "\u200b\u200b", "x" * 1_001])
def test_too_little_or_too_much_is_refused(typed):
    with pytest.raises(MelianError, match="two characters"):
        Phrase(typed)


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("Buy figs. Ring Dr. Ito. Rest.", "Buy figs. Rest."),
        ("# Plan\n\nEat. See Dr\nIto today\n- walk", "# Plan\n\nEat. \n- walk"),
        ("今天下雨。我见了Dr Ito。明天晴。", "今天下雨。明天晴。"),
        ("Dr Ito", ""),
    ],
)
def test_only_the_sentences_that_hold_it_are_cut(text, rest):
    assert Phrase("Dr. Ito").cut_from(text) == rest


def test_a_title_that_is_left_does_not_join_the_next_name():
    assert Phrase("Ito").cut_from("My GP is Dr. Ito. Rui is my son.") == "My GP is Dr. […] Rui is my son."


@pytest.mark.parametrize(
    ("typed", "stored", "near"),
    [
        ("912 345 678", "Ring +351912345678.", ["+351912345678"]),
        ("4111-2222", "card 4111222233334444", ["4111222233334444"]),
        ("Иван Петров", "Скажи Ивану Петрову", ["Ивану Петрову"]),
        ("Maria Silva", '"Maria","Silva",1 and | Maria | Silva |', ['Maria","Silva', "Maria | Silva"]),
        ("Jose", "José, Jose and Josephine", ["José"]),
        ("Ann", "Joanne", []),
    ],
)
def test_a_near_spelling_is_named_in_a_form_that_can_be_erased(typed, stored, near):
    assert list(Phrase(typed).other_spellings(stored)) == near
    assert all(Phrase(each).is_in(stored) for each in near)


def test_any_phrase_is_found_in_every_form_and_is_gone_once_cut():
    chance = random.Random(11)
    letters = "abcdeéñßİıøΣжя王小ヤダ김수ก0129'’-.,/ +#%&\\*(\n"
    for _ in range(2_000):
        typed = "".join(chance.choices(letters, k=chance.randint(0, 9)))
        phrase = Phrase(typed := f"{chance.choice('aé王9')}{typed}{chance.choice('zñ수1')}")
        for form in ("NFC", "NFD", "NFKC", "NFKD"):
            text = unicodedata.normalize(form, f"First. Then {typed} came. Last.")
            assert phrase.is_in(text), (typed, form)
            rest = phrase.cut_from(text)
            assert rest.startswith("First.") and rest.endswith("Last.") and not phrase.is_in(rest), typed
