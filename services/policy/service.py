"""The policy service, which sends each call to the engine of its role: the Controller or the retrieval model."""

from collections.abc import Mapping

from videoevolve.core.errors import InputError
from videoevolve.core.generation import Message, ModelCard, Prompt, Reply, Role, Weights
from videoevolve.core.ports.policy import Engine


class PolicyService:
    def __init__(self, engines: Mapping[Role, Engine]) -> None:
        self._engines = engines

    async def describe(self, role: Role) -> ModelCard:
        return await self._engine(role).describe()

    async def sample(self, role: Role, prompt: Prompt) -> Reply:
        if not prompt.messages:
            raise InputError("A prompt needs at least one message")
        if prompt.max_tokens < 1 or not prompt.temperature >= 0:
            raise InputError("`max_tokens` must be at least 1, and `temperature` at least 0")
        return await self._engine(role).sample(prompt)

    async def score(
        self, role: Role, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]
    ) -> tuple[float, ...]:
        return await self._engine(role).score(messages, prefill, choices)

    async def update_weights(self, role: Role, weights: Weights) -> None:
        await self._engine(role).update_weights(weights)

    def _engine(self, role: Role) -> Engine:
        if role not in self._engines:
            raise InputError(f"No model has the role {role!r}; the roles are {', '.join(self._engines)}")
        return self._engines[role]
