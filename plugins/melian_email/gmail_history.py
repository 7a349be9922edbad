"""Follows a Gmail inbox through its history of changes. A cursor holds a history id."""

import asyncio

from melian.sdk.google.api import Api, Refused
from melian_email.backend import Arrival, News

_PREFIX = "gmail:"  # an account that was IMAP before has a cursor of another kind


class History:
    def __init__(self, api: Api, poll_seconds: float) -> None:
        self._api, self._poll_seconds = api, poll_seconds

    async def news(self, cursor: str | None) -> News:
        if cursor and cursor.startswith(_PREFIX):
            try:
                return await self._since(cursor)
            except Refused as error:
                if not _has_expired(error):
                    raise
        profile = await self._api.call("users.getProfile", userId="me")
        return News([], _PREFIX + profile["historyId"], afresh=True)

    async def wait(self, cursor: str) -> None:
        """Returns at any change to the mailbox, so that the cursor keeps up and does not expire."""
        start = cursor.removeprefix(_PREFIX)
        while True:
            await asyncio.sleep(self._poll_seconds)
            try:
                page = await self._api.call("users.history.list", userId="me", startHistoryId=start, maxResults=1)
            except Refused as error:
                if _has_expired(error):
                    return
                raise
            if page["historyId"] != start:
                return

    async def _since(self, cursor: str) -> News:
        arrivals: dict[str, Arrival] = {}
        before = latest = cursor
        async for page in self._api.pages(
            "users.history.list",
            userId="me",
            startHistoryId=cursor.removeprefix(_PREFIX),
            historyTypes=["messageAdded"],
            labelId="INBOX",
            maxResults=500,
        ):
            for record in page.get("history", []):
                after = _PREFIX + record["id"]
                messages = [added["message"] for added in record.get("messagesAdded", [])]
                refs = [message["id"] for message in messages if "INBOX" in message.get("labelIds", ["INBOX"])]
                for ref in refs:
                    # A record can hold several mails, and is passed only with its last.
                    arrivals.setdefault(ref, Arrival(ref, after if ref == refs[-1] else before))
                before = after
            latest = _PREFIX + page["historyId"]
        return News(list(arrivals.values()), latest)


def _has_expired(error: Refused) -> bool:
    return error.status == 404
