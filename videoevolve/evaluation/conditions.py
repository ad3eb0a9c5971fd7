"""The conditions of an evaluation: every model and setting that can change an answer, with no secrets.

They are saved with the results, so that results from other conditions are never mixed in.
"""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from videoevolve import __version__
from videoevolve.core.answering.calibration import model_names
from videoevolve.core.generation import Role
from videoevolve.core.ports import Services
from videoevolve.library.ingest import Ingest
from videoevolve.settings import ModelSettings, Settings

Conditions = dict[str, Any]


async def conditions_of(services: Services, settings: Settings) -> Conditions:
    """The conditions, as JSON values. `memory` is what shapes a memory, and `answering` what shapes an answer.

    Models are named by the services that run them, since those may be other processes with other settings.
    """
    embedders = await services.embedding.describe()
    memory = {
        "subtitles": settings.evaluation.subtitles,
        "recipe": await Ingest(services, settings).recipe(),
        "embedders": embedders,
        "augment": settings.augment,
    }
    if settings.augment.strategy == "learned":
        memory["controller"] = await _model(services, "controller", settings.models.controller)
    answering = {
        "model": await _model(services, "retrieval", settings.models.retrieval),
        "models": await model_names(services, embedders.text, embedders.image),
        "retrieval": settings.retrieval,
        "options": settings.answering.options,
        "query_prefix": settings.embedding.query_prefix,
        "memory_only": settings.evaluation.memory_only,
        "temperature": 0.0,
    }
    everything = {"videoevolve": __version__, "memory": memory, "answering": answering}
    return msgspec.json.decode(msgspec.json.encode(everything), type=Conditions)


async def _model(services: Services, role: Role, settings: ModelSettings) -> Conditions:
    """What identifies the model of one role."""
    card = await services.policy.describe(role)
    # Only the host is kept, because a URL can hold an API key before its host, in its path or in its query.
    server = urlsplit(settings.url).netloc.rpartition("@")[2]
    described = {"name": card.model, "server": server, "context": card.context, "max_output": card.max_output}
    # A checkpoint can be trained further and keep its path, so the size and time of its files count too.
    files = sorted(Path(settings.name).expanduser().glob("*.safetensors")) if settings.name else []
    written = [f"{file.name} {file.stat().st_size} {file.stat().st_mtime:.0f}" for file in files]
    return described | {"dtype": settings.dtype, "weights": ", ".join(filter(None, [card.weight_version, *written]))}
