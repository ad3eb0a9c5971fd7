"""The port of the policy service, and that of the engines behind it and the Writer."""

from typing import Protocol

from videoevolve.core.generation import Message, ModelCard, Prompt, Reply, Role, Weights


class Engine(Protocol):
    """One generative model, in this process or on a server."""

    async def describe(self) -> ModelCard:
        """The model's card. This loads no weights."""

    async def sample(self, prompt: Prompt) -> Reply:
        """The model's reply. A prompt that is too long raises ContextOverflow, and is never truncated.

        A server may ignore the prompt's constraint, so callers validate the reply.
        """

    async def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> tuple[float, ...]:
        """The log-probability that each choice follows `prefill` in the reply, normalised over the choices."""

    async def update_weights(self, weights: Weights) -> None:
        """Loads new weights. Replies that start after this returns carry their version."""

    async def close(self) -> None: ...


class Policy(Protocol):
    """The calls of `Engine`, each sent to the model that has the given role."""

    async def describe(self, role: Role) -> ModelCard: ...

    async def sample(self, role: Role, prompt: Prompt) -> Reply: ...

    async def score(
        self, role: Role, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]
    ) -> tuple[float, ...]: ...

    async def update_weights(self, role: Role, weights: Weights) -> None: ...
