"""Colours by name, hex or warmth."""

import re
from contextlib import suppress
from dataclasses import dataclass

from melian.sdk import ToolError, needing_extra
from melian.sdk.services.lights import Rgb
from melian.sdk.text import shorten

_WARMER = -700
_WHITES = {"candle": 2200, "candlelight": 2200, "warm": 2700, "soft": 3000, "neutral": 4000, "natural": 4000}
_WHITES |= {"cool": 5500, "cold": 6500, "daylight": 6500}
_NOT_IN_CSS = {"amber": "#ffbf00", "lilac": "#c8a2c8", "peach": "#ffcba4", "mint": "#98ff98", "rose": "#ff007f"}


@dataclass(frozen=True)
class Shade:
    """With both `rgb` and `kelvin`, a light uses whichever it has. `shift` moves its white by that many kelvin."""

    rgb: Rgb | None = None
    kelvin: int | None = None
    shift: int = 0


def read(text: str) -> Shade:
    word = re.sub(r"[\s,_-]+", "", text[:60].casefold())
    if word in ("warmer", "cooler", "colder"):
        return Shade(shift=_WARMER if word == "warmer" else -_WARMER)
    if word == "white":
        return Shade((255, 255, 255), _WHITES["neutral"])
    if kelvin := _WHITES.get(word.removesuffix("white")):
        return Shade(kelvin=kelvin)
    if number := re.fullmatch(r"([0-9]{4,5})(?:k|kelvin)?", word):
        if not 1000 <= int(number[1]) <= 10000:
            raise ToolError("A white is between 1000K and 10000K.")
        return Shade(kelvin=int(number[1]))
    with needing_extra("lights"):
        import webcolors
    code = f"#{word}" if re.fullmatch("[0-9a-f]{6}", word) else _NOT_IN_CSS.get(word, word)
    with suppress(ValueError):
        red, green, blue = webcolors.hex_to_rgb(code) if code.startswith("#") else webcolors.name_to_rgb(code)
        if not red + green + blue:
            raise ToolError("A light cannot shine black. Turn it off instead.")
        return Shade((red, green, blue))
    raise ToolError(f"“{shorten(text, 60)}” is not a colour I know. Try red, #ff8800, warm white or 2700K.")
