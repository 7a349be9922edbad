"""Finds bulbs by MAC. pywizlight's own discovery has a fixed port, and cannot stop at the bulb that is wanted."""

import asyncio
import json
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network

from melian.sdk import ToolError, needing_extra
from melian.sdk.host.macos import grantee
from melian_wiz.settings import Settings

_LOCAL = [IPv4Network(network) for network in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8")]
_RESEND_SECONDS = 0.4
_MOST_BULBS = 500


def is_local(address: str) -> bool:
    try:
        return any(IPv4Address(address) in network for network in _LOCAL)
    except ValueError:
        return False


def as_mac(text: str) -> str | None:
    digits = re.sub(r"[\s:-]", "", text[:40].lower())
    return digits if re.fullmatch("[0-9a-f]{12}", digits) else None


async def everyone(settings: Settings) -> dict[str, str]:
    """The address of each bulb that answers, by its MAC."""
    return await _ask(settings, str(settings.broadcast), str(settings.broadcast), lambda found: False)


async def mac_at(settings: Settings, address: str) -> str | None:
    found = await _ask(settings, address, address, bool)
    return next(iter(found), None)


async def address_of(settings: Settings, mac: str, last_seen: str | None = None) -> str | None:
    """The whole network is asked only if the bulb does not answer where it was."""
    broadcast = str(settings.broadcast)
    return (await _ask(settings, last_seen or broadcast, broadcast, lambda found: mac in found)).get(mac)


async def _ask(settings: Settings, first: str, later: str, enough: Callable[[dict[str, str]], bool]) -> dict[str, str]:
    with needing_extra("wiz"):
        from pywizlight.discovery import REGISTER_MESSAGE

    found: dict[str, str] = {}
    loop, fault, sent = asyncio.get_running_loop(), None, False
    deadline, addresses = loop.time() + settings.timeout_seconds, {first}
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as line:
        line.setblocking(False)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        while loop.time() < deadline and not enough(found):
            for address in addresses:
                try:
                    line.sendto(REGISTER_MESSAGE, (address, settings.port))
                    sent = True
                except OSError as error:
                    fault = error.strerror
            addresses.add(later)
            resend = min(deadline, loop.time() + _RESEND_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout_at(resend):
                    while not enough(found):
                        data, (sender, _) = await loop.sock_recvfrom(line, 4096)
                        if (mac := _mac_in(data)) and is_local(sender) and len(found) < _MOST_BULBS:
                            found[mac] = sender
                        await asyncio.sleep(0)  # a flood must not hold the loop
    if not sent:
        raise ToolError(  # macOS answers "No route to host" when it withholds the permission
            f"the network cannot be reached ({fault}). Check the connection. On a Mac, in System Settings › "
            f"Privacy & Security › Local Network, turn on {grantee()}"
        )
    return found


def _mac_in(data: bytes) -> str | None:
    try:
        return as_mac(json.loads(data)["result"]["mac"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
