"""Asking a model server what it is and what its model can do."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from videoevolve.core.errors import ModelRejected, Unavailable
from videoevolve.engines.endpoint import Endpoint, Json
from videoevolve.engines.failures import KeyRefused
from videoevolve.settings import ModelSettings

DEFAULT_CONTEXT = 32_768
"""The context in tokens that is assumed if a server states none, and that Ollama is asked for."""
CONTEXT_KEYS = ("max_model_len", "context_length", "context_window", "n_ctx")
NAMES_SHOWN = 12


@dataclass(frozen=True, slots=True)
class ServerFacts:
    """What a server said about one model. None means that it did not say."""

    model: str = ""
    kind: str = ""
    """`ollama`, or else the owner in the server's list of models, such as `llamacpp`, `vllm` or `sglang`."""
    context: int | None = None
    sees_images: bool | None = None
    thinks: bool | None = None
    slots: int | None = None
    """How many requests the server works on at once."""
    version: tuple[int, ...] = ()
    architecture: str = ""
    source: str = ""
    """The hub name or the folder that vLLM loaded the model from."""
    other_models: tuple[str, ...] = ()
    """What the server offers, if `model` is not among that."""
    key_refused: bool = False
    """Whether the list of models refused the key. Anthropic's does so even for a key that its chat route takes."""


async def discover(endpoint: Endpoint, settings: ModelSettings) -> ServerFacts:
    """Lists the server's models, and asks llama.cpp and Ollama for more through their own routes."""
    try:
        data = (await endpoint.get("/v1/models", optional=True)).get("data")
    except KeyRefused:
        if not settings.name or settings.vllm:
            raise
        return ServerFacts(settings.name, key_refused=True)
    except Unavailable as error:
        if not settings.name or settings.vllm or "(HTTP 500:" not in str(error):
            raise
        data = []  # the server is up, and a named model needs no listing
    entries = map(_object, data if isinstance(data, list) else ())
    listed = {str(entry["id"]): entry for entry in entries if "id" in entry}
    facts = _from_listing(listed, settings, endpoint.name)
    with suppress(ModelRejected):  # a proxy in front may open only the OpenAI routes
        if facts.kind == "llamacpp":
            return await _ask_llama_cpp(endpoint, facts)
        # Ollama lists "library" as the owner of its models, and their names have a tag after a colon.
        if facts.kind == "library" or (listed and all(":" in name for name in listed)):
            facts = await _ask_ollama(endpoint, facts, settings)
    if facts.kind == "library" and not settings.context:
        raise ModelRejected(
            f"Ollama's own API cannot be used at {endpoint.name}, and its OpenAI route drops what does not fit: "
            "update Ollama and let any proxy pass /api/, or set the model's `context` to its OLLAMA_CONTEXT_LENGTH"
        )
    return facts


def offer_of(models: tuple[str, ...]) -> str:
    """The end of a message that says which names the user can choose from."""
    more = f" and {len(models) - NAMES_SHOWN} more" if len(models) > NAMES_SHOWN else ""
    return f"; it offers {', '.join(map(repr, models[:NAMES_SHOWN]))}{more}" if models else ""


def _from_listing(listed: dict[str, Json], settings: ModelSettings, server: str) -> ServerFacts:
    offered = tuple(name for name, entry in listed.items() if not entry.get("parent"))
    if not settings.name and len(offered) != 1:
        raise ModelRejected(f"Name the model to use at {server} (VIDEOEVOLVE_MODEL){offer_of(offered)}")
    name = settings.name or offered[0]
    entry = listed.get(name) or listed.get(f"{name}:latest") or {}
    # A name that is not listed may still work: servers take aliases, and llama.cpp gives its one model any name.
    if not entry and len(offered) == 1 and listed[offered[0]].get("owned_by") == "llamacpp":
        entry = listed[offered[0]]
    stated = entry | _object(entry.get("meta"))
    modalities = _object(stated.get("architecture")).get("input_modalities")
    return ServerFacts(
        name,
        kind="vllm" if settings.vllm else str(entry.get("owned_by", "")),
        context=min(filter(None, (_count(stated.get(key)) for key in CONTEXT_KEYS)), default=None),
        sees_images="image" in modalities if modalities else None,
        source=str(entry.get("root") or ""),
        other_models=() if entry else offered,
    )


async def _ask_llama_cpp(endpoint: Endpoint, facts: ServerFacts) -> ServerFacts:
    properties = await endpoint.get("/props", optional=True)
    return replace(
        facts,
        context=_count(_object(properties.get("default_generation_settings")).get("n_ctx")) or facts.context,
        sees_images=_object(properties.get("modalities")).get("vision", facts.sees_images),
        slots=_count(properties.get("total_slots")),
    )


async def _ask_ollama(endpoint: Endpoint, facts: ServerFacts, settings: ModelSettings) -> ServerFacts:
    """Adds what Ollama's own API says. Each request chooses its context, since the default holds only a few frames."""
    shown = await endpoint.post("/api/show", {"model": facts.model}, optional=True)
    if not isinstance(capabilities := shown.get("capabilities"), list):
        return facts
    version = str((await endpoint.get("/api/version", optional=True)).get("version", ""))
    info = _object(shown.get("model_info"))
    architecture = str(info.get("general.architecture", ""))
    in_modelfile = re.search(r"^num_ctx\s+(\d+)", str(shown.get("parameters", "")), re.M)
    wanted = settings.context or (in_modelfile and int(in_modelfile[1])) or DEFAULT_CONTEXT
    return replace(
        facts,
        kind="ollama",
        context=min(wanted, _count(info.get(f"{architecture}.context_length")) or wanted),
        sees_images="vision" in capabilities,
        thinks="thinking" in capabilities,
        version=tuple(int(number) for number in re.findall(r"\d+", version)[:3]),
        architecture=architecture,
        other_models=(),
    )


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int | None:
    """A positive whole number, which some servers send as text."""
    return (int(value) or None) if str(value).isdecimal() else None
