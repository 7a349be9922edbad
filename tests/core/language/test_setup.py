"""Set-up suggests the machine's language, and offers an embedder for it."""

import tomllib

import pytest
from typer.testing import CliRunner

from melian.cli.app import app
from melian.cli.setup import models


@pytest.fixture
def set_up(root, monkeypatch):
    monkeypatch.setenv("MELIAN_HOME", str(root))
    monkeypatch.setattr(models, "choose_model", lambda: None)

    def set_up(locale, answers, *arguments):
        monkeypatch.setenv("LC_ALL", locale)
        result = CliRunner().invoke(app, ["setup", *arguments], input=answers)
        assert result.exit_code == 0, result.output
        config = root / "config.toml"
        return result.output, tomllib.loads(config.read_text()) if config.exists() else {}

    return set_up


def test_the_locale_is_suggested_with_an_embedder(set_up):
    assert set_up("de_DE.UTF-8", "\n\n")[1] == {"user": {"language": "de-DE"}, "memory": {"embedder": "multilingual"}}
    assert set_up("de_DE.UTF-8", "")[0] == ""


@pytest.mark.parametrize("locale", ["en_GB.UTF-8", "C"])
def test_an_english_machine_is_asked_nothing(set_up, locale):
    assert set_up(locale, "") == ("", {})


def test_the_language_can_be_chosen_by_itself(set_up):
    said, config = set_up("C", "Klingon\nTurkish\nn\n", "language")
    assert "not a language that I know" in said and config == {"user": {"language": "tr"}}
