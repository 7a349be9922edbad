"""A short-lived process that parses one file. It prints a line of JSON about the whole, and then one for each part."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from melian.sdk import MelianError
from melian.sdk.processes import limit_worker
from melian.sdk.readers import DAMAGED
from melian.sdk.readers.worker import read
from melian_library.formats import FORMATS, PARSING_SECONDS
from melian_library.passages import Packer


def _steps(path: Path) -> Iterator[dict[str, Any]]:
    if FORMATS[path.suffix.lower()] == "PDF":
        from melian_library import pdf

        yield from pdf.read(path)
        return
    title, blocks = read(path.read_bytes(), path.suffix)
    passages = Packer().pack(blocks)
    yield {"title": title, "pages": 0, "parts": len(passages)}
    yield from ({"passages": [passage]} for passage in passages)


def main() -> None:
    limit_worker(PARSING_SECONDS)
    try:
        for step in _steps(Path(sys.argv[1])):
            print(json.dumps(step))
    except Exception as error:
        print(json.dumps({"error": str(error) if isinstance(error, MelianError) else DAMAGED}))


if __name__ == "__main__":
    main()
