"""How much of this machine Melian may use. A container's limits count, where there are any."""

import math
import os
import platform
import shutil
from pathlib import Path

_CONTROL_GROUP = Path("/sys/fs/cgroup")


def memory_bytes() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *_limit("memory.max")])


def has_accelerator() -> bool:
    """Apple silicon, or the tools of a GPU's driver."""
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return apple or any(map(shutil.which, ("nvidia-smi", "rocm-smi")))


def cores() -> float:
    """How many the model can run on. A GPU is as good as any number."""
    return math.inf if has_accelerator() else processor_limit() or os.cpu_count() or 1


def processor_limit() -> int | None:
    """How many processors this process may use, if that is fewer than the machine has."""
    installed = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else installed
    match _limit("cpu.max"):
        case [quota, period]:
            allowed = min(allowed, math.ceil(quota / period))
    return allowed if allowed < installed else None


def _limit(name: str) -> list[int]:
    try:
        return [int(word) for word in (_CONTROL_GROUP / name).read_text().split()]
    except (OSError, ValueError):  # no such file, or "max"
        return []
