"""llama.cpp's server, as Melian sets it up. Only the worker process imports this."""

from typing import Any

import xllamacpp

from melian.models.embedded import machine

_LARGEST_CACHE_MIB = 1024


def serve(model: str, key: str, context_tokens: int, saved: str) -> Any:
    """Returns once the model is loaded. The server runs in threads of its own for as long as the result is kept."""
    params = xllamacpp.CommonParams()
    params.model.path = model
    params.n_ctx = context_tokens
    params.n_gpu_layers = -1  # as many as fit, if the wheel was built for a GPU
    if limit := machine.processor_limit():  # llama.cpp counts the physical cores, but knows nothing of limits
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = limit

    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    params.ui = False
    params.endpoint_slots = False
    params.offline = True

    params.cache_prompt = True
    params.n_parallel = 2
    params.kv_unified = True  # either slot may use the whole context
    params.cache_idle_slots = False  # or each request would clear the other slot
    params.slot_prompt_similarity = 0.5  # a few opening words in common are no reason to take the chat's slot
    params.cache_ram_mib = min(machine.memory_bytes() // 16 // 2**20, _LARGEST_CACHE_MIB)

    params.slot_save_path = f"{saved}/"

    params.enable_reasoning = 0
    params.default_template_kwargs = {"enable_thinking": "false"}
    return xllamacpp.Server(params)
