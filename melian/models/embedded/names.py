"""What may follow "local/" in a model's name, and where that model is kept."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from melian.config.home import model_cache
from melian.models.embedded import ladder
from melian.sdk.errors import MelianError
from melian.sdk.files.folders import expanded

AUTO = "auto"

_PART = r"\w[\w.+-]{0,199}"
_HUB_NAME = re.compile(
    rf"(?P<repository>{_PART}/{_PART})(?:/(?P<file>(?:{_PART}/){{0,4}}{_PART}\.gguf)|:(?P<quantisation>\w{{2,12}}))?",
    re.ASCII,
)
_HUB_PAGE = re.compile(r"^(?:https?://)?(?:huggingface\.co|hf\.co)/|/(?:blob|resolve|tree)/main(?=/|$)|\?[\w=&]*$")


@dataclass(frozen=True)
class HubModel:
    repository: str
    file: str | None = None
    quantisation: str = ""

    def __str__(self) -> str:
        return f"{self.repository}/{self.file}" if self.file else f"{self.repository}:{self.quantisation}".rstrip(":")

    @property
    def path(self) -> Path:
        whole = model_cache() / "gguf" / self.repository
        kind = f".{self.quantisation}" if self.quantisation else ""
        return whole / self.file if self.file else whole.with_name(f"{whole.name}{kind}.gguf")


def parse(name: str) -> HubModel | Path:
    """A name is a path if it looks like one, names a file that exists, or cannot be a name on the hub."""
    name = name.strip()
    if "\0" in name:
        raise _not_a_name(name)
    path = expanded(name).absolute()
    if name.startswith(("/", "~", ".")) or os.path.isfile(path):  # noqa: PTH113 - and for a name that is too long
        return path
    match = _HUB_NAME.fullmatch(_HUB_PAGE.sub("", name).rstrip("/"))
    if match and not match["repository"].lower().endswith(".gguf"):
        return HubModel(match["repository"], match["file"], (match["quantisation"] or "").upper())
    if name.lower().endswith(".gguf"):
        return path
    raise _not_a_name(name)


def _not_a_name(name: str) -> MelianError:
    return MelianError(
        f'"local/{name[:200]}" does not name a model. Write local/auto, local/OWNER/REPOSITORY, '
        "local/OWNER/REPOSITORY/FILE.gguf, or local/ and then the path of a GGUF file."
    )


def find(name: str) -> Path | None:
    """The model's GGUF file, if it is ready on disk. When it is not, `fetch` gets it or says why it cannot."""
    try:
        model = parse(at.name if is_auto(name) and (at := ladder.position()) else name)
    except (MelianError, OSError, ValueError):
        return None
    path = model if isinstance(model, Path) else model.path
    return path if is_gguf(path) else None


def is_auto(name: str) -> bool:
    return name.strip().lower() == AUTO


def is_gguf(path: Path) -> bool:
    try:
        if not path.is_file():  # opening a named pipe would wait for ever
            return False
        with path.open("rb") as file:
            return file.read(4) == b"GGUF"
    except OSError:
        return False
