"""Imported cards, as they are stored."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from melian.sdk import Connection, Context, MelianError, Row
from melian.sdk.text.handles import canonical
from melian_contacts.people import Handle, Person, key
from melian_contacts.settings import Settings

MOST_CARDS = 50_000
_MOST_UNDER_ONE_NAME = 500
_SPELT_ALIKE = 5  # this many last characters survive any spelling, so they narrow a search
_json = partial(json.dumps, ensure_ascii=False)


async def every(ctx: Context[Settings]) -> list[Person]:
    return [_person(ctx, row) for row in await ctx.db.rows("SELECT * FROM contacts_cards ORDER BY words, rowid")]


async def named(ctx: Context[Settings], name: str) -> list[Person]:
    """Those with exactly this name or, failing that, all that answer to it."""
    wanted = key(name).split()
    rows = await ctx.db.rows("SELECT * FROM contacts_cards WHERE instr(words, ?)", (max(wanted, key=len),))
    cards = [_person(ctx, row) for row in rows]
    exact = [card for card in cards if key(card.name) == key(name)]
    return exact or [card for card in cards if card.answers_to(wanted)]


async def holding(ctx: Context[Settings], address: str) -> list[Person]:
    rows = await ctx.db.rows("SELECT * FROM contacts_cards WHERE instr(handles, ?)", (address[-_SPELT_ALIKE:],))
    return [card for row in rows if address in _addresses(card := _person(ctx, row))]


async def merge(ctx: Context[Settings], cards: Sequence[Person], *, replace: bool) -> tuple[int, int]:
    """Cards with the same name and a number or address in common are one person. Counts the added and updated."""

    def work(db: Connection) -> tuple[int, int]:
        before = [] if replace else [_person(ctx, row) for row in db.execute("SELECT * FROM contacts_cards")]
        by_name: defaultdict[str, list[Person]] = defaultdict(list)
        for card in (*before, *cards):
            namesakes, addresses = by_name[key(card.name)], _addresses(card)
            same = [other for other in namesakes if addresses & _addresses(other)]
            namesakes[:] = [*(other for other in namesakes if other not in same), _joined([*same, card])]
            if sum(len(other.handles) for other in namesakes) > _MOST_UNDER_ONE_NAME:
                raise MelianError(
                    f"Over {_MOST_UNDER_ONE_NAME} numbers and addresses are filed under “{card.name}”. "
                    "Remove or rename those cards, and import again."
                )
        after = [card for namesakes in by_name.values() for card in namesakes]
        if len(after) > MOST_CARDS:
            raise MelianError(f"There can be {MOST_CARDS:,} cards at most. Import fewer, or add --replace.")
        db.execute("DELETE FROM contacts_cards")
        db.executemany("INSERT INTO contacts_cards VALUES (?, ?, ?, ?)", map(_row, after))
        added = max(len(after) - len(before), 0)
        return added, len(set(after) - set(before)) - added

    return await ctx.db.transaction(work)


def _joined(cards: Sequence[Person]) -> Person:
    """The last one's name and labels win."""
    handles = {handle.address: handle for card in cards for handle in card.handles}
    nicknames = {nickname for card in cards for nickname in card.nicknames}
    return Person(cards[-1].name, tuple(sorted(handles.values())), tuple(sorted(nicknames)))


def _addresses(card: Person) -> set[str]:
    return {handle.address for handle in card.handles}


def _row(card: Person) -> tuple[str, str, str, str]:
    searched = " ".join(map(key, (card.name, *card.nicknames)))
    return card.name, _json(card.nicknames), searched, _json(card.handles)


def _person(ctx: Context[Settings], row: Row) -> Person:
    """A national number is read now, since the region may have been set after the import."""
    handles = (
        Handle(canonical(address, ctx.settings.region) or address if address.isdigit() else address, label, preferred)
        for address, label, preferred in json.loads(row["handles"])
    )
    return _joined([Person(row["name"], tuple(handles), tuple(json.loads(row["nicknames"])))])
