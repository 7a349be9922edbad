"""The newcomer's guide names files and functions that exist, and the folders stay small enough to take in."""

import re
from collections import Counter

from tests.system.docs.manual import DOCS, ROOT

GUIDE = (DOCS / "architecture.md").read_text()
PACKAGE = ROOT / "melian"
MOST_FILES = 15  # beside __init__.py


def test_each_path_exists():
    paths = set(re.findall(r"`([a-z_/]+(?:/|\.py))[`:]", GUIDE))
    bases = [ROOT, PACKAGE, *PACKAGE.iterdir()]
    assert len(paths) > 50
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []


def test_each_function_is_in_its_file():
    named = re.findall(r"`([a-z_/]+\.py): (\w+)`", GUIDE)
    assert len(named) > 10
    assert [(path, name) for path, name in named if f"def {name}(" not in (PACKAGE / path).read_text()] == []


def test_no_folder_of_the_core_is_crowded():
    sizes = Counter(path.parent for path in PACKAGE.rglob("*.py") if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}
