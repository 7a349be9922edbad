"""Which backends a call may use, and in what order."""

from dataclasses import dataclass

from melian.config.schema import TIERS, Backend, Config, Tier
from melian.models.model_list import listing
from melian.models.server_facts import OLLAMA_PREFIXES, facts
from melian.sdk.network.addresses import is_own_network

_NEAREST: dict[Tier, tuple[Tier, ...]] = {
    "light": ("light", "heavy", "coder", "thinking"),
    "heavy": ("heavy", "thinking", "light", "coder"),
    "coder": ("coder", "heavy", "thinking", "light"),
    "thinking": ("thinking", "heavy", "coder", "light"),
}
_LOCAL_PROVIDERS = (*OLLAMA_PREFIXES, "lm_studio/", "llamafile/")


@dataclass(frozen=True)
class Route:
    tier: Tier
    backend: Backend


def is_local(backend: Backend) -> bool:
    """Whether its prompts stay on the owner's own machines. Ollama passes a cloud model's on to its servers."""
    if backend.model.lower().removesuffix(":latest").endswith((":cloud", "-cloud")) or facts(backend).remote:
        return False
    if backend.api_base is None:
        return backend.embedded or backend.model.startswith(_LOCAL_PROVIDERS)
    return is_own_network(backend.api_base)


def sees(backend: Backend) -> bool:
    said = (backend.vision, facts(backend).vision)
    return next((each for each in said if each is not None), bool(listing(backend).get("supports_vision")))


def is_compact(backend: Backend) -> bool:
    """Whether it gets the compact profile, which needs no tool calls."""
    return backend.compact or (backend.profile is None and facts(backend).tools is False)


def choices(config: Config) -> list[str]:
    """What /model accepts."""
    tiers = config.models.by_tier()
    return list(dict.fromkeys([*tiers, *(backend.model for backends in tiers.values() for backend in backends)]))


def routes(config: Config, tier: Tier, choice: str = "") -> list[Route]:
    """Best first. The owner's `choice` of a tier or a model is never left for another."""
    tiers = config.models.by_tier()
    every = [Route(name, backend) for name in _NEAREST[tier] for backend in tiers.get(name, [])]
    chosen = [route for route in every if choice == (route.tier if choice in TIERS else route.backend.model)]
    allowed: list[Route] = []
    for route in chosen or every:
        leaves_home = allowed and is_local(allowed[0].backend) and not is_local(route.backend)
        if (config.routing.cloud_fallback or not leaves_home) and all(route.backend != r.backend for r in allowed):
            allowed.append(route)
    return allowed
