"""[plugins.imessage]."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from melian.sdk.text.handles import Region, is_national, tidy_handle

DATABASE = "~/Library/Messages/chat.db"
OSASCRIPT = "/usr/bin/osascript"


def own_handle(spelling: str) -> str:
    handle = tidy_handle(spelling)
    if handle is None or (handle.isdigit() and not is_national(handle)):
        raise ValueError('it should be a whole phone number, such as "+44 7700 900123", or an email address')
    return handle


def needs_region(owner: list[str]) -> bool:
    return any(map(is_national, owner)) and not any(handle.startswith("+") for handle in owner)


OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Settings(BaseModel):
    owner: Annotated[list[Annotated[str, AfterValidator(own_handle)]], OneOrMany, Field(min_length=1, max_length=20)]
    region: Region | None = None
    database: Path = Path(DATABASE)
    osascript: str = OSASCRIPT

    @model_validator(mode="after")
    def _numbers_have_a_country(self) -> Self:
        if self.region is None and needs_region(self.owner):
            raise ValueError('start the owner\'s number with + and its country code, or add a region such as "GB"')
        return self
