"""CSV as spreadsheets save it, with commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from melian.sdk.errors import ToolError

_DELIMITERS = "\t;,|"  # a tie goes to the first: commas are in numbers too
_SAMPLE = 100_000  # characters


def rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of the line where it starts."""
    named = re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE)  # Excel's own first line
    delimiter = named[1] if named else max(_DELIMITERS, key=lambda each: _fit(text[:_SAMPLE], each))
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if not (named and line == 1):
                yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise ToolError(f"Line {line} has a cell that is too long, or a quotation mark that is not closed.") from error


def _fit(sample: str, delimiter: str) -> int:
    """How many rows it splits alike. csv.Sniffer is misled by a title above the table, and by decimal commas."""
    widths = Counter[int]()
    with suppress(csv.Error):
        widths.update(map(len, csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)))
    return max((times for width, times in widths.items() if width > 1), default=0)
