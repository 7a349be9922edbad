"""What the tools and `melian contacts list` do."""

from collections.abc import Sequence

from melian.sdk import Context, Listing, ToolError, ToolResult
from melian.sdk.text.handles import canonical
from melian_contacts import aliases, cards
from melian_contacts.address_book import MOST_SHOWN, AddressBook, which
from melian_contacts.people import Person, key, one_line

_NOBODY = ("", "none", "nobody", "no one")


async def find(ctx: Context, who: str) -> ToolResult:
    people = await AddressBook(ctx).find(who := one_line(who))
    shown = people[:MOST_SHOWN]
    lines = [_line(person) for person in shown]
    lines += [f"And {len(people) - len(shown):,} more. Give more of the name."] if len(people) > len(shown) else []
    text = "\n".join(lines) or f"I don't know who “{who}” is. `melian contacts import FILE` reads a vCard file."
    return ToolResult(text, receipt=text, untrusted=any(person.name != person.trusted_name for person in shown))


async def set_alias(ctx: Context, alias: str, who: str) -> str:
    alias, target = one_line(alias), await target_of(ctx, who)
    if target is None:
        await aliases.forget(ctx, alias)
        return f"Forgot the alias “{alias}”."
    await aliases.point(ctx, alias, target)
    return f"“{alias}” now means {target}."


async def target_of(ctx: Context, who: str) -> str | None:
    """A card's whole name, or an address. Anyone without a card is pinned by their address."""
    if key(who := one_line(who)) in _NOBODY:
        return None
    if address := canonical(who, ctx.settings.region):
        return address
    people = await cards.named(ctx, who) or await AddressBook(ctx).find(who)
    if len(people) > 1:
        raise which(who, [f"{person.trusted_name} {_handles(person)}".strip() for person in people])
    if not people or not people[0].handles:
        raise ToolError(f"I don't know who “{who}” is. What is their number or email address?")
    return people[0].name if people[0].source == "card" else people[0].handles[0].address


def listing(people: Sequence[Person]) -> Listing:
    rows = [
        {"name": person.name, "source": person.source, "addresses": [handle.address for handle in person.handles]}
        for person in people
    ]
    lines = [f"{person.source:<11} {_line(person)}" for person in people]
    return Listing(rows, "\n".join(lines) or "There are no contacts. `melian contacts import FILE` reads a vCard file.")


def _line(person: Person) -> str:
    return f"{person.name}: {_handles(person)}" if person.name else _handles(person)


def _handles(person: Person) -> str:
    return ", ".join(map(str, person.handles)) or "no number or address"
