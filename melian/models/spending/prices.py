"""What a call costs: by the owner's own figures, or by LiteLLM's list, or else at a cautious price."""

from dataclasses import dataclass

from melian.config.schema import Backend
from melian.models.model_list import listing
from melian.models.routes import is_local

CAUTIOUS_USD_PER_MILLION = {"input": 5, "output": 25}  # as much as the large providers' best models
_CACHE_WRITE = 1.25  # times plain input, at both Anthropic and OpenAI


@dataclass(frozen=True)
class Price:
    """US dollars a token."""

    input: float = 0.0
    cached_input: float = 0.0
    output: float = 0.0
    cache_write: float = 0.0

    def of(self, input_tokens: int, output_tokens: int = 0, cached_tokens: int = 0, written_tokens: int = 0) -> float:
        """The input includes what was read from the provider's cache, and what was written to it."""
        cached = min(cached_tokens, input_tokens)
        written = min(written_tokens, input_tokens - cached)
        sent = (input_tokens - cached - written) * self.input + cached * self.cached_input + written * self.cache_write
        return sent + output_tokens * self.output


def price(backend: Backend) -> Price:
    known, listed = _known(backend), listing(backend)
    assumed = {side: 0 if is_local(backend) else usd / 1e6 for side, usd in CAUTIOUS_USD_PER_MILLION.items()} | known

    def like_input(key: str, otherwise: float) -> float:
        """In the list's proportion to plain input, which the owner may have priced."""
        plain, cost = listed.get("input_cost_per_token"), listed.get(key)
        return assumed["input"] * (float(cost / plain) if plain and cost else otherwise)

    read = like_input("cache_read_input_token_cost", 1)
    return Price(assumed["input"], read, assumed["output"], like_input("cache_creation_input_token_cost", _CACHE_WRITE))


def unpriced(backend: Backend) -> list[str]:
    """Those of "input" and "output" that count at the cautious price."""
    return [] if is_local(backend) else [side for side in CAUTIOUS_USD_PER_MILLION if side not in _known(backend)]


def _known(backend: Backend) -> dict[str, float]:
    listed = {side: listing(backend).get(f"{side}_cost_per_token") for side in CAUTIOUS_USD_PER_MILLION}
    stated = {"input": backend.input_usd_per_million, "output": backend.output_usd_per_million}
    known = {side: usd for side, usd in listed.items() if usd is not None}
    return known | {side: usd / 1e6 for side, usd in stated.items() if usd is not None}
