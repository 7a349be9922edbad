"""The owner's own kinds of note, from knowledge/schemas/*.yaml."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from melian.sdk import Context, MelianError
from melian.sdk.text import front_matter, plain_words, shorten
from melian_knowledge import files
from melian_knowledge.desk import desk_of
from melian_knowledge.settings import Policy, Strategy
from melian_knowledge.watching import SCHEMAS, listing

Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w -]*$", max_length=40)]


def _as_list(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def _described(value: Any) -> Any:
    value = _as_list(value)
    return dict.fromkeys(map(str, value), "") if isinstance(value, list) else value


def _as_word(value: Any) -> Any:
    word = "_".join(plain_words(value)) if isinstance(value, str) else value
    return "both" if word == "keep_both" else word


class Weights(BaseModel):
    model_config = ConfigDict(extra="forbid")

    embedding: float | None = Field(default=None, ge=0, le=1)
    parsing: float | None = Field(default=None, ge=0, le=1)

    @property
    def of_embedding(self) -> float | None:
        if self.parsing is None:
            return self.embedding
        if self.embedding is None:
            return 1 - self.parsing
        return self.embedding / (self.embedding + self.parsing) if self.embedding else 0.0


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    name: Name
    description: str = ""
    triggers: Annotated[list[str], BeforeValidator(_as_list), Field(min_length=1, max_length=200)]
    fields: Annotated[dict[Name, str | None], BeforeValidator(_described), Field(max_length=30)] = {}
    strategy: Annotated[Strategy | None, BeforeValidator(_as_word)] = None
    weights: Weights = Weights()
    policy: Annotated[Policy | None, BeforeValidator(_as_word)] = None
    folder: str = ""


async def current(ctx: Context) -> list[Schema]:
    """As the files stand now. The owner is told of one that is bad, and the rest go on."""
    desk = desk_of(ctx)
    stamps = await asyncio.to_thread(listing, desk.folder / SCHEMAS, (".yaml", ".yml"))
    if stamps != desk.schemas[0]:
        desk.schemas = stamps, *await asyncio.to_thread(_load, desk.folder / SCHEMAS, sorted(stamps))
        for problem in desk.schemas[2]:
            await ctx.host.report(problem)
    return desk.schemas[1]


def matching(schemas: list[Schema], text: str) -> Schema | None:
    """The one with most triggers in the text, as whole words."""
    words = f" {' '.join(plain_words(text[:20_000]))} " if schemas else ""

    def triggered(schema: Schema) -> int:
        return sum(f" {' '.join(wanted)} " in words for each in schema.triggers if (wanted := plain_words(each)))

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
