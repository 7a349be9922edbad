"""What a server has said of a model. providers/servers/survey.py asks, and all else reads it from here."""

from dataclasses import dataclass

from melian.config.schema import Backend

OLLAMA_PREFIXES = ("ollama/", "ollama_chat/")


@dataclass(frozen=True)
class Facts:
    """None is for what the server did not say."""

    server: str = ""
    """Its name, for the owner."""
    most_tokens: int | None = None
    """The largest window that can be had."""
    usual_tokens: int | None = None
    """The window to use where the owner has set none."""
    prompt_tokens: int | None = None
    """A limit for a while, after the server found a prompt longer than it was estimated."""
    tools: bool | None = None
    vision: bool | None = None
    thinks: bool | None = None
    thinks_in_levels: bool = False
    chats: bool = True
    remote: bool = False
    """The server passes prompts on to another, somewhere else."""
    settled: bool = True
    """If not, the server is asked again before the next call."""

    @property
    def ollama(self) -> bool:
        return self.server == "Ollama"


_known: dict[tuple[str, str | None], Facts] = {}


def facts(backend: Backend) -> Facts:
    unasked = Facts("Ollama" if backend.model.startswith(OLLAMA_PREFIXES) else "", settled=False)
    return _known.get((backend.model, backend.api_base), unasked)


def note(backend: Backend, found: Facts) -> None:
    _known[backend.model, backend.api_base] = found


def context_tokens(backend: Backend) -> int | None:
    """Its window: the owner's figure or the usual one, and never more than the server has."""
    known = facts(backend)
    return min(filter(None, (backend.context_tokens or known.usual_tokens, known.most_tokens)), default=None)


def how_to_widen(backend: Backend) -> str:
    """What the owner can do about a window that is too small, as the end of a sentence."""
    known = facts(backend)
    if not known.most_tokens or context_tokens(backend) != known.most_tokens:
        return "raise its context_tokens in config.toml"
    return {
        "llama.cpp": "start llama.cpp with a larger --ctx-size",
        "LM Studio": "load the model in LM Studio with a longer context",
        "vLLM": "start vLLM with a larger --max-model-len",
    }.get(known.server, "choose a model with a larger window")
