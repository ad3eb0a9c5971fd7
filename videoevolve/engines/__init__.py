"""The two ways to run a generative model."""

from videoevolve.core.ports.policy import Engine
from videoevolve.settings import ModelSettings


def open_engine(settings: ModelSettings) -> Engine:
    """Nothing is loaded or contacted until the engine is first used."""
    if not settings.url:
        from videoevolve.engines.local.engine import TransformersEngine

        return TransformersEngine(settings)

    from videoevolve.engines.served.engine import OpenAIEngine
    from videoevolve.engines.served.vllm import VLLMEngine

    return VLLMEngine(settings) if settings.vllm else OpenAIEngine(settings)
