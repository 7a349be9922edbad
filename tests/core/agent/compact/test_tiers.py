"""The tiers of local/auto: the real 135M model at four and eight bits, with scripted scores."""

import os
import subprocess
import threading

import pytest

from melian.config.home import embedder_folder, model_cache
from melian.models.embedded import fetch, ladder, machine, names
from melian.models.embedded.ladder import Position, Rung
from melian.models.messages import Message, Request
from melian.models.samples import Sample
from tests.support.harness import eventually

Q8 = "HuggingFaceTB/SmolLM2-135M-Instruct"
Q4 = f"{Q8}:Q4_0"
QUESTION = "What is the capital of France?"
REQUEST = Request([Message("user", QUESTION)], max_tokens=7, temperature=0)
RIGHT, WRONG = "The capital of France is Paris.", "The capital of France is Lyon."


@pytest.fixture(scope="module")
def files():
    return {name: fetch(name) for name in (Q4, Q8)}


@pytest.fixture
def auto(files, tmp_path, monkeypatch, unstarted):
    """A model cache of its own, since the tier is the machine's."""
    shared = model_cache()
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    model_cache().mkdir(parents=True)
    for name in {embedder_folder().name, "phrases"} & {each.name for each in shared.iterdir()}:
        (model_cache() / name).symlink_to(shared / name)
    for name, file in files.items():
        names.parse(name).path.parent.mkdir(parents=True, exist_ok=True)
        names.parse(name).path.symlink_to(file)
    rungs = [Rung("tiny", "some/tiny", 1e8, 1e8), Rung("Q4", Q4, 1e9, 3e9), Rung("Q8", Q8, 2e9, 3e9)]
    monkeypatch.setattr(ladder, "LADDERS", [rungs])
    monkeypatch.setattr(machine, "memory_bytes", lambda: 16e9)
    fetch("auto")
    unstarted.configure(models={"light": [{"model": "local/auto", "max_output_tokens": 16}]})
    return unstarted.start()


def answered(melian, quality, answers=()):
    """As if the model had given twenty answers, and then the owner had paused."""
    samples = melian.daemon.samples
    samples.kept.extend(Sample(QUESTION, REQUEST, answer) for answer in answers)
    samples.scores += [quality] * 20
    melian.call("tasks_list")
    eventually(lambda: not samples.scores, "the scores to be taken")
    melian.settle()
    melian.clock.advance(minutes=3)


def reviewed(melian, quality, answers=()):
    answered(melian, quality, answers)
    eventually(lambda: not ladder.position().scores, "the review")
    return melian.data("status")["local_tier"]


def assert_answered(reply):
    """Chat is sampled, so its words vary. The drift tests check each tier's sense, at temperature 0."""
    assert (reply.error, reply.of("route")[0]["model"]) == ("", "local/auto")
    assert reply.of("done")[0]["usage"]["output_tokens"] > 0


def loaded():
    """How many models this process has in memory."""
    rows = subprocess.run(["ps", "-ww", "-A", "-o", "ppid=,args="], capture_output=True, text=True).stdout
    return sum(row.split()[0] == str(os.getpid()) and "worker serve" in row for row in rows.splitlines())


def sampled(melian):
    return [row["model"] for row in melian.sql("SELECT model FROM usage WHERE purpose = 'sampling'")]


def test_it_starts_at_four_bits_and_real_answers_count_towards_a_review(auto, files):
    assert files[Q4].stat().st_size < files[Q8].stat().st_size * 0.7
    assert_answered(auto.ask(QUESTION))
    eventually(lambda: ladder.position().scores, "the score")
    assert [sample.question for sample in auto.daemon.samples.kept] == [QUESTION]
    auto.clock.advance(days=2)
    auto.settle()
    assert (auto.data("status")["local_tier"]["tier"], sampled(auto)) == ("Q4", [])


def test_poor_quality_goes_up_and_stays_if_that_helped(auto, files):
    assert reviewed(auto, 0.79)["tier"] == "Q8"
    auto.restart()
    assert names.find("auto").resolve() == files[Q8]
    assert reviewed(auto, 0.9, [RIGHT] * 5)["moves"] == ["to Q8, as quality was 0.79"]
    assert "(Q8), quality 0.90, 1 of 3 moves made" in auto.ask("/status").text


def test_it_comes_down_when_that_bought_nothing_and_moves_three_times_at_most(auto):
    reviewed(auto, 0.6)
    assert reviewed(auto, 0.6, [RIGHT] * 5)["tier"] == "Q4"
    assert reviewed(auto, 0.6)["tier"] == "Q4", "poor quality alone is no reason to try again"
    assert reviewed(auto, 0.6, [WRONG] * 5)["tier"] == "Q8"
    answered(auto, 0.6, [RIGHT] * 5)
    auto.settle()
    assert (ladder.position().name, len(ladder.position().moves), len(sampled(auto))) == (Q8, 3, 10)


@pytest.mark.parametrize(("wrong", "tier"), [(1, "Q4"), (2, "Q8")])
def test_drift_of_over_a_tenth_goes_up(auto, wrong, tier):
    status = reviewed(auto, 1.0, [WRONG] * wrong + [RIGHT] * (10 - wrong))
    assert (status["tier"], status["drift"], sampled(auto), loaded()) == (tier, wrong / 10, [f"local/{Q8}"] * 10, 0)


def test_memory_limits_the_tier(auto, monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 4e9)
    assert (reviewed(auto, 0.1, [WRONG] * 5)["tier"], sampled(auto)) == ("Q4", [])


def test_two_that_do_not_fit_are_never_loaded_together_and_the_owner_goes_first(auto, monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 6e9)
    auto.ask(QUESTION)
    counts, over = [], threading.Event()

    def watch():
        while not over.wait(0.05):
            counts.append(loaded())

    (watcher := threading.Thread(target=watch)).start()
    try:
        endless = Request([Message("user", "Count from 1 to 500.")] * 60, temperature=0)
        auto.daemon.samples.kept.extend([Sample(QUESTION, REQUEST, RIGHT), *[Sample("", endless, "")] * 9])
        answered(auto, 1.0)
        eventually(lambda: sampled(auto), "the sampling to begin")
        assert_answered(auto.ask(QUESTION, conversation="back"))
    finally:
        over.set()
        watcher.join()
    assert (max(counts), ladder.position().name, len(sampled(auto)) < 10) == (1, Q4, True)


def test_a_download_is_announced_a_review_before_it_is_made(auto, monkeypatch, files):
    names.parse(Q8).path.unlink()
    fetched = []

    async def download(backend):
        fetched.append(backend.model)
        names.parse(Q8).path.symlink_to(files[Q8])

    monkeypatch.setattr(auto.daemon.transports, "fetch", download)
    assert (reviewed(auto, 0.5)["tier"], fetched) == ("Q4", [])
    assert any("3.0 GB" in notice and "embedded.tiers = false" in notice for notice in auto.notices(1))
    assert (reviewed(auto, 0.5)["tier"], fetched) == ("Q8", [f"local/{Q8}"])


def test_a_download_that_fails_leaves_it_where_it_is(auto, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    names.parse(Q8).path.unlink()
    Position(Q4, announced=Q8).save()
    assert reviewed(auto, 0.5)["tier"] == "Q4"


@pytest.mark.parametrize("tables", [{"embedded": {"tiers": False}}, {"models": {"light": [{"model": f"local/{Q4}"}]}}])
def test_a_named_model_or_a_fixed_tier_is_never_changed(auto, tables):
    auto.configure(**tables)
    answered(auto, 0.1)
    auto.settle()
    assert ladder.position() == Position(Q4)
