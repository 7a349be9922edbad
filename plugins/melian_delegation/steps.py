"""A workflow's steps. A condition is data, and nothing in it is ever evaluated as code."""

import re
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from melian.sdk import Tier
from melian.sdk.text import spaced_words

_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")
_STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class Condition(BaseModel):
    model_config = _STRICT

    step: str
    test: Literal["contains", "lacks", "equals"] = "contains"
    text: str

    def holds(self, answer: str) -> bool:
        """By whole words, in any letter case, so that "no" is not found in "know"."""
        said, wanted = spaced_words(answer), spaced_words(self.text)
        return said == wanted if self.test == "equals" else (wanted in said) == (self.test == "contains")


class Step(BaseModel):
    model_config = _STRICT

    id: str = Field(pattern=r"^[\w-]+$")
    prompt: str = Field(description="{id} stands for that step's answer")
    after: list[str] = []
    only_if: Condition | None = None
    tier: Tier = "light"

    def named(self, ids: set[str]) -> set[str]:
        return set(_PLACEHOLDER.findall(self.prompt)) & ids

    def needs(self, ids: set[str]) -> set[str]:
        return {*self.after, *self.named(ids), *([self.only_if.step] if self.only_if else [])}

    def filled(self, answers: Mapping[str, str]) -> str:
        """In one pass, so braces in an answer stay text. Answers that it waits for but does not name are added."""
        prompt = _PLACEHOLDER.sub(lambda found: answers.get(found[1], found[0]), self.prompt)
        unnamed = [name for name in self.after if answers[name] and name not in self.named(set(answers))]
        return "\n\n".join([prompt, *(f"{name}:\n{answers[name]}" for name in unnamed)])
