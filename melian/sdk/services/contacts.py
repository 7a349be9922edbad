"""Who "Mum" is. A plugin provides this, and others get it from `ctx.host.service(Contacts)`."""

from dataclasses import dataclass
from typing import Literal, Protocol

Medium = Literal["email", "text"]


@dataclass(frozen=True)
class Contact:
    name: str
    address: str


class Contacts(Protocol):
    async def resolve(self, who: str, medium: Medium) -> Contact:
        """An address or a number stands for itself. Raises `ToolError`, as a question, if none or several fit."""

    async def written_to(self, contact: Contact, medium: Medium) -> None:
        """Note someone that the owner has written to, so that their name resolves from now on."""
