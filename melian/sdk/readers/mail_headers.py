"""Headers that hold more than ASCII."""

import re
from email.errors import HeaderParseError
from email.header import decode_header

from melian.sdk.text import decode

_ENCODED_WORD = r"=\?[\w*.:-]+\?[bq]\?[ ->@-~]*\?="
_ENCODED_RUN = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*", re.IGNORECASE | re.ASCII)


def decode_words(header: str) -> str:
    """A header on one line, with RFC 2047's encoded words read."""

    def read(run: re.Match[str]) -> str:
        try:
            return "".join(decode(data, label) for data, label in decode_header(run[0]) if isinstance(data, bytes))
        except HeaderParseError:
            return run[0]

    return " ".join(_ENCODED_RUN.sub(read, header).split())
