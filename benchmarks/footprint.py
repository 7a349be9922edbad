"""A long conversation with no account set up, and the compact profile's tokens: `python -m benchmarks.footprint`.

A real daemon, with the embedder and every plugin that needs no account, talks to a model on loopback that answers at
once. Its turns follow each other with no pause.
"""

import argparse
from functools import partial

from benchmarks.figures import report
from benchmarks.measuring import percentile_95, resident_megabytes, timed, tokens
from benchmarks.scratch import scratch_daemon
from benchmarks.small_talk import REPLY, message
from melian.sdk.testing import Call, ScriptedModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=200)
    turns = parser.parse_args().turns
    with ScriptedModel(REPLY) as model, scratch_daemon(model) as melian:

        def resident(when: str) -> None:
            report(f"Resident: {when}", resident_megabytes(melian.process.pid), "MB", at_most=130, chart="Resident")

        melian.start().ask("hello")
        resident("after one turn")

        with melian.connect() as client:

            def turn(text: str) -> None:
                assert client.send("ask", text=text).reply().text == REPLY

            times = [timed(partial(turn, message(number))) for number in range(turns)]
        report(f"Warm turn, 95th percentile of {turns}", percentile_95(times), "ms")

        model.say(Call("archival_memory_insert", {"text": "I keep bees"}), Call("tasks_add", {"title": "honey jars"}))
        for text in ("I keep bees and need jars", "remind me tomorrow at 9am to check the hive", "what's on my list"):
            melian.ask(text)
        resident(f"after {turns}, and memory, jobs and tasks")

        melian.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "profile": "compact"}]})
        before = len(model.requests)
        melian.ask("hello", conversation="compact")
        report('"hello" in the compact profile', sum(map(tokens, model.requests[before:])), "tokens", at_most=200)


if __name__ == "__main__":
    main()
