"""The folders that tools may use, as the settings stand."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import SecretStr

from melian.config.home import Home
from melian.config.schema import Config
from melian.sdk.files.folders import Folders, expanded

# In the owner's home. Reading a file never asks, so listing ~ would hand these to whatever has fooled the model.
_CREDENTIALS = """.ssh .gnupg .password-store .netrc .git-credentials .pgpass .npmrc .pypirc .aws .azure .kube
    .docker/config.json .config/gcloud .config/gh .config/rclone .claude/.credentials.json .claude.json .codex/auth.json
    .cache/huggingface/token .bash_history .zsh_history .local/share/keyrings .local/share/kwalletd .mozilla
    .thunderbird .config/google-chrome .config/chromium Library/Keychains Library/Cookies"""
_MAC_BROWSERS = ("Google/Chrome", "Chromium", "Firefox")


def allowed_folders(home: Home, config: Config) -> Folders:
    """Worked out for each use, since a link among them may lead somewhere else by then."""
    private = [home.root, home.config, *_secret_files(config.model_dump())]
    (workspace,) = _real([home.workspace])
    names = [*_CREDENTIALS.split(), *(f"Library/Application Support/{name}" for name in _MAC_BROWSERS)]
    credentials = _real(Path("~", name) for name in names)
    return Folders(workspace, _real(config.files.folders), _real(config.files.read_only), _real(private), credentials)


def _real(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(expanded(path))) for path in paths]


def _secret_files(value: object) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _secret_files(part)
    elif isinstance(text := value.get_secret_value() if isinstance(value, SecretStr) else value, str):
        yield from [Path(text.removeprefix("file:"))] if text.startswith("file:") else []
