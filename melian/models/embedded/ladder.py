"""The models behind `local/auto`, each in three tiers, and the record of which one this machine is on."""

import json
import math
from dataclasses import asdict, dataclass, field

from melian.config.home import model_cache

_WORKING_BYTES = 800_000_000  # for the context, beside the weights
_SHARE_OF_MEMORY = 0.5
_BYTES_A_CORE = 1.2e9  # of weights, at which an errand takes under ten seconds


@dataclass(frozen=True)
class Rung:
    """`name` is what may follow "local/"."""

    tier: str
    name: str
    size: float
    download: float


def _ready_made(tier: str, stem: str, quantisation: str, size: float) -> Rung:
    return Rung(tier, f"unsloth/{stem}-GGUF/{stem}-{quantisation}.gguf", size, size)


_TINY_QWEN = _ready_made("tiny", "Qwen3-0.6B", "Q8_0", 0.64e9)
_TINY_SMOL = Rung("tiny", "HuggingFaceTB/SmolLM2-360M-Instruct", 0.39e9, 0.72e9)
# Those measured on errands (docs/benchmarks.md) come first. SmolLM2 does as well in English, but knows only that.
LADDERS = [
    [
        _TINY_SMOL,
        Rung("Q4", "HuggingFaceTB/SmolLM3-3B:Q4_0", 1.9e9, 6.2e9),
        Rung("Q8", "HuggingFaceTB/SmolLM3-3B", 3.3e9, 6.2e9),
    ],
    [
        _TINY_SMOL,
        Rung("Q4", "HuggingFaceTB/SmolLM2-1.7B-Instruct:Q4_0", 1.0e9, 3.4e9),
        Rung("Q8", "HuggingFaceTB/SmolLM2-1.7B-Instruct", 1.8e9, 3.4e9),
    ],
    [
        _TINY_QWEN,
        _ready_made("Q4", "Qwen3-4B-Instruct-2507", "Q4_K_M", 2.5e9),
        _ready_made("Q8", "Qwen3-4B-Instruct-2507", "Q8_0", 4.3e9),
    ],
    [_TINY_QWEN, _ready_made("Q4", "Qwen3-1.7B", "Q4_K_M", 1.1e9), _ready_made("Q8", "Qwen3-1.7B", "Q8_0", 1.8e9)],
]


def fit(memory_bytes: float, *rungs: Rung) -> bool:
    """Whether all of these can be loaded at once."""
    return sum(rung.size + _WORKING_BYTES for rung in rungs) <= memory_bytes * _SHARE_OF_MEMORY


def starting_rungs(memory_bytes: float, *, cores: float = math.inf, free_disk: float = math.inf) -> list[Rung]:
    """What "auto" tries on such a machine, best first. Those that would be slow on it, or fill its disk, go last."""
    fitting = [ladder[1] for ladder in LADDERS if fit(memory_bytes, ladder[1])]
    fitting.sort(key=lambda rung: (rung.download + rung.size > free_disk, rung.size > cores * _BYTES_A_CORE))
    return fitting or list(dict.fromkeys(ladder[0] for ladder in LADDERS))


def neighbour(name: str, step: int) -> Rung | None:
    """The rung that many above this model, or below it. Of two ladders that share a rung, the smaller."""
    for ladder in reversed(LADDERS):
        for place, rung in enumerate(ladder):
            if rung.name == name:
                return ladder[place + step] if 0 <= place + step < len(ladder) else None
    return None


@dataclass
class Position:
    """It belongs to the machine and its files, so it is kept beside them and is no part of a backup."""

    name: str
    scores: list[float] = field(default_factory=list)
    """The quality of each answer since the last review."""
    quality: float | None = None
    drift: float | None = None
    """These two are from the last review."""
    quality_below: float | None = None
    """On the tier that it came up from, until the move has proved itself."""
    futile: bool = False
    """Whether going up has been tried and bought nothing. Poor quality alone is then no reason to try again."""
    announced: str = ""
    """The download that the owner has been told of."""
    moves: list[str] = field(default_factory=list)

    def save(self) -> None:
        draft = model_cache() / "auto.new"
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(model_cache() / "auto.json")


def position() -> Position | None:
    try:
        return Position(**json.loads((model_cache() / "auto.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
