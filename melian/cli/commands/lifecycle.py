"""Commands that run, stop and inspect the daemon."""

import time

from melian.cli import client
from melian.cli.options import AsJson
from melian.cli.output import say, show
from melian.config.home import Home
from melian.daemon import lock
from melian.sdk.errors import MelianError

_STOP_SECONDS = 30


def serve() -> None:
    """Run the daemon in the foreground."""
    client.become_the_daemon()


def stop() -> None:
    """Stop the daemon. Unanswered messages and reminders wait for its next start."""
    say("Melian has stopped." if stop_daemon(Home.from_environment()) else "Melian is not running.")


def stop_daemon(home: Home) -> bool:
    """False if there was none."""
    if (connection := client.connect_if_running(home)) is None:
        return False
    with connection:
        connection.request("stop")
    deadline = time.monotonic() + _STOP_SECONDS
    while lock.is_held(home):
        if time.monotonic() > deadline:
            raise MelianError(f"Melian has not stopped after {_STOP_SECONDS} s. Its pid is in {home.lock}.")
        time.sleep(0.02)
    return True


def status(as_json: AsJson = False) -> None:
    """Show the daemon, its models and plugins, and today's spending."""
    report = client.request("status")
    text = report.pop("text")
    show(report, text, as_json)
