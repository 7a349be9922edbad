"""`melian setup remarkable`."""

import asyncio
from functools import partial

from melian.sdk import MelianError, ToolError, Wizard
from melian.sdk.text import count
from melian.sdk.wizard import ask_until_valid, typed_path, typed_url
from melian_remarkable.sources import notebooks_in


def guide(wizard: Wizard) -> None:
    wizard.say(
        "For the tablet, plug it in and turn on Settings > Storage > USB web interface, which shows its address."
    )
    tablet = ask_until_valid(wizard, "The tablet's address, or Enter for none", partial(_tablet, wizard), "")
    folder = ask_until_valid(wizard, "A folder of exported notebooks, or Enter for none", partial(_folder, wizard), "")
    if not (tablet or folder):
        raise MelianError("Give the tablet's address or a folder. Nothing was changed.")
    wizard.save(wizard.table | {"source": list(filter(None, [tablet, folder]))})


def _tablet(wizard: Wizard, answer: str) -> str:
    return answer and _tried(wizard, typed_url(answer if "://" in answer else f"http://{answer}"))


def _folder(wizard: Wizard, answer: str) -> str:
    return answer and _tried(wizard, str(typed_path(answer).absolute()))


def _tried(wizard: Wizard, source: str) -> str:
    try:
        wizard.say(f"Found {count(len(asyncio.run(notebooks_in(source))), 'notebook')} in {source}.")
    except ToolError as error:
        if not wizard.confirm(f"{error} Keep it anyway?"):
            raise MelianError("It was left out.") from None
    return source
