"""What the owner has deleted or replaced, so that learning does not bring it back from the messages that told it."""

from melian.memory import sameness
from melian.memory.embedding.embedder import Embedder
from melian.memory.facts import same_words
from melian.memory.words import stems
from melian.sdk.host.database import Connection
from melian.sdk.text import overlap
from melian.store.database import Store

_ALIKE = 0.6  # a cosine, or a share of the words


def withdraw(db: Connection, kind: str, text: str) -> None:
    db.execute("INSERT INTO withdrawn SELECT ?, ?, coalesce(max(id), 0) FROM turns", (kind, text))


async def was_withdrawn(store: Store, embedder: Embedder, kind: str, text: str, said_in: int, said: str) -> bool:
    """Whether this, in any wording, was taken away after the turn `said_in`, whose words are `said`.

    A wrong yes loses nothing, since the message is still recalled. A wrong no would undo the owner's own act.
    """
    rows = await store.rows("SELECT DISTINCT text FROM withdrawn WHERE turn >= ? AND kind = ?", (said_in, kind))
    gone: list[str] = [row["text"] for row in rows]
    if same_words(text) in map(same_words, gone):
        return True
    gone = [each for each in gone if not _gives_another_value(text, each, said)]
    if any(overlap(stems(text), stems(each)) >= _ALIKE for each in gone):
        return True
    gone = [each for each in gone if embedder.reads(text, each)]
    vectors = await embedder.embed_all([text, *gone]) if gone else []
    return any(vector @ vectors[0] >= _ALIKE for vector in vectors[1:])


def _gives_another_value(text: str, gone: str, said: str) -> bool:
    """A figure that the owner did not say is only the model's way to write the old one, as 15:00 is for 3pm."""
    figures, its_figures = sameness.numbers(text), sameness.numbers(gone)
    new = (figures - its_figures) & sameness.numbers(said)
    return bool(new and its_figures - figures) or sameness.name_different_things(text, gone)
