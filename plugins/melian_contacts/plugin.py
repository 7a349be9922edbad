"""Who "Mum" is. It always runs, so all but these declarations is imported at first use."""

from pathlib import Path
from typing import Annotated, Any

from melian.sdk import Contacts, Context, Effect, Erasable, Listing, Plugin, ToolResult
from melian_contacts.settings import Settings

plugin = Plugin(
    "contacts",
    summary="The address book: people's phone numbers and email addresses",
    keywords="contact, address, phone book, phone number, mobile number, cell number",
    examples=[
        "do I have a number for the plumber?",
        "save this person to my contacts",
        "how do I reach Omar Haddad?",
        "find the details of Lena Brown",
        "what do I have on file about my cousin, and where does she live?",
    ],
    settings=Settings,
    migrations=Path(__file__).parent / "migrations",
    erasable=[Erasable("contacts", f"contacts_{table}") for table in ("cards", "aliases", "written")],
)


@plugin.provides(Contacts)
def address_book(ctx: Context) -> Contacts:
    from melian_contacts.address_book import AddressBook

    return AddressBook(ctx)


@plugin.tool(
    effect=Effect.READ,
    examples={
        "what's Priya's phone number?": {"who": "Priya"},
        "look up the email address of my accountant": {"who": "my accountant"},
        "whose number is +44 7700 900123?": {"who": "+44 7700 900123"},
    },
)
async def contacts_find(ctx: Context, who: str) -> ToolResult:
    """Look up someone's numbers and email addresses."""
    from melian_contacts import lookup

    return await lookup.find(ctx, who)


async def _alias_preview(ctx: Context, args: dict[str, Any]) -> str:
    from melian_contacts import lookup

    target = await lookup.target_of(ctx, args["who"])
    return f"Messages for “{args['alias']}” will go to {target}." if target else f"Forget the alias “{args['alias']}”."


@plugin.tool(
    effect=Effect.STEER,
    preview=_alias_preview,
    examples={
        "when I say Mum I mean Jane Doe in my contacts": {"alias": "Mum", "who": "Jane Doe"},
        "the landlord's email address is ana@example.com": {"alias": "the landlord", "who": "ana@example.com"},
        "Tom has a new mobile number, +1 202 555 0143": {"alias": "Tom", "who": "+1 202 555 0143"},
    },
)
async def contacts_alias(
    ctx: Context, alias: str, who: Annotated[str, "a contact, number or email address; 'none' removes it"]
) -> str:
    """Set who a name such as "Mum" means."""
    from melian_contacts import lookup

    return await lookup.set_alias(ctx, alias, who)


@plugin.command("import")
async def import_contacts(ctx: Context, file: Path, encoding: str | None = None, replace: bool = False) -> Listing:
    """Import a vCard or CSV file. With --replace, the cards imported before are dropped."""
    from melian_contacts.importing import import_cards

    return await import_cards(ctx, file, encoding, replace)


@plugin.command("list")
async def list_contacts(ctx: Context) -> Listing:
    """List aliases, cards, and people written to."""
    from melian_contacts import lookup
    from melian_contacts.address_book import AddressBook

    return lookup.listing(await AddressBook(ctx).everyone())
