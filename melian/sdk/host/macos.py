"""macOS grants a permission to the program that is responsible for a process: the terminal, or what launchd started."""

import ctypes
import os
import sys
from pathlib import Path

_LONGEST_PATH = 4096


def grantee() -> str:
    """What the owner must turn on in System Settings, for this process to have a permission."""
    if program := _responsible_program():
        return str(next((folder for folder in reversed(program.parents) if folder.suffix == ".app"), program))
    if os.environ.get("XPC_SERVICE_NAME", "").startswith("local.melian"):  # launchd sets it to the job's label
        return str(python_program())
    return "the app that starts Melian, such as Terminal"


def python_program() -> Path:
    """In a framework, as from python.org or Homebrew, bin/python only hands over to an app."""
    app = Path(sys.base_prefix, "Resources", "Python.app")
    return (app if app.is_dir() else Path(sys.executable)).resolve()


def _responsible_program() -> Path | None:
    try:
        system, path = ctypes.CDLL(None), ctypes.create_string_buffer(_LONGEST_PATH)
        pid = system.responsibility_get_pid_responsible_for_pid(os.getpid())  # undocumented, so it may go
        found = pid > 0 and system.proc_pidpath(pid, path, _LONGEST_PATH) > 0
    except (AttributeError, OSError):
        return None
    return Path(os.fsdecode(path.value)) if found else None
