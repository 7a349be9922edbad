"""The owner's request to erase some words. The preview and the erasure make the same search."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from melian.agent.tools.registry import Registry
from melian.config.home import Home
from melian.config.schema import Config
from melian.daemon.background.upkeep import Upkeep
from melian.daemon.backup.daily import DailyBackup
from melian.daemon.backup.folder import all_dailies
from melian.daemon.erasing import copies
from melian.daemon.erasing.files import UNREAD, FileSearch, deleting
from melian.daemon.plugins.installed import installed
from melian.memory import facts
from melian.memory.memory import Memory
from melian.memory.words import stems
from melian.sdk import Connection, Erasable, MelianError, Phrase, Trace, Vision
from melian.sdk.retrying import in_words
from melian.sdk.text import decode
from melian.store import conversations, erasure
from melian.store.database import Store
from melian.store.migrations import backups

_SAMPLES = 10
_MOST_UNREAD = 20
_MOST_SPELLINGS = 5
_DAILY, _BEFORE_UPGRADES = "daily backups", "copies made before upgrades"


@dataclass
class _Survey:
    found: erasure.Found
    things: list[Trace]
    copies: list[Trace]
    """These go last."""


@dataclass
class Eraser:
    _home: Home
    _config: Callable[[], Config]
    _store: Store
    _registry: Registry
    _memory: Memory
    _upkeep: Upkeep
    _daily: DailyBackup
    _previewed: FileSearch | None = None

    async def erase(self, phrase: str, really: bool) -> dict[str, Any]:
        words, erasable = Phrase(phrase), _erasable()
        async with self._upkeep.reading, self._daily.busy:
            search, self._previewed = self._previewed, None
            if not (really and search and search.phrase.typed == phrase):
                search = FileSearch(self._home, words, self._registry.service(Vision))
            survey = await self._survey(search, erasable)
            if not really:
                self._previewed = search
                return _report(survey, None)
            if survey.found.in_an_open_turn:
                raise MelianError(erasure.STILL_OPEN)
            survey.things = [await _attempt(trace) for trace in survey.things]
            await self._store.transaction(_erase_from_the_store, words, erasable)
            await self._store.run(erasure.rewrite, self._store.path)
            self._memory.embedder.forget()
            survey.copies, fresh = await self._replace_copies(survey.copies)
            return _report(survey, fresh)

    async def _survey(self, search: FileSearch, erasable: Sequence[Erasable]) -> _Survey:
        phrase, things, seen_to = search.phrase, list[Trace](), set[str]()
        for name, context in list(self._registry.running.items()):
            if declared := self._registry.plugins[name].erases:
                try:
                    things += await declared.function(context, phrase)
                    seen_to.update(declared.tables)
                except Exception as error:  # one plugin's fault must not keep the words everywhere else
                    things.append(Trace("plugins", name, remark=f"It could not be searched: {in_words(error)}"))
        found = await self._store.run(erasure.find, phrase, erasable, seen_to)
        things += await search.traces({trace.place for trace in things}, found.pictures)
        found.spellings.update(search.spellings)
        things += [Trace("tables", table, remark="Delete it with its plugin's tools.") for table in found.elsewhere]
        things += [Trace("conversations", name, remark="Its name cannot be changed.") for name in found.conversations]
        typed = self._home.input_history
        if typed.exists() and phrase.is_in(decode(await asyncio.to_thread(typed.read_bytes))):
            things.append(Trace("input history", typed.name, deleting(typed), "All of it goes."))
        staying = {trace.place for trace in things if not trace.erase}
        return _Survey(found, things, await self._copies(search, erasable, staying))

    async def _copies(self, search: FileSearch, erasable: Sequence[Erasable], staying: set[str]) -> list[Trace]:
        home, found = self._home, []
        dailies = [path for _, path in await asyncio.to_thread(all_dailies, home, self._config().backup)]
        for path in dict.fromkeys([*dailies, *await asyncio.to_thread(copies.backups_in, home)]):
            if (holds := await copies.backup_holds(path, home, search, erasable, staying)) is None:
                found.append(Trace(UNREAD, str(path), remark="This backup is damaged."))
            elif holds and path in dailies:
                found.append(Trace(_DAILY, str(path), deleting(path)))
            elif holds:
                found.append(Trace("files", str(path), remark="Make this backup again, or delete it."))
        for path in [*backups(home.database), *sorted(home.aside.rglob("*"))]:
            if path.is_file() and await asyncio.to_thread(copies.copy_holds, path, search.phrase, erasable):
                if path.is_relative_to(home.aside):  # it may be all that is left of the days after a backup
                    found.append(Trace("files", search.name_of(path), remark="Delete it once you no longer need it."))
                else:
                    found.append(Trace(_BEFORE_UPGRADES, path.name, deleting(path)))
        return found

    async def _replace_copies(self, old: list[Trace]) -> tuple[list[Trace], Path | None]:
        """A new backup comes first, so that there is never a moment with none."""
        kinds, fresh = {trace.kind for trace in old}, None
        if _DAILY in kinds or (_BEFORE_UPGRADES in kinds and self._config().backup.daily):
            try:
                fresh = await self._daily.make_one()
            except (MelianError, OSError) as error:
                why = f"It was kept, since no new backup could be made: {in_words(error)} Then erase again."
                return [replace(trace, erase=None, remark=why) if trace.erase else trace for trace in old], None
        return [trace if trace.place == str(fresh) else await _attempt(trace) for trace in old], fresh


def _erase_from_the_store(db: Connection, phrase: Phrase, erasable: Sequence[Erasable]) -> None:
    """A message may have told a fact or a trait in other words. It is no longer recalled unasked, or learnt from."""
    holding, wordings = erasure.lessons(db, phrase)
    for fact in holding:
        facts.silence_messages(db, fact, None)
    going = [stems(wording) for wording in wordings]
    for turn, conversation, text in erasure.unread_turns(db, phrase):
        if any(len(lesson & stems(text)) * 2 > len(lesson) for lesson in going):
            conversations.note_learned(db, conversation, turn)
    erasure.erase(db, phrase, erasable)


def _erasable() -> list[Erasable]:
    """Whether or not their plugins are running."""
    return [
        each
        for plugin in installed().values()
        for each in (*plugin.erasable, *(Erasable(table.replace("_", " "), table) for table in plugin.histories))
    ]


async def _attempt(trace: Trace) -> Trace:
    """One that fails becomes one that stays."""
    try:
        if trace.erase:
            await trace.erase()
    except Exception as error:
        return replace(trace, erase=None, remark=f"It could not be erased: {in_words(error)}")
    return trace


def _report(survey: _Survey, backup: Path | None) -> dict[str, Any]:
    found, traces = survey.found, [*survey.things, *survey.copies]
    going = [_described(Trace(kind, text)) for kind, texts in found.rows.items() for text in texts]
    going += [_described(trace) for trace in traces if trace.erase]
    unread = [_described(trace) for trace in traces if trace.kind == UNREAD]
    samples = dict.fromkeys(text for texts in found.memories.values() for text in texts[:_SAMPLES] if text)
    return {
        "counts": {kind: len(texts) for kind, texts in found.memories.items()}
        | Counter(each["kind"] for each in going),
        "samples": list(samples)[:_SAMPLES],
        "going": going,
        "left": [_described(trace) for trace in traces if not trace.erase and trace.kind != UNREAD],
        "unread": unread[:_MOST_UNREAD],
        "more_unread": max(len(unread) - _MOST_UNREAD, 0),
        "elsewhere": found.elsewhere,
        "spellings": [words for words, _ in found.spellings.most_common(_MOST_SPELLINGS)],
        "backup": backup and str(backup),
    }


def _described(trace: Trace) -> dict[str, str]:
    return {"kind": trace.kind, "place": trace.place, "remark": trace.remark}
