"""On macOS, /usr/bin/python3, git and make are shims, which run the programs of the chosen developer folder."""

import os
from pathlib import Path

_CHOICES = ("/private/var/select/developer_dir", "/private/var/db/xcode_select_link")  # xcode-select's links
_DEFAULTS = ("/Applications/Xcode.app/Contents/Developer", "/Library/Developer/CommandLineTools")
_LICENCE = "/Library/Preferences/com.apple.dt.Xcode.plist"  # without it, a shim says that the licence is not accepted


def needed_by_shims() -> list[Path]:
    """Of an Xcode, whatever its name, the whole app: its tools load frameworks from beside the developer folder."""
    if not (folder := _developer_folder()):
        return []
    return [next((each for each in folder.parents if each.suffix == ".app"), folder), Path(_LICENCE)]


def variables(path: str, scratch: Path) -> dict[str, str]:
    """The real programs go before their shims. A shim that is still called keeps its cache where it may write."""
    folders = path.split(":")
    if (folder := _developer_folder()) and "/usr/bin" in folders:
        folders.insert(folders.index("/usr/bin"), str(folder / "usr" / "bin"))
    return {"PATH": ":".join(folders), "xcrun_db": str(scratch / "xcrun_db")}


def _developer_folder() -> Path | None:
    return next((Path(each).resolve() for each in (*_CHOICES, *_DEFAULTS) if os.path.isdir(each)), None)  # noqa: PTH112
