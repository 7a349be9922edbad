"""A short-lived process that parses one file. It prints a line of JSON about the whole, and then one for each part."""

from collections.abc import Iterator
from pathlib import Path

from melian.sdk.processes import Json, work_on_job
from melian.sdk.readers.worker import explained, read
from melian_library.passages import Packer


def _steps(job: Json) -> Iterator[Json]:
    path = Path(job["path"])
    if path.suffix.lower() == ".pdf":
        from melian_library import pdf

        yield from pdf.read(path)
        return
    title, blocks = read(path.read_bytes(), path.suffix)
    passages = Packer().pack(blocks)
    yield {"title": title, "pages": 0, "parts": len(passages)}
    yield from ({"passages": [passage]} for passage in passages)


if __name__ == "__main__":
    work_on_job(_steps, explained)
