import os
import re

from pydantic import BaseModel, Field, field_validator

from melian.sdk import Context


def is_tablet(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


class Settings(BaseModel):
    source: list[str] = Field(min_length=1)
    """The tablet's URL or a folder of exports. Several are tried in order."""

    @field_validator("source", mode="before")
    @classmethod
    def _whole(cls, value: object) -> list[str]:
        sources = [str(each).strip() for each in (value if isinstance(value, list) else [value])]
        sources = [f"http://{each}" if re.fullmatch(r"[\d.]{7,}(:\d+)?/?", each) else each for each in sources]
        sources = [os.path.expanduser(each) for each in sources]  # noqa: PTH111 (never raises)
        if wrong := [each for each in sources if not (is_tablet(each) or each.startswith("/"))]:
            raise ValueError(f'"{wrong[0]}" must be the tablet\'s URL, or a whole path such as "~/reMarkable"')
        return sources


RemarkableContext = Context[Settings, None]
