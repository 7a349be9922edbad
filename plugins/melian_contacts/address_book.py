"""Who a name means: an alias, or else a card, or else someone written to."""

from collections.abc import Sequence

from melian.sdk import Contact, Context, Row, ToolError
from melian.sdk.choices import which_one
from melian.sdk.services.contacts import Medium
from melian.sdk.text.handles import canonical, is_address
from melian_contacts import aliases, cards
from melian_contacts.people import Handle, Person, key, one_line, words
from melian_contacts.settings import Settings

_WANTED = {"email": "email address", "text": "number"}


class AddressBook:
    """Implements `melian.sdk.Contacts`."""

    def __init__(self, ctx: Context[Settings]) -> None:
        self._ctx = ctx

    async def resolve(self, who: str, medium: Medium) -> Contact:
        who, wanted = one_line(who), _WANTED[medium]
        if address := self._canonical(who):
            if medium == "email" and not is_address(address):
                raise ToolError(f"{address} is a phone number. What is their email address?")
            known = await self._holding(address)
            return Contact(known[0].trusted_name if len(known) == 1 else "", address)
        if not (people := await self.find(who)):
            raise ToolError(f"I don't know who “{who}” is. What is their {wanted}?")
        written = {row["address"] for row in await self._ctx.db.rows("SELECT address FROM contacts_written")}
        best = [(person, person.best_handles(medium, written)) for person in people]
        choices = {handle.address: (person, handle) for person, handles in best for handle in handles}
        if not choices:
            raise ToolError(f"I have no {wanted} for “{who}”. What is it?")
        # A namesake who cannot be reached this way may still be the one who was meant.
        names = {key(choice.name) for choice, _ in choices.values()}
        lacking = [person for person, handles in best if not handles and key(person.name) not in names]
        lines = [f"{person.trusted_name} {handle}".strip() for person, handle in choices.values()]
        lines += [f"{person.name} (no {wanted})" for person in lacking if person.trusted_name]
        if len(lines) > 1:
            raise which(who, lines)
        ((person, handle),) = choices.values()
        return Contact(person.trusted_name, handle.address)

    async def written_to(self, contact: Contact, medium: Medium) -> None:
        if (address := self._canonical(contact.address)) is None:
            return
        name = one_line(contact.name)
        if self._canonical(name) or await self._owners_own(name):
            name = ""
        searched = words(name) + (words(address.partition("@")[0]) if is_address(address) else [])
        # The first name stays, so that nobody can take another by renaming themselves.
        await self._ctx.db.execute(
            """INSERT INTO contacts_written VALUES (?, ?, ?)
               ON CONFLICT DO UPDATE SET name = excluded.name, words = excluded.words WHERE name = ''""",
            (address, name, " ".join(searched)),
        )

    async def find(self, who: str) -> list[Person]:
        """From the first source that has any, even if they have no address of the kind that is wanted."""
        if address := self._canonical(who):
            return await self._holding(address)
        if (own := await self._owners_own(who)) or not (wanted := words(who)):
            return own
        rows = await self._ctx.db.rows("SELECT * FROM contacts_written WHERE instr(words, ?)", (wanted[0],))
        return [_written(row) for row in rows if set(wanted) <= set(row["words"].split())]

    async def everyone(self) -> list[Person]:
        named = [
            Person(alias.name, person.handles, source="alias")
            for alias in (await aliases.every(self._ctx)).values()
            for person in await aliases.people(self._ctx, alias)
        ]
        own = named + await cards.every(self._ctx)
        known = {handle.address for person in own for handle in person.handles}
        rows = await self._ctx.db.rows("SELECT * FROM contacts_written ORDER BY words")
        return own + [_written(row) for row in rows if row["address"] not in known]

    async def _owners_own(self, name: str) -> list[Person]:
        if not name.strip():
            return []
        if alias := (await aliases.every(self._ctx)).get(key(name)):
            return await aliases.people(self._ctx, alias)
        return await cards.named(self._ctx, name)

    async def _holding(self, address: str) -> list[Person]:
        if found := await cards.holding(self._ctx, address):
            return found
        for alias in (await aliases.every(self._ctx)).values():
            if address in map(self._canonical, alias.targets):
                return await aliases.people(self._ctx, alias)
        rows = await self._ctx.db.rows("SELECT * FROM contacts_written WHERE address = ?", (address,))
        return [_written(row) for row in rows]

    def _canonical(self, spelling: str) -> str | None:
        return canonical(spelling, self._ctx.settings.region)


def which(who: str, choices: Sequence[str]) -> ToolError:
    return which_one(f"More than one fits “{who}”. Which do you mean?", choices)


def _written(row: Row) -> Person:
    return Person(row["name"], (Handle(row["address"]),), source="written to")
