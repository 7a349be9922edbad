"""What a daemon holds is let go when it stops, and when its settings change."""

import gc
import weakref
from pathlib import Path

import pytest

from melian.memory.embedding import onnx
from tests.support.harness import eventually


@pytest.fixture(autouse=True)
def own_embedder(monkeypatch):
    monkeypatch.setattr(onnx, "OnnxEncoder", onnx.OnnxEncoder.__wrapped__)


def mapped_weights():
    return Path("/proc/self/maps").read_text().count("weights.bin")


def mapped_before():
    gc.collect()  # what earlier tests left
    return mapped_weights()


def test_a_stopped_daemon_frees_its_embedder_and_can_be_collected(unstarted):
    before = mapped_before()
    melian = unstarted.start()
    melian.indexed()
    melian.ask("what shall we cook?")
    melian.command("jobs", "list")
    assert mapped_weights() > before
    melian.stop()
    eventually(lambda: mapped_weights() == before, "the weights to be unmapped")
    daemon = weakref.ref(melian.daemon)
    del melian.daemon
    gc.collect()
    assert daemon() is None


def test_changing_the_embedder_frees_the_one_before(unstarted):
    before = mapped_before()
    melian = unstarted.start()
    melian.indexed()
    once = mapped_weights()
    for setting, expected in [("none", before), ("onnx", once)] * 2:
        melian.ask(f"what shall we cook, with {setting}?")
        melian.configure(memory={"embedder": setting})
        melian.data("status")
        eventually(lambda expected=expected: mapped_weights() == expected, f"the embedder to be {setting}")
