"""Reads how Ollama, llama.cpp, LM Studio and vLLM each describe a model."""

import re
from typing import Any

from melian.models.providers.text.json_objects import mapping
from melian.models.server_facts import Facts
from melian.sdk.network.addresses import is_own_network

_LEAST_WINDOW = 8_192  # a turn with tools needs this much, whatever it costs
_CACHE_SHARE_OF_MEMORY = 1 / 5
_CACHE_BYTES_A_VALUE = 2
_LM_STUDIO_WINDOW = 4_096  # what it loads a model with, unless told otherwise


def of_ollama(shown: dict[str, Any], wanted_tokens: int, memory_bytes: int) -> Facts:
    """From /api/show. An old Ollama lists no abilities."""
    info = mapping(shown.get("model_info"))
    family = info.get("general.architecture") or mapping(shown.get("details")).get("family")
    lengths = (value for key, value in info.items() if key.endswith(".context_length") and key.count(".") == 1)
    most = _count(info.get(f"{family}.context_length")) or _count(next(lengths, None))
    able = shown.get("capabilities") if isinstance(shown.get("capabilities"), list) else None
    remote = bool(host := shown.get("remote_host")) and not is_own_network(str(host))
    in_its_file = re.search(r"^num_ctx\s+(\d{1,9})", str(shown.get("parameters")), re.MULTILINE)
    limits = [int(memory_bytes * _CACHE_SHARE_OF_MEMORY / _cache_bytes(info, family)) // 1024 * 1024]
    limits += [int(in_its_file[1])] if in_its_file and int(in_its_file[1]) >= _LEAST_WINDOW else []
    return Facts(
        "Ollama",
        most_tokens=most,
        usual_tokens=wanted_tokens if host else min(wanted_tokens, max(min(limits), _LEAST_WINDOW)),
        tools="tools" in able if able else None,
        vision="vision" in able if able else None,
        thinks="thinking" in able if able else None,
        thinks_in_levels=family in ("gptoss", "gpt-oss"),
        chats=not able or "completion" in able or "embedding" not in able,
        remote=remote,
    )


def of_llama_cpp(props: dict[str, Any]) -> Facts | None:
    """From /props, whose window is that of one slot."""
    if not (window := _count(mapping(props.get("default_generation_settings")).get("n_ctx"))):
        return None
    vision = mapping(props.get("modalities")).get("vision")
    return Facts("llama.cpp", most_tokens=window, vision=vision if isinstance(vision, bool) else None)


def of_lm_studio(listed: dict[str, Any], name: str) -> Facts | None:
    """From /api/v0/models. The window is known only once the model is loaded, which the first call does."""
    if not _count((model := _entry(listed, name)).get("max_context_length")):
        return None
    loaded, vision = _count(model.get("loaded_context_length")), model.get("type") == "vlm"
    usual = None if loaded else _LM_STUDIO_WINDOW
    return Facts("LM Studio", most_tokens=loaded, usual_tokens=usual, vision=vision, settled=bool(loaded))


def of_vllm(listed: dict[str, Any], name: str) -> Facts | None:
    """From /v1/models."""
    window = _count(_entry(listed, name).get("max_model_len"))
    return Facts("vLLM", most_tokens=window) if window else None


def _cache_bytes(info: dict[str, Any], family: Any) -> float:
    """The memory that each token of the window takes: a key and a value, for each head of each layer."""

    def size(name: str) -> int:
        return _count(info.get(f"{family}.{name}")) or 0

    width = size("attention.key_length") or size("embedding_length") / (size("attention.head_count") or 1)
    return max(2 * _CACHE_BYTES_A_VALUE * size("block_count") * size("attention.head_count_kv") * width, 1)


def _entry(listed: dict[str, Any], name: str) -> dict[str, Any]:
    models = listed["data"] if isinstance(listed.get("data"), list) else []
    return next((model for model in map(mapping, models) if model.get("id") == name), {})


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 < value < 10**9 else None
