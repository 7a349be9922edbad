"""Takes in another assistant's memory. It only adds, and what it has added once it never adds again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from melian.config.home import Home
from melian.config.schema import Config
from melian.daemon.rpc.protocol import Client
from melian.memory.archive import LONGEST_FACT
from melian.memory.facts import same_words
from melian.memory.memory import Memory
from melian.memory.search.engine import FACTS
from melian.memory.versions import set_fact, set_section
from melian.sdk import Clock, Connection
from melian.sdk.text import estimate_tokens
from melian.store.database import Store

PERSONA_TOKENS = 300
_PERSONA_OPENS = "You are a personal assistant."

Entries = list[Annotated[str, Field(min_length=1, max_length=LONGEST_FACT)]]


@dataclass(frozen=True, eq=False)
class Adoption:
    home: Home
    store: Store
    memory: Memory
    clock: Clock
    config: Callable[[], Config]

    async def memory_adopt(
        self,
        client: Client,
        source: Annotated[str, Field(pattern=r"^[a-z]{1,20}$")],
        profile: Entries,
        facts: Entries,
        persona: Entries,
        really: bool = False,
    ) -> dict[str, Any]:
        """Without `really`, only say what would be added."""
        section, now, cap = f"from_{source}", self.clock.now().timestamp(), self.config().memory.core_tokens

        def adopt(db: Connection) -> dict[str, Any]:
            known = _ever_held(db)
            about, others = _new(profile, known), _new(facts, known)
            core = about[: _fitting(about, _room(db, section, cap))]
            kept = about[len(core) :] + others
            if really and core:
                set_section(db, section, "\n".join(core), now)
            for fact in kept if really else []:
                set_fact(db, None, fact, now)
            return {"section": section, "core": core, "facts": kept, "known": len(profile + facts) - len(core + kept)}

        plan = await self.store.transaction(adopt)
        plan["persona"] = self._adopt_persona(persona, really)
        if really:
            await self.memory.embedder.settled()
            await self.memory.index.catch_up()
        return plan

    def _adopt_persona(self, entries: list[str], really: bool) -> dict[str, Any]:
        path = self.home.personality / "persona.md"
        fitting = _fitting(entries, PERSONA_TOKENS - estimate_tokens(_PERSONA_OPENS))
        taken = path.exists() or path.is_symlink()
        text = "\n".join([_PERSONA_OPENS, *entries[:fitting]]) if fitting and not taken else ""
        if really and text:
            with path.open("x", encoding="utf-8") as file:
                file.write(f"{text}\n")
        cut = 0 if taken else len(entries) - fitting
        return {"text": text, "tokens": estimate_tokens(text), "cut": cut, "kept_own": taken and bool(entries)}


def _ever_held(db: Connection) -> set[str]:
    """Earlier versions count, so that what the owner has since reworded or forgotten does not come back."""
    rows = db.execute(
        """SELECT text FROM entries WHERE collection = ? UNION ALL SELECT text FROM core_memory
           UNION ALL SELECT after FROM memory_versions WHERE after IS NOT NULL""",
        (FACTS,),
    )
    return {same_words(line) for (text,) in rows for line in text.splitlines()}


def _new(entries: list[str], known: set[str]) -> list[str]:
    new = []
    for entry in entries:
        if (key := same_words(entry)) not in known:
            known.add(key)
            new.append(" ".join(entry.split()))
    return new


def _room(db: Connection, section: str, cap: int) -> int:
    """Half of what is free, so that Melian can still learn. None once the section has been the owner's to edit."""
    sections = dict(map(tuple, db.execute("SELECT section, text FROM core_memory")))
    written = db.execute("SELECT 1 FROM memory_versions WHERE kind = 'core' AND name = ?", (section,)).fetchone()
    if written or section in sections:
        return 0
    return (cap - sum(estimate_tokens(f"{name}: {text}") for name, text in (sections | {section: ""}).items())) // 2


def _fitting(entries: list[str], tokens: int) -> int:
    for number, entry in enumerate(entries):
        if (tokens := tokens - estimate_tokens(f"{entry}\n")) < 0:
            return number
    return len(entries)
