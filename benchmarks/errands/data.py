"""Gets the two public sets from their makers' repositories, for an owner who has no copy."""

import csv
import io
import re
from pathlib import Path

import httpx

from melian.config.home import model_cache
from melian.sdk.errors import MelianError

_GITHUB = "https://raw.githubusercontent.com"
_XSID = f"{_GITHUB}/mainlp/xsid/761d926/data/xSID-0.7"
_HWU64 = (
    f"{_GITHUB}/xliuhw/NLU-Evaluation-Data/f6071b4/CrossValidation/autoGeneFromRealAnno"
    "/autoGene_2018_03_22-13_01_25_169/CrossValidation/KFold_1/trainset"
)
_LANGUAGES = ("en", "de", "it", "nl", "da", "tr", "zh")
_INTENTS = """alarm_query alarm_remove alarm_set calendar_set cooking_recipe general_joke general_quirky
    iot_hue_lightdim iot_hue_lightoff iot_hue_lighton iot_hue_lightup lists_createoradd lists_query lists_remove
    play_audiobook play_game play_music play_podcasts play_radio qa_currency qa_definition qa_factoid qa_maths
    qa_stock takeaway_order takeaway_query transport_query transport_taxi transport_ticket transport_traffic"""


def files(given: list[Path]) -> tuple[Path, Path]:
    """xSID's and HWU64's."""
    if given:
        if len(given) != 2 or not all(path.is_file() for path in given):
            raise MelianError("Give two files that exist, xSID's and then HWU64's, or none.")
        return given[0], given[1]
    xsid, hwu64 = (model_cache() / "errands" / name for name in ("xsid.csv", "hwu64.csv"))
    if not xsid.exists():
        rows = [(each, *row) for each in _LANGUAGES for row in _sentences(_get(f"{_XSID}/{each}.valid.conll"))]
        _write(xsid, [("language", "intent", "text"), *rows])
    if not hwu64.exists():
        tables = {name: io.StringIO(_get(f"{_HWU64}/{name}.csv")) for name in _INTENTS.split()}
        rows = [
            (name, row["answer_from_anno"])
            for name, table in tables.items()
            for row in csv.DictReader(table, delimiter=";")
        ]
        _write(hwu64, [("intent", "text"), *rows])
    return xsid, hwu64


def _sentences(conll: str) -> list[tuple[str, str]]:
    blocks = (dict(re.findall(r"^# (intent|text) = (.*)$", block, re.M)) for block in conll.split("\n\n"))
    return [(block["intent"].strip(), block["text"].strip()) for block in blocks if len(block) == 2]


def _get(url: str) -> str:
    try:
        return httpx.get(url, follow_redirects=True, timeout=60).raise_for_status().text
    except httpx.HTTPError as error:
        raise MelianError(f"Cannot download {url} ({error}). Check the connection, or give the two files.") from None


def _write(path: Path, rows: list[tuple[str, ...]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
