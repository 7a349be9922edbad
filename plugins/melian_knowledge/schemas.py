"""The owner's own kinds of note, from knowledge/schemas/*.yaml."""

import asyncio
from pathlib import Path

from pydantic import ValidationError

from melian.sdk import MelianError
from melian.sdk.text import front_matter, plain_words, shorten, spaced_words
from melian_knowledge import files
from melian_knowledge.settings import SCHEMAS, Schema
from melian_knowledge.stamps import listing
from melian_knowledge.state import KnowledgeContext


async def current(ctx: KnowledgeContext) -> list[Schema]:
    """As the files stand now. The owner is told of one that is bad, and the rest go on."""
    folder = ctx.state.folder / SCHEMAS
    stamps = await asyncio.to_thread(listing, folder, (".yaml", ".yml"))
    if stamps != ctx.state.schema_stamps:
        ctx.state.schemas, ctx.state.schema_problems = await asyncio.to_thread(_load, folder, sorted(stamps))
        ctx.state.schema_stamps = stamps
        for problem in ctx.state.schema_problems:
            await ctx.host.report(problem)
    return ctx.state.schemas


def matching(schemas: list[Schema], text: str) -> Schema | None:
    """The one with most triggers in the text, as whole words."""
    words = spaced_words(text[:20_000]) if schemas else ""

    def triggered(schema: Schema) -> int:
        return sum(spaced_words(each) in words for each in schema.triggers if plain_words(each))

    best = max(schemas, key=triggered, default=None)
    return best if best and triggered(best) else None


def _load(folder: Path, names: list[str]) -> tuple[list[Schema], list[str]]:
    good, problems = [], []
    for name in names:
        try:
            written = front_matter.load(files.read(folder / name))
            given = {key.lower(): value for key, value in written.items() if value is not None}
            good.append(Schema.model_validate({"name": Path(name).stem} | given))
        except ValidationError as error:
            why = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            problems.append(f"The schema {files.shown(name)} is not in use. {shorten(why, 300)}.")
        except MelianError as error:
            problems.append(f"The schema {files.shown(name)} is not in use. {error}")
    return good, problems
