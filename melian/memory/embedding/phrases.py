"""Vectors of fixed phrases, such as plugins' examples. They are kept beside the model, so that starting is quick."""

import hashlib
import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from melian.config.home import model_cache

_KEY_BYTES = 16
_MOST_KEPT = 4_000


def key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=_KEY_BYTES).digest()


def load(model: str, wanted: Iterable[bytes] | None = None) -> dict[bytes, bytes]:
    """The file is the size of a record, then records of a key and a vector. A damaged one counts as empty."""
    with suppress(OSError), _path(model).open("rb") as file:
        size, chosen = int.from_bytes(file.read(4)), None if wanted is None else set(wanted)
        if size > _KEY_BYTES and (os.fstat(file.fileno()).st_size - 4) % size == 0:
            records = iter(lambda: file.read(size), b"")
            return {r[:_KEY_BYTES]: r[_KEY_BYTES:] for r in records if chosen is None or r[:_KEY_BYTES] in chosen}
    return {}


def keep(model: str, new: Mapping[bytes, bytes]) -> None:
    """Every home shares the file, so it is replaced whole. Failing to write it only costs time."""
    size, path = _KEY_BYTES + len(next(iter(new.values()))), _path(model)
    records = [name + vector for name, vector in (load(model) | dict(new)).items() if len(name + vector) == size]
    draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    with suppress(OSError):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(size.to_bytes(4) + b"".join(records[-_MOST_KEPT:]))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _path(model: str) -> Path:
    return model_cache() / "phrases" / key(model).hex()
