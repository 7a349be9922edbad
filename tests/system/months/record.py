"""What the jobs did, in the diary's terms. It is gathered as time passes, since the daemon drops old rows."""

import re
from collections import Counter
from datetime import UTC, datetime

from tests.support.harness import Reply

NAME = re.compile(r"\bZo[a-z]+")


class Record:
    def __init__(self, machine):
        self._machine = machine
        self._rows = {}
        self.messages = Counter()
        self.other_messages = []

    @property
    def rows(self):
        return set(self._rows.values())

    def read_rows(self):
        for row in self._machine.sql("SELECT job_id, due, status, occurrences FROM job_run"):
            job, due = row["job_id"], datetime.fromtimestamp(row["due"], UTC)
            self._rows[job, due] = job, due, row["status"], row["occurrences"]

    def read_messages(self):
        for delivery in self._machine.request("listen", stay=False).of("delivery"):
            text, sent = Reply(delivery["chunks"]).text, datetime.fromisoformat(delivery["time"]).astimezone(UTC)
            if delivery["asked"] or not NAME.search(text):
                self.other_messages.append(text)
                continue
            for part in text.splitlines()[1:] if "reminders are overdue" in text else [text]:
                skipped = re.search(r"(\d+) earlier times? skipped", part)
                self.messages[NAME.search(part)[0], sent, _sort(part), int(skipped[1]) if skipped else 0] += 1


def _sort(text):
    signs = {"so I paused it": "paused", ") failed:": "failed", "late, due": "late"}
    return next((sort for sign, sort in signs.items() if sign in text), "on time")
