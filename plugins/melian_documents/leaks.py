"""What in a document could carry data away once it is opened: addresses, and formulas that reach outside it."""

import re
from collections.abc import Iterator, Sequence

from melian_documents.blocks import Block, Chart, Picture, Runs, Table, Text, words

_LOCAL = re.compile(
    r"ABS|AND|AVERAGE(IFS?)?|CEILING|CHOOSE|COLUMNS?|CONCAT(ENATE)?|CORREL|COUNT(A|BLANK|IFS?)?|DATE(DIF)?|DAYS?|EDATE"
    r"|EOMONTH|EXP|FIND|FLOOR|FV|[HVX]?LOOKUP|HOUR|IF(ERROR|NA|S)?|INDEX|INT|[IP]?PMT|X?IRR|IS(BLANK|ERROR|NUMBER|TEXT)"
    r"|LARGE|LEFT|LEN|LN|LOG(10)?|LOWER|MATCH|(MAX|MIN)(IFS)?|MEDIAN|MID|MINUTE|MOD|MONTH|NETWORKDAYS|NOT|NOW|NPER|X?NPV"
    r"|OR|PERCENTILE|PI|POWER|PRODUCT|PV|RANK|RATE|RIGHT|ROUND(DOWN|UP)?|ROWS?|SMALL|SQRT|(STDEV|VAR)(\.[PS])?"
    r"|SUBSTITUTE|SUBTOTAL|SUM(IFS?|PRODUCT)?|TEXT(JOIN)?|TIME|TODAY|TRIM|UPPER|VALUE|WEEK(DAY|NUM)|WORKDAY|YEAR",
    re.IGNORECASE,
)
_HARMLESS = re.compile(r"\"[^\"]*\"|'[\w &()-]*'!")  # a text, or one of the workbook's own sheets
# Viewers make links of these by themselves. A name of two parts, such as example.com, is taken for prose.
_ADDRESS = re.compile(
    r"(?:\b[a-z][a-z0-9+.-]{1,15}://|\bmailto:|\\\\(?=\w)|(?<![\w@.-])"
    r"(?:(?:[\w-]{1,63}\.){2,30}[a-z]{2,24}\b(?![\w.-]{0,64}@)|[\w-]{1,63}\.[a-z]{2,24}[/?#]|[\d.]{7,15}[/:]\S))\S*",
    re.IGNORECASE,
)


def formula_in(cell: Runs) -> str:
    """Only code marks make one."""
    return cell[0].text if len(cell) == 1 and cell[0].code and re.match(r"=\s*\S", cell[0].text) else ""


def formulas_in(blocks: Sequence[Block]) -> list[str]:
    cells = (cell for block in blocks if isinstance(block, Table) for row in block.rows for cell in row)
    return list(filter(None, map(formula_in, cells)))


def stays_inside(formula: str) -> bool:
    if re.search(r"_x[0-9a-fA-F]{4}_", formula):  # in the file, this stands for any character, such as a quotation mark
        return False
    bare = _HARMLESS.sub(" ", formula)
    called = (name for name, bracket in re.findall(r"([\w.]+)\s*(\(?)", bare) if bracket)
    return not re.search(r"[^\w\s.,:;!$%&()*+/<=>^-]|\)\s*\(", bare) and all(map(_LOCAL.fullmatch, called))


def find_leaks(blocks: Sequence[Block], *, formulas: bool) -> list[str]:
    reaching = [each for each in formulas_in(blocks) if formulas and not stays_inside(each)]
    return list(dict.fromkeys([*reaching, *(found for block in blocks for found in _addresses(block))]))


def _addresses(block: Block) -> Iterator[str]:
    passages: list[Runs] = []
    texts: list[str] = []
    if isinstance(block, Text):
        passages = [block.runs]
    elif isinstance(block, Table):
        passages = [cell for row in block.rows for cell in row]
    elif isinstance(block, Chart):
        texts = [block.title, block.axis, *block.labels, *(name for name, _ in block.series)]
    elif isinstance(block, Picture):
        texts = [block.caption]
    yield from (run.link for runs in passages for run in runs if run.link)
    yield from (found[0] for text in (*texts, *map(words, passages)) for found in _ADDRESS.finditer(text))
