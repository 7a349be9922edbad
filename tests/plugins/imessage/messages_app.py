"""Stands in for Messages, as a process of its own. `write FOLDER` takes orders; `osascript FOLDER ...` sends a text.

It imports only the standard library, so that it starts quickly.
"""

import json
import os
import re
import sqlite3
import sys
import time
from pathlib import Path

APPLE_EPOCH = 978_307_200


def attributed_body(text, mutable=False):
    data = text.encode()
    if len(data) < 0x80:
        length = bytes([len(data)])
    elif len(data) < 0x8000:
        length = b"\x81" + len(data).to_bytes(2, "little")
    else:
        length = b"\x82" + len(data).to_bytes(4, "little")
    return b"".join(
        [
            b"\x04\x0bstreamtyped\x81\xe8\x03\x84\x01@\x84\x84",
            b"\x84\x19NSMutableAttributedString\x00" * mutable,
            b"\x84\x84"[not mutable :] + b"\x12NSAttributedString\x00\x84\x84\x08NSObject\x00\x85\x92\x84\x84",
            b"\x84\x0fNSMutableString\x01\x84" * mutable,
            b"\x84\x08NSString\x01" + (b"\x95" if mutable else b"\x94") + b"\x84\x01+",
            length + data,
            b"\x86\x84\x02iI\x01\x05\x92\x84\x84\x84\x0cNSDictionary\x00\x94\x84\x01i\x01\x92\x84\x96\x96",
            b"\x1d__kIMMessagePartAttributeName\x86\x86\x86",
        ]
    )


class Messages:
    def __init__(self, folder):
        self.folder = Path(folder)
        new = not (self.folder / "chat.db").exists()
        self.db = sqlite3.connect(self.folder / "chat.db", timeout=30)
        self.db.execute("PRAGMA synchronous = OFF")
        if new:
            self.db.executescript(Path(__file__).with_name("schema.sql").read_text())

    @property
    def state(self):
        return json.loads((self.folder / "state.json").read_text())

    def sql(self, statement, parameters=()):
        return self.db.execute(statement, parameters).fetchall()

    def insert(self, table, **columns):
        statement = f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self.db.execute(statement, list(columns.values())).lastrowid

    def date(self, ago=0):
        return int(((self.state["now"] or time.time()) - ago - APPLE_EPOCH) * 1e9)

    def handle(self, address, service):
        self.insert("handle", id=address, service=service)
        return self.sql("SELECT ROWID FROM handle WHERE id = ? AND service = ?", (address, service))[0][0]

    def chat(self, address, service="iMessage", group=None):
        identifier = f"chat{int.from_bytes(group.encode()) % 10**12}" if group else address
        guid = f"{self.state['guid_prefix'] or service};{'+' if group else '-'};{identifier}"
        style = 43 if group else 45
        self.insert(
            "chat", guid=guid, style=style, chat_identifier=identifier, service_name=service, display_name=group
        )
        chat = self.sql("SELECT ROWID FROM chat WHERE guid = ?", (guid,))[0][0]
        self.insert("chat_handle_join", chat_id=chat, handle_id=self.handle(address, service))
        return chat

    def join(self, row, address, service="iMessage", group=None):
        date = self.sql("SELECT date FROM message WHERE ROWID = ?", (row,))[0][0]
        self.insert("chat_message_join", chat_id=self.chat(address, service, group), message_id=row, message_date=date)

    def attach(self, row, path, **columns):
        details = {"transfer_name": Path(path).name, "transfer_state": 5} | columns
        attachment = self.insert("attachment", guid=os.urandom(16).hex(), filename=path, **details)
        self.insert("message_attachment_join", message_id=row, attachment_id=attachment)

    def add(self, address, body, from_me=False, service="iMessage", group=None, joined=True, ago=0, files=(), **more):
        """One row in the chat with `address`. `more` sets any column, and gives bytes in hex."""
        columns = {
            "guid": os.urandom(16).hex().upper(),
            "attributedBody": attributed_body("\ufffc" * len(files) + body).hex() if body or files else None,
            "handle_id": 0 if from_me else self.handle(address, service),
            "service": service,
            "date": self.date(ago),
            "is_from_me": from_me,
            "is_sent": from_me,
            "cache_has_attachments": bool(files),
        } | more
        columns["attributedBody"] = columns["attributedBody"] and bytes.fromhex(columns["attributedBody"])
        row = self.insert("message", **columns)
        if joined:
            self.join(row, address, service, group)
        for path in files:
            self.attach(row, path)
        return row

    def to_self(self, address, body, **more):
        shape = self.state["shape"]
        outgoing = self.add(address, "", True) if shape == "blank twin" else self.add(address, body, True, **more)
        return [outgoing, self.add(address, body, False, **more)] if "twin" in shape else [outgoing]

    def fill(self, rows, people=500):
        """Old history, ten minutes apart."""
        addresses = [f"+1202555{number:04}" for number in range(people)]
        chats = [(self.chat(address), self.handle(address, "iMessage")) for address in addresses]
        first, now = self.sql("SELECT coalesce(max(ROWID), 0) + 1 FROM message")[0][0], self.date()
        for row in range(first, first + rows):
            (chat, handle), date = chats[row % people], now - (first + rows - row) * 600 * 10**9
            self.db.execute(
                "INSERT INTO message (ROWID, guid, attributedBody, handle_id, service, date) VALUES (?, ?, ?, ?, ?, ?)",
                (row, f"OLD-{row:032}", attributed_body(f"an old message, number {row}"), handle, "iMessage", date),
            )
            self.db.execute("INSERT INTO chat_message_join VALUES (?, ?, ?)", (chat, row, date))


def write(folder):
    messages = Messages(folder)
    for line in sys.stdin:
        method, arguments, options = json.loads(line)
        with messages.db:
            result = getattr(messages, method)(*arguments, **options)
        print(json.dumps(result), flush=True)


def osascript(folder, *arguments):
    messages, script = Messages(folder), sys.stdin.read()
    if arguments == ("-l", "AppleScript", "-") and "send" not in script:
        refused = messages.state["fault"] == "not permitted"
        sys.exit("0:1: execution error: Not authorized to send Apple events to Messages. (-1743)" if refused else 0)
    *options, destination, text = arguments
    assert options == ["-l", "AppleScript", "-"] and script.startswith("on run argv"), arguments
    state, address, service = messages.state, destination, "iMessage"
    if ";" in destination:
        chats = messages.sql("SELECT chat_identifier, service_name FROM chat WHERE guid = ?", (destination,))
        if not chats or state["fault"] == "forgets chats":
            sys.exit(f'0:1: execution error: Messages got an error: Can’t get chat id "{destination}". (-1728)')
        address, service = chats[0]
    if state["fault"] == "not permitted":
        sys.exit("0:1: execution error: Not authorized to send Apple events to Messages. (-1743)")
    with messages.db:
        if "POSIX file" in script:
            _leave_file(messages, address, text)
        else:
            _leave_rows(messages, address, service, text)
    with (messages.folder / "sent.jsonl").open("a") as log:
        log.write(json.dumps({"to": address, "text": text, "destination": destination, "script": script}) + "\n")
    while messages.state["fault"] in ("hangs after", "hangs before"):
        time.sleep(0.02)


def _leave_file(messages, address, path):
    """Messages is sandboxed: it accepts a file from any other folder, and then fails to send it."""
    if not Path(path).is_relative_to(messages.folder) or messages.state["fault"] == "refuses files":
        messages.add(address, "", True, files=[path], is_sent=0, error=25)
    elif address in messages.state["own"]:
        messages.to_self(address, "", files=[path])
    else:
        messages.add(address, "", True, files=[path])


def _leave_rows(messages, address, service, text):
    state = messages.state
    if state["fault"] in ("ghost", "hangs before"):
        messages.add(address, "", True, "SMS", joined=False)
    elif state["fault"] == "undeliverable":
        messages.add(address, text, True, service, is_sent=0, error=22)
    elif state["fault"] == "offline":
        messages.add(address, text, True, service, is_sent=0)
    else:
        for piece in filter(str.strip, re.split(r"\s*(https?://\S+)\s*", text)):
            if address in state["own"]:
                messages.to_self(address, piece)
            else:
                messages.add(address, piece, True, service)


if __name__ == "__main__":
    {"write": write, "osascript": osascript}[sys.argv[1]](*sys.argv[2:])
