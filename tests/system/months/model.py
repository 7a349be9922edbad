"""The model of the simulation. It answers the owner from a plan, and the daemon's own calls by what they ask."""

import json
import re
from collections import Counter, deque

from melian.sdk.testing import Call, Refusal, ScriptedModel, delta
from tests.support.harness import prompt_text
from tests.system.months.diary import is_a_bad_day
from tests.system.months.record import NAME

JOB_TEXTS = {
    "reminder": "ring {}",
    "briefing": "Sum up my open tasks for {}",
    "check": "See whether {} has any news",
    "flaky": "Report on the ferry {}",
    "broken": "Report on the barge {}",
}
_KEPT_ONE_IN = 5


class Model(ScriptedModel):
    def __init__(self, now):
        super().__init__(self._reply)
        self.requests, self.headers = deque(maxlen=0), deque(maxlen=0)
        self.plan = deque()
        self.calls = Counter()
        self.prompts = []
        """A sample of the requests for the owner's turns."""
        self._now = now

    def _chunks(self, reply):
        """Text comes a sentence at a time, or the year would be spent on streaming. Each call has an id of its own."""
        if isinstance(reply, str):
            yield from (delta(content=piece) for piece in re.split(r"(?<=\. )", reply))
        for chunk in super()._chunks("" if isinstance(reply, str) else reply):
            for call in [] if isinstance(chunk, bytes) else chunk["choices"][0]["delta"].get("tool_calls", []):
                call["id"] += f"_{self.calls.total()}"
            yield chunk

    def _reply(self, request):
        purpose, reply = self._choose(request)
        self.calls[purpose] += 1
        if purpose == "owner" and self.calls[purpose] % _KEPT_ONE_IN == 0:
            self.prompts.append(request)
        return reply

    def _choose(self, request):
        system, last = request["messages"][0]["content"], request["messages"][-1]
        asked = prompt_text({"messages": [each for each in request["messages"] if each["role"] == "user"][-1:]})
        if system.startswith("Summarise this conversation"):
            return "summary", " ".join(asked.split()[-150:])
        if "worth remembering for months" in system:
            return "learning", _lessons(asked)
        if system.startswith("Classify the message"):
            return "intent", "quick"
        if "This is a scheduled job" in asked:
            return "job", self._job(asked.splitlines()[-1], has_looked=last["role"] == "tool")
        if '"sentiment"' in json.dumps(request) and not request.get("tools"):
            note = {"title": " ".join(asked.split()[:5]), "kind": "note", "people": [], "tags": ["home"]}
            return "note", json.dumps(note | {"sentiment": "neutral"})
        reply = self.plan.popleft() if self.plan else "Very well."
        return "owner", reply(request) if callable(reply) else reply

    def _job(self, text, *, has_looked):
        if "barge" in text or ("ferry" in text and is_a_bad_day(self._now())):
            return Refusal(400, "The request was not understood.")
        if "any news" in text:
            return "NO_NEWS"
        if "open tasks" in text and not has_looked:
            return Call("tasks_list")
        return f"It looks like a quiet day for {NAME.search(text)[0]}."


def _lessons(said):
    facts = re.findall(r"^My .*", said, re.M)
    traits = [{"trait": trait, "category": "tone"} for trait in re.findall(r"^Please always (.*)", said, re.M)]
    return json.dumps({"facts": facts, "traits": traits})
