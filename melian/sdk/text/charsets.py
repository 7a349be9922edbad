"""Which charset some bytes are in, for `melian.sdk.text.decode`: the one call to charset-normalizer."""

import codecs
import math
import re
from itertools import islice

_WESTERN = "cp1252"
_UNKNOWN_TO_PYTHON = {"windows-874": "cp874", "windows-31j": "cp932", "iso-8859-8-i": "iso8859-8"}
# Senders name the old charset and use its superset.
_MEANT = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "tis_620": "cp874",
    "iso8859_9": "cp1254",
    **dict.fromkeys(("ascii", "iso8859_1", "utf_8", "utf_8_sig"), _WESTERN),  # for what turns out not to be UTF-8
    **dict.fromkeys(("punycode", "idna", "unicode_escape", "raw_unicode_escape"), _WESTERN),  # no charsets at all
}
# A tag that reads as ASCII is not in UTF-16, whatever it says.
_DECLARATION = re.compile(rb"""<(?:meta|\?xml)\s[^>]{0,200}?(?:charset|encoding)=["']?(?!utf)([\w-]{1,40})""", re.I)
_HEAD_BYTES = 4_096
_OTHER_SCRIPTS = ("cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp932", "euc_jp", "gb18030", "cp950", "cp949")
_NO_WESTERN_WORD = re.compile(rb"(?:([\x80-\xff])(?!\1)){4}")


def encoding_of(data: bytes, charset: str | None = None) -> str:
    """Unicode, which hardly anything is by accident; or else the best of the old charsets that it could be in."""
    if not (data and charset) and data.decode(errors="ignore").encode() == data:
        return "utf_8"  # so that a start does not load the library
    from charset_normalizer import from_bytes

    # Left to choose among all that it knows, and to drop what looks odd, the library misreads "José" and "£5".
    is_foreign = not charset and next(islice(_NO_WESTERN_WORD.finditer(data), 2, None), None)  # three of them
    old = [_codec_for(charset), *(_OTHER_SCRIPTS if is_foreign else ())]
    # A charset such as ISO-2022-JP is written in ASCII's bytes, which would pass for UTF-8.
    unicode = [] if data.isascii() else ["utf_8", "utf_32", "utf_16"]
    fitting = from_bytes(data, cp_isolation=[*unicode, *old], threshold=math.inf, preemptive_behaviour=False)
    ranked = [match.encoding for match in fitting]
    return next((name for name in (*unicode, *ranked) if name in ranked), old[0])


def _codec_for(charset: str | None) -> str:
    """Python's name for it, or Windows-1252's where there is none."""
    label = (charset or "").partition("*")[0].lower().removeprefix("x-")
    try:
        name = codecs.lookup(_UNKNOWN_TO_PYTHON.get(label, label)).name.replace("-", "_")
        "a".encode(name)  # refuses codecs such as zlib
    except (LookupError, ValueError):
        return _WESTERN
    return _MEANT.get(name, name)


def declared_in(markup: bytes) -> str | None:
    """The charset that an HTML or XML document names."""
    found = _DECLARATION.search(markup[:_HEAD_BYTES])
    return found[1].decode() if found else None
