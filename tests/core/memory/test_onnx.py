import pytest

from melian.memory.embedding.onnx import OnnxEncoder


def test_case_accents_and_broken_characters_do_not_change_a_vector():
    encode = OnnxEncoder().encode
    assert encode("Zoë's CAFÉ\0 \ud800") @ encode("zoe's cafe") == pytest.approx(1)


def test_only_the_start_of_a_long_text_is_read():
    encode = OnnxEncoder().encode
    assert encode("a " * 600 + "zebra") @ encode("a " * 254) == pytest.approx(1)
