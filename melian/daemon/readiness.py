"""Tells those who wait for the daemon how it is: systemd, and the menu bar."""

import asyncio
import os
import socket
from contextlib import suppress

from melian.config.home import Home


class Supervision:
    def __init__(self, home: Home) -> None:
        """Takes the manager's variables out of the environment, so that no child can speak for the daemon."""
        self._bell = str(home.bell)
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._systemd = f"\0{address[1:]}" if address.startswith("@") else address
        self._watchdog_seconds = int(os.environ.pop("WATCHDOG_USEC", "0")) / 1e6
        os.environ.pop("WATCHDOG_PID", None)
        self.config_error_status = 0 if os.environ.pop("MELIAN_CONFIG_ERROR_STATUS", None) == "0" else 2

    async def alive_until(self, stopping: asyncio.Event) -> None:
        """The watchdog is fed from the event loop, so a loop that hangs is noticed."""
        _send(self._systemd, b"READY=1")
        _send(self._bell, b"READY=1")
        while not stopping.is_set():
            try:
                await asyncio.wait_for(stopping.wait(), self._watchdog_seconds / 4 or None)
            except TimeoutError:
                _send(self._systemd, b"WATCHDOG=1")
        _send(self._systemd, b"STOPPING=1")


def _send(address: str, message: bytes) -> None:
    if address:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(message, address)
