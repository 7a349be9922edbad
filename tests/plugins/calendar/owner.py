"""The calendar's tools, used through the daemon. It is Wednesday 13 January 2027, 10:00 in Lisbon."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from melian.sdk.testing import Call

LISBON, NEW_YORK = ZoneInfo("Europe/Lisbon"), ZoneInfo("America/New_York")


def at(day, hour=0, minute=0, month=1, zone=LISBON):
    return datetime(2027, month, day, hour, minute, tzinfo=zone)


class Owner:
    def __init__(self, daemon, model, accounts, **settings):
        self.daemon, self._model = daemon, model
        daemon.configure(plugins={"calendar": {"accounts": accounts, **settings}})
        daemon.start()

    def use(self, tool, /, **args):
        result = self.daemon.call(f"calendar_{tool}", **args)
        assert result["ok"], result["result"]
        return result["result"]

    def refused(self, tool, /, **args):
        result = self.daemon.call(f"calendar_{tool}", **args)
        assert not result["ok"], result["result"]
        return result["result"]

    def listed(self, when, **args):
        """The listing's lines, without their ids."""
        return [
            re.sub(r"\[e\d+\] ", "", line) for line in self.use("list_events", when=when, **args).splitlines() if line
        ]

    def days(self, when):
        return [line.strip("*") for line in self.listed(when) if line.startswith("**")]

    def id_on(self, when):
        (found,) = re.findall(r"\[(e\d+)\]", self.use("list_events", when=when))
        return found

    def draft(self, verb, /, **args):
        """Its id, and its preview."""
        heading, *preview, _ = self.use(f"{verb}_event", **args).splitlines()
        return re.search(r"c\d+", heading)[0], preview

    def ask_to_approve(self, draft):
        self._model.say(Call("calendar_approve_draft", {"draft_id": draft}))
        return self.daemon.ask("go on with that calendar draft")

    def approve(self, draft):
        """The tool's result, after a yes."""
        question = self.ask_to_approve(draft)
        assert question.approval, question
        return self.daemon.ask("yes").results[0]

    def do(self, verb, /, **args):
        draft, preview = self.draft(verb, **args)
        result = self.approve(draft)
        assert result["ok"], result["result"]
        return preview
