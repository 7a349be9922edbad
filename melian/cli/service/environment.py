"""What a program that starts at login is called, and what it is given."""

import hashlib
import os
import sys
from collections.abc import Collection
from pathlib import Path

from melian.config.home import ConfigError, Home, model_cache
from melian.sdk.faults import Finding
from melian.sdk.files.folders import expanded

_USUAL_HOMES = ("~/.local/share/melian", "~/Library/Application Support/melian")
_PROGRAMS = (
    *("~/.local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin"),
    *("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"),
)
# Named one by one, so that no secret comes along.
_KEPT = (
    *("HF_HUB_CACHE", "HF_HUB_OFFLINE", "PLAYWRIGHT_BROWSERS_PATH", "TESSDATA_PREFIX", "SSL_CERT_FILE"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "PYTHONPATH", "PYTHON_KEYRING_BACKEND", "LANG", "TZ"),
)
_GIVEN_AT_LOGIN = ("HOME", "USER", "LOGNAME")
_PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")


def name_for(home: Home) -> str:
    """Each home has a service of its own."""
    root = home.root.resolve()
    if root in [expanded(usual).resolve() for usual in _USUAL_HOMES]:
        return "melian"
    return f"melian-{hashlib.sha256(os.fsencode(root)).hexdigest()[:8]}"


def config_folder() -> Path:
    return expanded(os.environ.get("XDG_CONFIG_HOME") or "~/.config")


def variables(home: Home) -> dict[str, str]:
    folders = [expanded(each) for each in (*os.get_exec_path(), *_PROGRAMS)]
    chosen = {
        "MELIAN_HOME": str(home.root),
        "HF_HOME": str(model_cache().parent.parent.absolute()),
        "PATH": os.pathsep.join(dict.fromkeys(str(folder) for folder in folders if folder.is_absolute())),
        **{name: os.environ[name] for name in _KEPT if os.environ.get(name)},
    }
    for name, value in {**chosen, "Python's path": sys.executable}.items():
        if any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in value):
            raise ConfigError(f"{name} has a line break or a character that a service cannot be given. Rename it.")
    return chosen


def warnings(home: Home, given: Collection[str]) -> list[Finding]:
    """About what works from this shell, and will not work in the service."""
    from melian.daemon.backup.redaction import ENTER_AGAIN, secrets_in

    named = [each.removeprefix("env:") for each in secrets_in(home, {}).references.values() if each.startswith("env:")]
    cure = "Store the secret with `melian setup`, or name a file, as in file:~/key.txt."
    found = [
        Finding(f"config.toml uses env:{name}, and the service will not have {name}.", cure)
        for name in dict.fromkeys(named)
        if name not in (*given, *_GIVEN_AT_LOGIN) and not name.startswith(ENTER_AGAIN)
    ]
    for name in [name for name in _PROXIES if os.environ.get(name) and name not in given][:1]:
        cure = "If Melian needs it, set it in ~/.config/environment.d, or on macOS with `launchctl setenv`."
        found.append(Finding(f"The service will not have {name}, which may hold a password.", cure, optional=True))
    return found
