"""Every built-in plugin has the shape that `melian plugin new` makes."""

import ast
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = sorted(path.parent.name for path in ROOT.glob("plugins/*/__init__.py"))
ENTRY_POINTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["melian.plugins"]


def test_each_package_is_published_under_its_name():
    assert {package.removeprefix("melian_"): f"{package}.plugin:plugin" for package in PACKAGES} == ENTRY_POINTS


@pytest.mark.parametrize("package", PACKAGES)
def test_the_plugin_and_its_tools_are_in_plugin_py_and_its_settings_in_settings_py(package):
    plugin = import_module(f"{package}.plugin").plugin
    assert f"melian_{plugin.name}" == package
    declared_in = {tool.function.__module__ for tool in plugin.tools.values()}
    assert {module for module in declared_in if not module.startswith("melian.sdk.")} <= {f"{package}.plugin"}
    assert plugin.settings is None or plugin.settings.__module__ == f"{package}.settings"
    assert ast.get_docstring(ast.parse((ROOT / "plugins" / package / "__init__.py").read_text()))


def test_each_plugin_has_its_own_folder_of_tests():
    here = Path(__file__).parent
    names = [package.name.removeprefix("melian_") for package in (here.parents[1] / "plugins").glob("melian_*")]
    assert len(names) > 20 and [name for name in names if not any((here / name).glob("test_*.py"))] == []
