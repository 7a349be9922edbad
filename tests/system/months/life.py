"""A stretch of an owner's life, day by day: sittings at the machine, nights, trips and restarts. It is seeded."""

import tempfile
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from random import Random

from tests.system.months.diary import DAY, MINUTE, Diary, instant, standing_jobs
from tests.system.months.machine import Machine
from tests.system.months.model import Model
from tests.system.months.owner import Owner
from tests.system.months.record import Record

_NIGHTS_ASLEEP = 0.7
_SITTINGS_APART = 0.3  # in a conversation of their own


@contextmanager
def living(first_day, days, *, seed):
    life = None
    with tempfile.TemporaryDirectory(prefix="melian-") as folder, Model(lambda: life.machine.now) as model:
        life = Life(Path(folder), model, first_day, days, Random(seed))
        life.machine.start()
        try:
            life.set_jobs()
            yield life
        finally:
            life.machine.stop()


class Life:
    def __init__(self, folder, model, first_day, days, random):
        self.days = [first_day + DAY * number for number in range(days)]
        self.model, self._random = model, random
        self.machine = Machine(folder, model, instant(first_day, 6, 7))
        self.diary, self.record = Diary(), Record(self.machine)
        self.owner = Owner(self.machine, model, self.diary, random)

    def set_jobs(self):
        for job in standing_jobs(self.machine.now, instant(self.days[-1] + DAY, 0)):
            self.owner.schedule(*job)

    def night_before(self, day, night=None):
        """`night` is awake, asleep, stopped or killed. The last two end with a new process."""
        night = night or ("asleep" if self._random.random() < _NIGHTS_ASLEEP else "awake")
        morning = instant(day, 6, 10) + MINUTE * self._random.randrange(200)
        if night == "awake":
            return self._pass_time(morning)
        if night != "asleep":
            self.machine.move(self.machine.now, thoroughly=True)
            self.machine.kill() if night == "killed" else self.machine.stop()
            self.machine.now = morning
            self.machine.start()
        self._look_at_the_clock(morning)
        return self.machine.finish_jobs()

    def day(self, day, turns, habits=()):
        """The owner takes about `turns` turns, among them each of `habits`, and then it is midnight."""
        goal, habits = self.owner.turns + turns, list(habits)
        hours = sorted(self._random.sample(range(10, 22), self._random.randint(2, 5)))
        for sittings_left, hour in zip(range(len(hours), 0, -1), hours, strict=True):
            self._pass_time(max(instant(day, hour, self._random.randrange(30)), self.machine.now))
            apart = self._random.random() < _SITTINGS_APART
            self.owner.conversation = f"{day}-{hour}" if apart else "main"
            until = self.owner.turns + (goal - self.owner.turns) / sittings_left
            while self.owner.turns < until or habits:
                self._pass_time(self.machine.now + timedelta(seconds=self._random.randrange(15, 90)))
                self.owner.act(habits.pop() if habits else None)
            self._pass_time(self.machine.now + 6 * MINUTE)  # long enough for learning to begin
            self.record.read_messages()
        self._pass_time(max(instant(day, 23, 59), self.machine.now))
        self.machine.finish_jobs()
        self.record.read_messages()
        self.record.read_rows()

    def _pass_time(self, until):
        """With the machine awake, so the clock stops wherever something should happen."""
        while (due := self.diary.next_due()) and due < until:
            self._look_at_the_clock(due)
        self._look_at_the_clock(until)

    def _look_at_the_clock(self, now):
        self.machine.move(now)
        if self.diary.run(now):
            self.machine.finish_jobs()
