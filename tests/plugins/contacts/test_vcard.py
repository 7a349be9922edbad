import quopri

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian_contacts import vcard
from melian_contacts.people import Handle, one_line

IPHONE = """BEGIN:VCARD
VERSION:3.0
PRODID:-//Apple Inc.//iPhone OS 18.1//EN
N:Müller;Zoë;;;
FN:Zoë Müller
NICKNAME:Zo,Zuzu
item1.EMAIL;type=INTERNET;type=pref:Zoe@Example.com
item1.X-ABLabel:_$!<Other>!$_
TEL;type=IPHONE;type=CELL;type=VOICE;type=pref:\u202a+44 7700 900456\u202c
TEL;type=WORK;type=FAX:+44 20 7946 0001
PHOTO;ENCODING=b;TYPE=JPEG:/9j/4AAQSkZJRgABAQ
 TEL:AAAA
END:VCARD
"""
ANDROID = b"""BEGIN:VCARD
VERSION:2.1
N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=D0=98=D0=B2=D0=B0=D0=BD=D0=BE=D0=B2=D0=B0;=D0=9E=D0=
=BB=D1=8F;;;=

X-ANDROID-CUSTOM:vnd.android.cursor.item/nickname;Olya;1;;;;;;;;;;;;;
TEL;CELL;PREF:+7-900-555-0100
NOTE;ENCODING=QUOTED-PRINTABLE:her old number was=0A=
TEL:+79005550199
PHOTO;ENCODING=BASE64;JPEG:/9j/4AAQSkZJRgABAQ
 AAAA==

END:VCARD
"""
OUTLOOK = """BEGIN:VCARD
VERSION:2.1
N;LANGUAGE=pl;CHARSET=windows-1250:Wałęsa;Łucja
FN;CHARSET=windows-1250:Łucja Wałęsa
TEL;WORK;VOICE:+1 (202) 555-0143 x12
AGENT:
BEGIN:VCARD
FN:Her Assistant
TEL:+12025550199
END:VCARD
EMAIL;PREF;INTERNET:lucja@example.com
X-MS-OL-DESIGN;CHARSET=utf-8:<card xmlns="http://schemas.microsoft.com/office/outlook/12/electronicbusinesscards"/>
END:VCARD
""".encode("cp1250")
VERSION_4 = rb"""begin:vcard
version:4.0
fn:
org:Smith\, Jones & Co;Lettings
tel;value=uri;pref=2;type="voice,work":tel:+44-20-7946-0000;ext=5
tel;label="night: only";pref=1;type="text,cell":tel:+44-7700-900789
end:vcard
"""


def card(name, *lines):
    return "\r\n".join(["BEGIN:VCARD", "VERSION:3.0", f"FN:{name}", *lines, "END:VCARD", ""])


def test_each_exporters_cards_are_read_even_joined_into_one_file():
    reading = vcard.read(IPHONE.encode() + ANDROID.rstrip() + b"\xef\xbb\xbf" + OUTLOOK + VERSION_4)
    assert [(each.name, each.nicknames, each.handles) for each in reading.cards] == [
        ("Zoë Müller", ("Zo", "Zuzu"), (("zoe@example.com", "", True), ("+447700900456", "mobile", True))),
        ("Оля Иванова", ("Olya",), (("+79005550100", "mobile", True),)),
        ("Łucja Wałęsa", (), (("+12025550143", "work", False), ("lucja@example.com", "", True))),
        ("Smith, Jones & Co", (), (("+442079460000", "work", False), ("+447700900789", "mobile", True))),
    ]
    assert (reading.skipped, reading.guessed_encoding) == ([], False)


def test_a_label_on_a_line_of_its_own_tells_a_mobile_from_a_fax():
    lines = ["item1.TEL:+12025550141", "item1.X-ABLabel:_$!<Mobile>!$_", "item2.X-ABLabel:Work Fax"]
    text = card("Ann", *lines, "item2.TEL:+12025550142", "TEL;X-Mobile:+12025550143", "TEL:+12025550144")
    (ann,) = vcard.read(text.encode()).cards
    assert ann.handles == (Handle("+12025550141", "mobile"), Handle("+12025550143", "mobile"), Handle("+12025550144"))


def test_parameters_and_escapes_outside_the_standard_are_read():
    android = "TEL;X-CUSTOM(CHARSET=UTF-8,ENCODING=QUOTED-PRINTABLE,=D0=94=D0=BE=D0=BC):+12025550141"
    (ann,) = vcard.read(card("Work\\: Ann\\", android, "TEL;X-Ann's car;CELL;:+12025550142").encode()).cards
    assert (ann.name, ann.handles) == ("Work: Ann\\", (Handle("+12025550141"), Handle("+12025550142", "mobile")))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", "\r\r\n", "\n\n"])
def test_the_encoding_and_the_line_endings_make_no_difference(encoding, ending):
    assert vcard.read(IPHONE.replace("\n", ending).encode(encoding)) == vcard.read(IPHONE.encode())


def test_a_broken_card_is_named_and_those_around_it_are_read():
    text = card("One", "TEL:+447700900001") + "BEGIN:VCARD\r\nFN:Cut Short\r\nTEL:+4477009\r\n"
    text += card("Garbled", "TEL:call me") + card("Only A Name") + card("Two", "TEL:+447700900002")
    reading = vcard.read((text + "FN:Headless\r\nTEL:+447700900003\r\nEND:VCARD").encode())
    assert [each.name for each in reading.cards] == ["One", "Two"]
    assert reading.skipped == [
        "Cut Short (line 6): it has no END:VCARD",
        "Garbled (line 9): none of its numbers or addresses can be read",
        "Headless (line 23): it has no BEGIN:VCARD",
    ]
    assert reading.unreachable == 1


NAMES = st.text(min_size=1, max_size=60).map(one_line).filter(bool)


def escaped(name):
    return name.replace("\\", "\\\\").replace(",", "\\,").replace(";", "\\;")


@given(NAMES, st.integers(1, 75))
def test_a_name_survives_folding_at_any_byte(name, width):
    line = f"FN:{escaped(name)}".encode()
    folded = b"\r\n ".join(line[start : start + width] for start in range(0, len(line), width))
    (read,) = vcard.read(b"BEGIN:VCARD\r\n" + folded + b"\r\nEMAIL:a@example.com\r\nEND:VCARD").cards
    assert (read.name, read.handles) == (name, (Handle("a@example.com"),))


@given(NAMES)
def test_a_name_survives_quoted_printable(name):
    line = b"N;CHARSET=UTF-8;QUOTED-PRINTABLE:" + quopri.encodestring(f";{escaped(name)};;".encode())
    (read,) = vcard.read(b"BEGIN:VCARD\n" + line + b"\nEMAIL:a@example.com\nEND:VCARD").cards
    assert read.name == name


@given(st.lists(st.binary(max_size=20) | st.sampled_from((ANDROID + OUTLOOK + VERSION_4).splitlines(keepends=True))))
def test_no_wreckage_raises_or_spoils_the_next_card(wreckage):
    data = b"#" + b"".join(wreckage) + b"\n\nNOTE:x\n" + card("Last", "EMAIL:last@example.com").encode()
    assert vcard.read(data).cards[-1].name == "Last"
