from hypothesis import example, given
from hypothesis import strategies as st

from melian_imessage.typedstream import text_of
from tests.plugins.imessage.messages_app import attributed_body


@given(st.text(), st.sampled_from([1, 1, 40, 3_000]), st.booleans())
@example("a", 127, False)
@example("a", 128, False)
@example("a", 0x2B, True)
@example("é", 40_000, True)
@example("NSString\x01+\x05\x86\x84 NSDictionary", 1, False)
def test_any_text_comes_back_whole(text, repeats, mutable):
    assert text_of(attributed_body(text * repeats, mutable)) == text * repeats


@given(st.text(min_size=1), st.data())
def test_a_body_cut_short_gives_all_of_the_text_or_none_of_it(text, data):
    blob = attributed_body(text * 20)
    assert text_of(blob[: data.draw(st.integers(0, len(blob)))]) in (None, text * 20)


@given(st.binary(), st.integers(0, 90))
def test_damage_never_raises_and_invents_nothing(noise, kept):
    blob = attributed_body("hello")[:kept] + noise
    assert (text_of(blob) or "").encode() in blob


def test_another_kind_of_archive_is_not_read():
    assert text_of(b"bplist00NSString\x01\x94\x84\x01+\x02hi") is None
