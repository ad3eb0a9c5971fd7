"""The order in which a vLLM server gets its requests: episodes that are under way go before new ones."""

import math
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

from videoevolve.core.generation import Message
from videoevolve.engines.capacity import CapacityQueue
from videoevolve.settings import ModelSettings

CACHE_SHARE = 0.6
"""The share of the server's cache that prompts in flight may fill.

The rest holds their replies, and the histories of the episodes that are waiting for a tool. In the simulation of
`benchmarks/busy_gpus.py`, a larger share pushes those histories out, and a smaller one gains nothing.
"""


class EpisodeQueue(CapacityQueue):
    """Each turn of an episode repeats its history, which costs nothing while it is in the server's prefix cache.

    If hundreds of episodes took turns in order of arrival, they would push each other's histories out. So the
    episode that is furthest along goes first, and a new one begins only when the others leave room for it.
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings.concurrency, CACHE_SHARE * (settings.cache_tokens or math.inf))

    def turn(self, messages: Sequence[Message], tokens: int) -> AbstractAsyncContextManager[None]:
        return self.admitted(tokens, priority=sum(message.role == "assistant" for message in messages))
