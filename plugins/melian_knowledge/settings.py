"""[plugins.knowledge], which is optional, and a schema, which overrides it for one kind of note."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from melian.sdk.text import plain_words

SCHEMAS = "schemas"  # their folder

Strategy = Literal["auto", "parallel", "embedding_first", "iterative"]
Policy = Literal["both", "literal", "semantic"]
Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w -]*$", max_length=40)]


class Settings(BaseModel):
    strategy: Strategy = "auto"
    embedding_weight: float | None = Field(None, ge=0, le=1)
    policy: Policy = "both"
    track_seconds: float = Field(3, gt=0, le=20)
    strategy_seconds: float = Field(2, gt=0, le=20)
    refine: bool = True
    refine_after_seconds: float = Field(120, ge=0, le=86_400)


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
