"""The two ways to run a generative model."""

from videoevolve.core.errors import InputError
from videoevolve.core.ports.policy import Engine
from videoevolve.settings import ModelSettings


def open_engine(settings: ModelSettings) -> Engine:
    """Nothing is loaded or contacted until the engine is first used."""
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
