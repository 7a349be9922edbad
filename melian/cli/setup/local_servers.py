"""Finds model servers that are running on this machine."""

import os
from concurrent.futures import ThreadPoolExecutor

import httpx

from melian.sdk.network.client import client_options

ADDRESSES_VARIABLE = "MELIAN_LOCAL_SERVERS"
# Ollama, LM Studio, llama.cpp and vLLM, where they listen unless told otherwise.
_USUAL = [f"http://127.0.0.1:{port}/v1" for port in (11434, 1234, 8080, 8000)]


def find_servers() -> dict[str, list[str]]:
    """Each address that answers, with its chat models."""
    addresses = os.environ[ADDRESSES_VARIABLE].replace(",", " ").split() if ADDRESSES_VARIABLE in os.environ else _USUAL
    with ThreadPoolExecutor() as pool:
        found = dict(zip(addresses, pool.map(models_at, addresses), strict=True))
    return {address: models for address, models in found.items() if models}


def models_at(address: str) -> list[str]:
    try:
        with httpx.Client(**client_options(address)) as client:
            listed = client.get(f"{address.rstrip('/')}/models", timeout=1).json()["data"]
        return [str(model["id"]) for model in listed if "embed" not in str(model["id"]).lower()]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
        return []
