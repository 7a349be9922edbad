"""Phone numbers and email addresses, spelt one way so that they can be compared whole. No suffix ever matches."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from types import ModuleType
from typing import Annotated

from pydantic import AfterValidator

from melian.sdk.errors import GiveUp, needing_extra

_LONGEST = 254
_LONGEST_SHORT_CODE = 6
_SCHEME = re.compile(r"(?:mailto|tel|sms|imessage|e|p):(?://)?", re.I)
_ADDRESS = re.compile(r"\w[\w.!#$%&'*+/=?^`{|}~-]*@[\w-]+(?:\.[\w-]+)+")
_PUNCTUATION = re.compile(r"[\s().\-/\u2010-\u2015\u2212]")


def tidy_handle(spelling: str) -> str | None:
    """An address as it is written, or a number as its digits and any "+". None if it is neither."""
    if len(spelling) > _LONGEST:
        return None
    # A number copied from Apple's Contacts comes wrapped in invisible direction marks.
    visible = "".join(character for character in spelling if unicodedata.category(character) != "Cf").strip()
    text = visible[scheme.end() :] if (scheme := _SCHEME.match(visible)) else visible
    if _ADDRESS.fullmatch(address := text.removeprefix("<").removesuffix(">")):
        return address
    number = _PUNCTUATION.sub("", unicodedata.normalize("NFKC", text))
    if not re.fullmatch(r"\+?\d{3,20}", number):
        return None
    return re.sub(r"\d", lambda digit: str(int(digit[0])), number)


def is_address(handle: str) -> bool:
    return "@" in handle


def is_national(handle: str) -> bool:
    """Whether a tidied handle is a number that means different people in different countries."""
    return handle.isdigit() and len(handle) > _LONGEST_SHORT_CODE


@lru_cache(maxsize=256)
def canonical(spelling: str, region: str | None = None) -> str | None:
    """A lower-case address, or a number in E.164. A national spelling is read in `region`, and without one is kept."""
    if (handle := tidy_handle(spelling)) is None:
        return None
    if is_address(handle):
        return handle.encode().lower().decode()  # ASCII only: str.lower would turn a Kelvin sign into a k
    if not handle.startswith("+") and not (region and is_national(handle)):
        return handle
    library = _phonenumbers()
    readings = [handle, re.sub(r"^00", "+", handle)]
    if region and handle.startswith(str(library.country_code_for_region(region))):
        readings.append(f"+{handle}")
    for reading in readings:
        try:
            number = library.parse(reading, region)
        except library.NumberParseException:
            continue
        if library.is_possible_number(number):
            return str(library.format_number(number, library.PhoneNumberFormat.E164))
    return handle


def is_possible(handle: str) -> bool:
    """False for a number whose country has none of that length, or whose code is no country's."""
    if not handle.startswith("+") or is_address(handle):
        return True
    return bool(_phonenumbers().is_possible_number_string(handle, None))


def region_of(own: Iterable[str]) -> str | None:
    """The country of the first of these that is a number with its country code."""
    for handle in map(tidy_handle, own):
        if handle and handle.startswith("+"):
            library = _phonenumbers()
            try:
                number = library.parse(handle)
            except library.NumberParseException:
                continue
            region = library.region_code_for_number(number) or library.region_code_for_country_code(number.country_code)
            if region in library.SUPPORTED_REGIONS:
                return str(region)
    return None


def _known_region(code: str) -> str:
    region = code.strip().upper().replace("UK", "GB")
    try:
        known = region in _phonenumbers().SUPPORTED_REGIONS
    except GiveUp as error:
        raise ValueError(str(error).rstrip(".")) from error
    if not known:
        raise ValueError('it should be a country\'s two letters, such as "GB" or "US"')
    return region


Region = Annotated[str, AfterValidator(_known_region)]
"""A setting that names the country in which national numbers are read."""


def _phonenumbers() -> ModuleType:
    with needing_extra("contacts"):
        import phonenumbers
    return phonenumbers
