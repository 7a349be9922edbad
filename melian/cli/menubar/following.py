"""Follows the daemon through its restarts, and never starts it. It sleeps until a socket has something to say."""

import json
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from melian.cli import client
from melian.cli.menubar import desktop
from melian.cli.output import say
from melian.config.home import RECOVER, Home

State = dict[str, Any] | None
"""The latest `state` of the `watch` op, or None while the daemon is stopped."""

_REMEMBERED = 5_000
_MOST_AT_ONCE = 5
_AFTER_A_FAULT_SECONDS = 10
_TITLES = {"notice": "Melian", "approval": "Melian needs your approval"}


class Follower:
    def __init__(self, home: Home, changed: Callable[[State], None]) -> None:
        self._home = home
        self._changed = changed
        self._record = home.notified
        self._told: list[str] = []
        self._alarmed = False
        with suppress(OSError, ValueError, TypeError):
            self._told = list(json.loads(self._record.read_bytes()))
        home.bell.unlink(missing_ok=True)
        self._bell = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._bell.bind(str(home.bell))

    def run(self) -> None:
        """Until the bell is sent an empty message."""
        with self._bell:
            while True:
                if connection := client.connect_if_running(self._home):
                    with connection, suppress(client.Disconnected):
                        self._watch(connection)
                        time.sleep(_AFTER_A_FAULT_SECONDS)
                else:
                    self._changed(None)
                    if not self._bell.recv(64):
                        return

    def _watch(self, connection: client.Connection) -> None:
        for chunk in connection.stream("watch"):
            if chunk["type"] == "state":
                self._alarmed = False
                self._changed(chunk)
            elif chunk["type"] == "due":
                self._tell([notice for notice in chunk["notices"] if notice["key"] not in self._told])
            elif chunk["type"] == "error":
                say(f"Cannot follow the daemon: {chunk['message']}")
                if RECOVER in chunk["message"] and not self._alarmed:
                    self._changed(None)
                    self._alarmed = desktop.notify(chunk["message"], "Melian has stopped work")

    def _tell(self, notices: list[dict[str, str]]) -> None:
        older, latest = notices[:-_MOST_AT_ONCE], notices[-_MOST_AT_ONCE:]
        told = older if older and desktop.notify(f"{len(older)} more waiting in the chat.") else []
        told += [notice for notice in latest if desktop.notify(notice["text"], _TITLES[notice["kind"]])]
        if told:
            self._told = [*self._told, *(notice["key"] for notice in told)][-_REMEMBERED:]
            with suppress(OSError):  # the worst that follows is a second notification
                (staged := self._record.with_suffix(".new")).write_text(json.dumps(self._told))
                staged.replace(self._record)
