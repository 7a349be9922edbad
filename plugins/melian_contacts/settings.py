"""[plugins.contacts], which is optional."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from melian.sdk.text.handles import Region

Target = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=254)]
OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Settings(BaseModel):
    region: Region | None = None
    aliases: dict[str, Annotated[list[Target], OneOrMany, Field(min_length=1)]] = {}
