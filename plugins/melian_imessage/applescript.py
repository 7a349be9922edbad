"""Hands a text or a file to Messages. The script never changes: the recipient and the text are its arguments."""

import os
import shutil
import sys
from pathlib import Path

from melian.sdk import Finding, GiveUp, LoginNeeded, RetryLater, ToolError, processes
from melian.sdk.files.folders import expanded
from melian.sdk.host.macos import grantee
from melian.sdk.text import shorten

_SCRIPT = b"""\
on run argv
    set destination to item 1 of argv
    set outgoingText to item 2 of argv
    set isChat to destination contains ";"
    tell application "Messages"
        if isChat then
            send outgoingText to chat id destination
        else
            send outgoingText to buddy destination of (first service whose service type is iMessage)
        end if
    end tell
end run
"""
_FILE_SCRIPT = _SCRIPT.replace(b"to item 2 of argv", b"to POSIX file (item 2 of argv) as alias")
# Asking for the app's name or version would need no permission.
_TRIAL_SCRIPT = b'tell application "Messages" to get id of first service whose service type is iMessage\n'
_TRIAL_SECONDS = 8
_NO_ACCOUNT = "Messages has no iMessage account to send from. Sign in under Messages › Settings."
_MOST_OUTPUT = 1_000_000
_NOT_PERMITTED = "(-1743)"
_NO_SUCH_OBJECT = ("(-1728)", "(-1719)")
_NO_ANSWER = ("(-1712)", "(-609)")


class NoSuchRecipient(RetryLater):
    """Messages does not know the chat, or has no iMessage account. Nothing was sent."""


def locate(osascript: str) -> str:
    if program := shutil.which(expanded(osascript)):
        return str(program)
    if sys.platform != "darwin":
        raise GiveUp(f"Sending an iMessage needs a Mac: there is no {osascript} on this machine.")
    raise GiveUp(f"There is no program {osascript}. Correct or remove plugins.imessage.osascript.")


async def send(osascript: str, destination: str, text: str | Path, seconds: float) -> None:
    """`destination` is a chat's GUID or a handle. An error means that nothing was sent; a return proves nothing."""
    script = _FILE_SCRIPT if isinstance(text, Path) else _SCRIPT
    # The destination comes first, so that a text which starts with "-" is not taken for an option.
    argv = (locate(osascript), "-l", "AppleScript", "-", destination, text)
    try:
        ended = await processes.run(argv, seconds=seconds, most_bytes=_MOST_OUTPUT, env=os.environ, feed=script)
    except ToolError as error:
        raise GiveUp(f"{error} Check plugins.imessage.osascript.") from error
    complaint = ended.errors.decode(errors="replace").strip()
    if ended.status is None or ended.status <= 0 or complaint.endswith(_NO_ANSWER):
        return
    if complaint.endswith(_NOT_PERMITTED):
        raise LoginNeeded(_how_to_permit())
    if complaint.endswith(_NO_SUCH_OBJECT):
        raise NoSuchRecipient(_NO_ACCOUNT)
    raise RetryLater(f"Messages did not send it: {shorten(complaint, 200) or 'osascript failed'}")


async def try_control(osascript: str) -> Finding:
    """Asks Messages a question, and sends nothing. The first time, macOS asks the owner whether to allow it."""
    argv = (locate(osascript), "-l", "AppleScript", "-")
    ended = await processes.run(
        argv, seconds=_TRIAL_SECONDS, most_bytes=_MOST_OUTPUT, env=os.environ, feed=_TRIAL_SCRIPT
    )
    complaint = ended.errors.decode(errors="replace").strip()
    if ended.status == 0:
        return Finding("Controlling Messages works.")
    if complaint.endswith(_NOT_PERMITTED):
        return Finding("Controlling Messages fails.", _how_to_permit())
    if complaint.endswith(_NO_SUCH_OBJECT):
        return Finding("Sending would fail.", _NO_ACCOUNT)
    cure = f"If macOS asks whether {grantee()} may control Messages, allow it. Then run `melian doctor` again."
    return Finding(f"Controlling Messages could not be tried: {shorten(complaint, 200) or 'no answer'}.", cure, True)


def _how_to_permit() -> str:
    return (
        "macOS does not let Melian control Messages. In System Settings › Privacy & Security › Automation, "
        f"turn on Messages under {grantee()}."
    )
