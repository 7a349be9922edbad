"""How soon a mail starts its turn, and what listing a large inbox costs: `python -m benchmarks.mail`.

A real daemon talks to a real Dovecot on loopback. What it fetched is read from Dovecot's own log.
"""

import argparse
import logging
import re
import statistics
import time
from datetime import UTC, datetime

from benchmarks.figures import report
from benchmarks.measuring import timed
from benchmarks.scratch import scratch_daemon
from melian.sdk.testing import ScriptedModel
from tests.plugins.email.servers import AUTHSERV_ID, Mailbox, Provider, letter, vouched, wait_until_listening
from tests.support.harness import eventually

LISTINGS = 5
PAUSE_SECONDS = 4  # for the last reply to go, and the server to fall quiet


def seconds_to_turn(mail: Mailbox, turns: int) -> list[float]:
    """From just before a mail is handed to the server, until the model is asked."""
    owner, asked, seconds = "owner@example.test", [], []
    channel = {"owner": [owner], "authserv_id": AUTHSERV_ID}
    with ScriptedModel(lambda _: asked.append(time.perf_counter()) or "OK.") as model, scratch_daemon(model) as daemon:
        daemon.configure(plugins={"email": {"accounts": [mail.account()], "channel": channel}})
        daemon.start().ask("how far is it from Lisbon to Porto?")  # loads the embedder
        wait_until_listening(daemon)
        with mail.client() as client:
            for number in range(turns):
                time.sleep(PAUSE_SECONDS)
                asked.clear()
                text = f"what could I cook for {number + 2} people?"
                raw = vouched(letter("", text, sender=owner, to=mail.address, date=datetime.now(UTC)))
                started = time.perf_counter()
                client.append("INBOX", raw)
                seconds.append(eventually(lambda: asked)[0] - started)
    return seconds


def cost_of_listing(mail: Mailbox) -> None:
    listings = []
    with ScriptedModel() as model, scratch_daemon(model) as daemon:
        daemon.configure(plugins={"email": {"accounts": [mail.account()]}})
        daemon.start()
        times = [timed(lambda: listings.append(daemon.call("email_list_unread"))) for _ in range(LISTINGS)]
    (line,) = eventually(lambda: mail.provider.log_lines(f"imap({mail.address})", "Connection closed"))
    counts = {name: int(value) / LISTINGS for name, value in re.findall(r"(\w+)=(\d+)", line)}
    report("The first time", times[0], "ms", chart="Listing the unread")
    report("Afterwards", statistics.median(times[1:]), "ms", chart="Listing the unread")
    report("Headers fetched for a listing", counts["hdr_count"], at_most=listings[-1]["result"].count("#"))
    report("Bodies fetched for a listing", counts["body_count"], at_most=0)
    report("Received for a listing", counts["out"] / 1000, "kB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mails", type=int, default=50_000)
    parser.add_argument("--turns", type=int, default=10)
    options = parser.parse_args()
    logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd warns about its own code
    with Provider() as provider:
        mail = provider.mailbox()
        mail.fill(options.mails)
        provider.doveadm("mailbox", "status", "-u", mail.address, "unseen", "INBOX")  # a real server has its index
        cost_of_listing(mail)
        for name, mailbox in (("Small inbox", provider.mailbox()), (f"Inbox of {options.mails:,}", mail)):
            seconds, chart = seconds_to_turn(mailbox, options.turns), "From a new mail to its turn"
            report(f"{name}, median", statistics.median(seconds), "s", at_most=1, chart=chart)
            report(f"{name}, slowest", max(seconds), "s", chart=chart)


if __name__ == "__main__":
    main()
