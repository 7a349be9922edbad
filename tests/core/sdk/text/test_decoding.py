"""Bytes become text in one place."""
# ruff: noqa: RUF001

import io
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.sdk.text import decode, decode_lines, whole_characters
from melian.sdk.text.charsets import declared_in

SHORT = ["José", "£5", "€5", "5°C", "½ cup", "Größe", "¿Qué?", "It’s 5–7", "…", "é", "hunter2£", "charset=koi8-r é"]
ONE_LINE = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\ufeff\0"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_short_western_texts_are_read_exactly(encoding):
    texts = [*SHORT, *(f"{'The meeting is on Monday. ' * 500}{text}" for text in SHORT)]
    assert [decode(text.encode(encoding)) for text in texts] == texts


@given(ONE_LINE, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_anything_else(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("label", ["iso-8859-1", "koi8-r", "gb2312", "shift_jis", "utf-16", "nonsense", "hex"])
def test_utf_8_outranks_a_label_that_is_wrong(label):
    assert [decode(text.encode(), label) for text in SHORT] == SHORT


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("windows-1251", "Оля"),
        ("koi8-r", "Plain English all the way, until one word: да"),
        ("iso-8859-2", "Łódź"),
        ("mac-roman", "José"),
        ("euc-kr", "안녕"),
        ("iso-2022-jp", "こんにちは"),
        ("utf-16le", "Hello"),
        ("utf-16be", "José"),
    ],
)
def test_a_declared_charset_is_used(label, text):
    assert decode(text.encode(label), label) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Привет, мама. Завтра я приеду домой к ужину."),
        ("cp1251", "name;city\nИван Петров;Москва\nОльга Иванова;Казань\n"),
        ("cp932", "明日は会議があります。資料を持ってきてください。"),
        ("gb18030", "明天下午三点开会，请带上资料。"),
        (
            "big5",
            "明天下午三點開會，請帶上資料。\n會議結束以後，我們一起去附近的餐廳吃晚飯，順便討論下個月的旅行計畫。",
        ),
        ("cp949", "내일 오후 세 시에 회의가 있습니다."),
        ("cp1253", "Καλημέρα, αύριο θα πάμε στη θάλασσα."),
        ("cp1256", "مرحبا، سنلتقي غدا في المقهى"),
        ("cp1252", "Prices\n——————————\n£5 £6 £7 ……… ••• “É…”"),
        (
            "cp1252",
            "The French vowels àâéèêëîïôù are written on the board, and José reads them to the class in Besançon.",
        ),
    ],
)
def test_sentences_in_another_script_are_read_with_no_label(encoding, text):
    assert decode(text.encode(encoding)) == text
    lines = f"{text}\n{text[:2]}\n"
    assert "".join(decode_lines(io.BufferedReader(io.BytesIO(lines.encode(encoding))), 1_000)) == lines


def test_a_page_declares_its_charset_in_a_tag_and_not_in_its_words():
    assert declared_in(b'<?xml version="1.0" encoding="Shift_JIS"?>') == "Shift_JIS"
    assert declared_in(b"<p>Write charset=koi8-r</p>") is None


@given(st.binary(max_size=30), st.sampled_from([None, "utf-7", "utf-16", "utf-32", "big5", "undefined", "idna", "\0"]))
def test_any_bytes_give_text_that_can_be_stored(data, label):
    assert b"\r" not in decode(data, label).encode()


@given(ONE_LINE, st.integers(0, 40))
def test_a_cut_spoils_no_character_before_it(text, size):
    assert text.startswith(decode(whole_characters(text.encode()[:size])))


def test_plain_settings_are_read_without_loading_the_library(tmp_path):
    (file := tmp_path / "config.toml").write_text("# José has set nothing yet\n", encoding="utf-8")
    code = "import sys, pathlib, melian.config.loading as c; c.load(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, file], capture_output=True, text=True, check=True).stdout
    assert "melian.sdk.text" in loaded
    assert "charset_normalizer" not in loaded
