import tomllib

import pytest
from typer.testing import CliRunner

from melian.cli.app import app
from melian.cli.setup.models import recommendation
from melian.models.embedded import machine


@pytest.mark.parametrize(
    ("gigabytes", "gpu", "advice"),
    [(2, False, "a provider"), (8, True, "the compact"), (64, False, "the compact"), (16, True, "the full")],
)
def test_the_recommendation_follows_the_hardware(monkeypatch, gigabytes, gpu, advice):
    monkeypatch.setattr(machine, "memory_bytes", lambda: gigabytes * 2**30)
    monkeypatch.setattr(machine, "has_accelerator", lambda: gpu)
    assert f"Recommended: {advice}" in recommendation()


@pytest.mark.parametrize(("name", "profile"), [("qwen2.5:1.5b", "compact"), ("Qwen3-30B-A3B", None)])
def test_a_small_model_on_a_server_gets_the_compact_profile(spawned, model, name, profile):
    result = spawned.cli("setup", input=f"5\nbanana\nhttp://127.0.0.1:port/v1\n{model.url}\n{name}\n\nSam\n")
    assert "Recommended: " in result.stderr
    assert tomllib.loads(spawned.home.config.read_text())["models"]["light"][0].get("profile") == profile


def test_set_up_asks_for_the_price_of_an_unlisted_cloud_model(root, model, in_the_cloud, monkeypatch):
    monkeypatch.setenv("MELIAN_HOME", str(root))
    monkeypatch.setattr("melian.cli.setup.local_servers.find_servers", dict)
    result = CliRunner().invoke(app, ["setup"], input=f"5\n{model.url}\nnew-model\n\nSam\ncheap\n-1\n$0,60\n\n")
    assert result.output.count("That is not a price") == 2
    (saved,) = tomllib.loads((root / "config.toml").read_text())["models"]["light"]
    assert saved == {"model": "openai/new-model", "api_base": model.url, "input_usd_per_million": 0.6}
