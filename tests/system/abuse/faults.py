"""The things that go wrong. Each function does one, at a moment chosen by the trial's seed, and then lets go."""

import os
import time
from contextlib import closing, suppress
from datetime import timedelta

from melian.store import migrations
from melian.store.sqlite import SqliteError, open_copy
from tests.system.abuse import aftermath
from tests.system.abuse.relay import Cut

SERVERS = ("model", "IMAP", "SMTP", "CalDAV", "Telegram", "osascript")
_PACKETS_A_REQUEST = {"model": 4, "IMAP": 12, "SMTP": 11, "CalDAV": 4, "Telegram": 4}
_AIM_SECONDS = 3
_MOST_KILLS_AN_ERRAND = 6


def kill(trial):
    chance, daemon, home = trial.chance, trial.world.daemon, trial.world.daemon.home
    if trial.struck % 12 == 4:
        aftermath.check_copies(trial.world, trial.ledger)  # with none left, one is due
        daemon.configure(backup={"daily": True})
        trial.owner.busy = False  # it gives way to all other work
        _wait_for(lambda: aftermath.partial_files(home), seconds=60)
        trial.owner.busy = True
        _wait_for(lambda: not aftermath.partial_files(home), seconds=chance.expovariate(3))
    else:
        _wait_for_work(trial)
    backing_up = any(path.is_dir() for path in aftermath.partial_files(home))
    trial.kill(["a backup"] * backing_up)
    daemon.configure(backup={"daily": False})
    daemon.start()
    # A turn is given up at its eighth start, and one that looks for a lost text needs some seconds of peace.
    trial.kills_survived.update(list(trial.owner.open))
    trial.let_finish({name for name, kills in trial.kills_survived.items() if kills >= _MOST_KILLS_AN_ERRAND})


def kill_in_a_migration(trial):
    """False if the upgrade was over first."""
    daemon = trial.world.daemon

    def copies():
        with suppress(FileNotFoundError):
            return {(path, path.stat().st_mtime_ns) for path in migrations.backups(daemon.home.database)}

    before = copies()
    daemon.launch()
    _wait_for(lambda: copies() != before, seconds=60)
    time.sleep(trial.chance.uniform(0, 0.03))
    return trial.kill([])


def fill_the_disk(trial):
    chance, daemon = trial.chance, trial.world.daemon
    ballast = daemon.home.root.parent / "ballast"
    _wait_for_work(trial)
    with suppress(SqliteError), closing(open_copy(daemon.home.database)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or the daemon would write on in the space that its log has
    with ballast.open("wb", buffering=0) as file:
        room = os.statvfs(ballast)
        with suppress(OSError):
            os.posix_fallocate(file.fileno(), 0, max(room.f_bavail * room.f_frsize - 2**20, 1))
        file.seek(0, os.SEEK_END)
        with suppress(OSError):
            while True:
                file.write(bytes(4_096))
        file.truncate(file.tell() - 4_096 * chance.choice([0, 0, chance.randrange(100)]))
        told = trial.owner.told_of_a_full_disk
        felt = _wait_for(lambda: trial.owner.told_of_a_full_disk > told, seconds=60)
        trial.ledger.counts["fillings that the owner was told of"] += felt
        for _ in range(chance.randint(1, 3)):  # other programs give back a little now and then
            time.sleep(chance.uniform(0.1, 1))
            file.truncate(file.seek(0, os.SEEK_END) - 4_096 * chance.randrange(12))
    if trial.struck % 8 == 2:
        trial.kill([])
        daemon.start()
    ballast.unlink()
    if not daemon.is_alive():
        trial.ledger.counts["starts refused on a full disk"] += 1
        daemon.kill()
        daemon.start()
    trial.let_finish(set(trial.owner.open))


def jump_the_clock(trial):
    """By a second to five days. Some jumps come while the daemon waits to try a server again."""
    chance, clock = trial.chance, trial.world.clock
    seconds = 432_000 ** (1 if trial.struck % 10 < 2 else chance.random())
    backwards = trial.struck % 2 == 0 if trial.struck % 10 < 2 else chance.random() < 0.5
    if trial.struck % 3 == 0:
        _cut(trial, chance.choice(SERVERS[:-1]), Cut(loses_the_answer=False, outage=0.5))
        time.sleep(chance.uniform(0, 0.2))
    else:
        _wait_for_work(trial)
    trial.latest = max(trial.latest, clock.now())
    clock.set(clock.now() + timedelta(seconds=-seconds if backwards else seconds))
    trial.ledger.counts[f"jumps {'back' if backwards else 'forward'}"] += 1
    trial.let_finish(set(trial.owner.open))  # before a jump the other way can hide a stall


def break_a_server(trial):
    chance, server = trial.chance, SERVERS[trial.struck % len(SERVERS)]
    hang = chance.choice([0, 0, chance.uniform(0, 5), chance.uniform(0, trial.longest_hang)])
    if server == "osascript":
        sent = len(trial.world.mac.sent())
        trial.world.osascript(chance.choice(["hangs before", "hangs after"]) if hang else "ghost")
        if made := _wait_for(lambda: len(trial.world.mac.sent()) > sent, seconds=60):
            time.sleep(hang)
        trial.world.osascript(None)
    else:
        after, outage = chance.randrange(_PACKETS_A_REQUEST[server]), chance.choice([0, 0, chance.uniform(0, 2)])
        made = _cut(trial, server, Cut(chance.random() < 0.6, after, hang, outage))
    trial.ledger.counts.update({f"faults of {server}": made, "hangs" if hang else "drops": made})


def _cut(trial, server, cut):
    trial.world.relays[server].cut = cut
    return cut.made.wait(120)


def _wait_for_work(trial):
    """Until just after the next sign of one sort of work."""
    world, chance = trial.world, trial.chance
    signs = [
        lambda: len(world.model.requests),
        lambda: len(world.mail.envelopes),
        lambda: len(world.telegram.sent),
        lambda: len(world.calendar.files()),
        lambda: len(world.mac.sent()),
        lambda: trial.owner.answers_given,
        *(lambda relay=world.relays[name]: relay.packets for name in ("SMTP", "CalDAV")),
    ]
    asked = len(world.model.requests)
    _wait_for(lambda: len(world.model.requests) > asked, _AIM_SECONDS)  # it has loaded its embedder
    sign = chance.choice(signs)
    before = sign()
    _wait_for(lambda: sign() != before, _AIM_SECONDS * chance.random())
    time.sleep(chance.choice([0, chance.expovariate(100), chance.expovariate(10)]))


def _wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (met := bool(condition())) and time.monotonic() < deadline:
        time.sleep(0.006)
    return met
