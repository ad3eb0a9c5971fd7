"""Several servers of one model, used as one engine."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TypeVar

from cachetools import LRUCache

from videoevolve.core.errors import ModelRejected, Unavailable
from videoevolve.core.generation import Message, ModelCard, Prompt, Reply, Weights
from videoevolve.core.ports.policy import Engine

log = logging.getLogger(__name__)

T = TypeVar("T")

REST_SECONDS = 30.0
"""How long a server that did not answer is passed over."""
REMEMBERED_CONVERSATIONS = 4096


@dataclass(slots=True, eq=False)
class Replica:
    engine: Engine
    card: ModelCard | None = None
    requests: int = 0
    resting_until: float = 0.0


class ReplicatedEngine:
    """A conversation begins on the server with the fewest requests, and stays there, where its history is cached.

    A request that one server cannot answer goes to the next.
    """

    def __init__(self, engines: Sequence[Engine]) -> None:
        self._replicas = [Replica(engine) for engine in engines]
        self._homes: LRUCache[int, Replica] = LRUCache(REMEMBERED_CONVERSATIONS)

    async def describe(self) -> ModelCard:
        """The card has the tightest limits of the servers that have answered, and the concurrency of them all."""
        card = await self._call((), lambda engine: engine.describe())
        cards = [replica.card for replica in self._replicas if replica.card]
        return replace(
            card,
            context=min(known.context for known in cards),
            max_images=min((known.max_images for known in cards if known.max_images), default=None),
            concurrency=card.concurrency * len(self._replicas),
        )

    async def sample(self, prompt: Prompt) -> Reply:
        return await self._call(prompt.messages, lambda engine: engine.sample(prompt))

    async def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> tuple[float, ...]:
        return await self._call(messages, lambda engine: engine.score(messages, prefill, choices))

    async def update_weights(self, weights: Weights) -> None:
        """Every server must take the weights. One that fails does not interrupt the others half way."""
        updates = (replica.engine.update_weights(weights) for replica in self._replicas)
        for outcome in await asyncio.gather(*updates, return_exceptions=True):
            if outcome is not None:
                raise outcome

    async def close(self) -> None:
        await asyncio.gather(*(replica.engine.close() for replica in self._replicas))

    async def _call(self, messages: Sequence[Message], work: Callable[[Engine], Awaitable[T]]) -> T:
        opening = hash(tuple(takewhile(lambda message: message.role != "assistant", messages)))
        untried = list(self._replicas)
        while True:
            home, now = self._homes.get(opening), time.monotonic()
            replica = min(untried, key=lambda one: (one.resting_until > now, one is not home, one.requests))
            untried.remove(replica)
            self._homes[opening] = replica
            replica.requests += 1
            try:
                await self._check_model(replica)
                return await work(replica.engine)
            except Unavailable as error:
                if not untried:
                    raise
                if replica.resting_until <= time.monotonic():
                    log.warning("%s; the model's other servers take its requests for now", error)
                replica.resting_until = time.monotonic() + REST_SECONDS
            finally:
                replica.requests -= 1

    async def _check_model(self, replica: Replica) -> None:
        """A memory records which model wrote it, so a server of another model must never answer."""
        card = await replica.engine.describe()
        if other := next((one.card for one in self._replicas if one.card and one.card.model != card.model), None):
            raise ModelRejected(f"A model's `replicas` must serve one model, not {other.model} and {card.model}")
        replica.card = card
