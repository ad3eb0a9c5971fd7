"""The port of the policy service, and that of the engines behind it and the Writer."""

from typing import Protocol

from videoevolve.core.generation import Message, ModelCard, Prompt, Reply, Role, Weights


class Engine(Protocol):
    async def describe(self) -> ModelCard:
        """Loads no weights."""

    async def sample(self, prompt: Prompt) -> Reply:
        """Raises ContextOverflow rather than shorten a prompt. Callers validate the reply: servers may not."""

    async def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> tuple[float, ...]:
        """Log-probabilities, normalised over the choices, of each following `prefill` in the assistant's turn."""

    async def update_weights(self, weights: Weights) -> None:
        """Replies that start after this returns carry the new version."""

    async def close(self) -> None: ...


class Policy(Protocol):
    """`Engine`, by role."""

    async def describe(self, role: Role) -> ModelCard: ...

    async def sample(self, role: Role, prompt: Prompt) -> Reply: ...

    async def score(
        self, role: Role, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]
    ) -> tuple[float, ...]: ...

    async def update_weights(self, role: Role, weights: Weights) -> None: ...
