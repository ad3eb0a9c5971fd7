"""Engines, which run a generative model: in this process (`local`) or behind a model server (`served`)."""

from videoevolve.core.errors import InputError
from videoevolve.core.ports.policy import Engine
from videoevolve.settings import ModelSettings


def open_engine(settings: ModelSettings) -> Engine:
    """The engine for a model's settings. Nothing is loaded or contacted until it is first used."""
    if settings.replicas and not settings.url:
        raise InputError(f"{settings.name} has `replicas` but no `url`, which names its first server")
    if not settings.url:
        from videoevolve.engines.local.engine import TransformersEngine

        return TransformersEngine(settings)

    from videoevolve.engines.served.engine import OpenAIEngine
    from videoevolve.engines.served.replicas import ReplicatedEngine
    from videoevolve.engines.served.vllm import VLLMEngine

    kind = VLLMEngine if settings.vllm else OpenAIEngine
    engines = [kind(settings.model_copy(update={"url": url, "replicas": ""})) for url in settings.urls]
    return ReplicatedEngine(engines) if len(engines) > 1 else engines[0]
