"""[plugins.dev]. project_create needs none of it."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, SecretStr

from melian.sdk.files.folders import expanded


def _whole(path: Path) -> Path:
    if not (whole := expanded(path)).is_absolute():
        raise ValueError("it must be a whole path, starting with / or ~")
    return whole


WholePath = Annotated[Path, AfterValidator(_whole)]


class Settings(BaseModel):
    claude: WholePath | None = None
    api_key: SecretStr | None = None
    model: str | None = None
    max_turns: int = Field(default=30, ge=1)
    max_usd: float = Field(default=2, gt=0, allow_inf_nan=False)
    max_minutes: float = Field(default=30, gt=0, le=1_440)
    allowed_tools: list[str] = ["Bash"]
    env: dict[str, str] = {}
    sandbox: str | None = None
    git: str = "git"
    templates: WholePath | None = None
