import tomllib

import pytest

from melian.cli.setup import recommendation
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
