"""The folders that Melian uses. The client imports this on every run, so it stays light."""

import os
from dataclasses import dataclass
from pathlib import Path

from melian.sdk.errors import MelianError
from melian.sdk.files.folders import expanded

_PACKAGE = Path(__file__).parent.parent
# The wheel carries the data folders inside the package; a checkout keeps them beside it.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

RECOVER = "`melian recover`"
"""Is in every complaint of a lost database."""

_LONGEST_SOCKET_PATH = 103  # macOS's limit, and the smaller one


class ConfigError(MelianError):
    """A mistake in the owner's settings. Commands exit with status 2."""


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def from_environment(cls) -> "Home":
        if named := os.environ.get("MELIAN_HOME"):
            return cls(expanded(named).absolute())
        from platformdirs import user_data_path

        return cls(user_data_path("melian"))

    @property
    def config(self) -> Path:
        return self.root / "config.toml"

    @property
    def database(self) -> Path:
        return self.root / "melian.db"

    @property
    def stamp(self) -> Path:
        """Says which database belongs here."""
        return self.root / "stamp.json"

    @property
    def next_stamp(self) -> Path:
        return self.root / "stamp.new"

    @property
    def alarm(self) -> Path:
        """Exists once the owner's channels have been told that the database is lost."""
        return self.root / "alarm.sent"

    @property
    def aside(self) -> Path:
        """Where a recovery keeps what it replaces."""
        return self.root / "set-aside"

    @property
    def rescued(self) -> Path:
        """What the daemon still held of a database that was deleted under it."""
        return self.aside / "rescued.db"

    @property
    def socket(self) -> Path:
        return self.root / "melian.sock"

    @property
    def bell(self) -> Path:
        """Where the menu bar waits to hear that the daemon has started."""
        return self.root / "bell.sock"

    @property
    def start_log(self) -> Path:
        return self.logs / "start.log"

    @property
    def lock(self) -> Path:
        return self.root / "melian.lock"

    @property
    def menubar_lock(self) -> Path:
        return self.root / "menubar.lock"

    @property
    def notified(self) -> Path:
        """What the menu bar has shown."""
        return self.root / "notified.json"

    @property
    def passing(self) -> tuple[Path, ...]:
        """What running programs keep for themselves. It is not backed up, and is in no restore's way."""
        watch = self.stamp, self.next_stamp, self.alarm
        return self.socket, self.lock, self.bell, self.menubar_lock, self.notified, *watch

    @property
    def workspace(self) -> Path:
        return self.root / "workspace"

    @property
    def personality(self) -> Path:
        return self.root / "personality"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def secrets(self) -> Path:
        return self.root / "secrets"

    @property
    def input_history(self) -> Path:
        return self.root / "input-history"

    def create(self) -> None:
        if len(os.fsencode(self.socket)) > _LONGEST_SOCKET_PATH:
            raise ConfigError(
                f"The path {self.socket} is too long for a socket ({_LONGEST_SOCKET_PATH} bytes at most). "
                "Set MELIAN_HOME to a shorter one."
            )
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            self.root.chmod(0o700)
            for folder in ("workspace", "knowledge", "skills", "personality", "logs"):
                (self.root / folder).mkdir(exist_ok=True)
        except OSError as error:
            raise ConfigError(
                f"Cannot use {self.root} as Melian's home: {error.strerror}. Set MELIAN_HOME to a folder you can write."
            ) from error


def model_cache() -> Path:
    """Where converted models go: inside Hugging Face's cache, which every home shares."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return expanded(os.environ.get("HF_HOME") or cache / "huggingface") / "assets" / "melian"


def embedder_folder() -> Path:
    return model_cache() / "all-MiniLM-L6-v2"
