"""A vLLM server on one H100, as a model of its timing alone. All speeds are estimates; none was measured.

A prompt's tokens that are not in the prefix cache are read first, which stalls decoding. Then all running requests
decode together. One decoding step reads the weights once and every running request's context, so a larger batch
gains much while contexts are short, and little once they are long. A request waits in the server's own queue until it
has a place in the batch and room in the cache. Histories that are not in use leave the cache oldest first.
"""

import asyncio
import time
from collections import OrderedDict, deque
from collections.abc import Hashable
from dataclasses import dataclass

SPEED_UP = 64
"""How many simulated seconds pass in a real one."""
LONGEST_ROUND = 0.2
"""The simulated seconds of decoding after which the server looks for new requests."""


def now() -> float:
    return time.monotonic() * SPEED_UP


async def wait(seconds: float) -> None:
    await asyncio.sleep(seconds / SPEED_UP)


@dataclass(frozen=True)
class ServerSpeeds:
    prefill_per_second: float
    weights_seconds: float
    """The part of a decoding step that does not depend on the batch."""
    context_per_second: float
    """The tokens of context that decoding reads in a second."""
    batch: int
    cache_tokens: int


# Sixteen requests decode 640 tokens a second on the Writer, and 1,100 on retrieval with 12,000-token contexts.
WRITER = ServerSpeeds(9_000, 0.0215, 18e6, batch=32, cache_tokens=180_000)
RETRIEVAL = ServerSpeeds(28_000, 0.0053, 21e6, batch=256, cache_tokens=340_000)
CONTROLLER = ServerSpeeds(56_000, 0.004, 60e6, batch=32, cache_tokens=340_000)
EMBEDDER = RETRIEVAL


@dataclass(eq=False)
class ScriptedRequest:
    conversation: Hashable
    context: int
    to_decode: int
    done: asyncio.Future[None]


class ScriptedGpu:
    def __init__(self, speeds: ServerSpeeds) -> None:
        self.speeds = speeds
        self.busy_seconds = 0.0
        self._waiting: deque[ScriptedRequest] = deque()
        self._running: list[ScriptedRequest] = []
        self._cached: OrderedDict[Hashable, int] = OrderedDict()
        self._cached_tokens = 0
        self._worker: asyncio.Task[None] | None = None

    async def generate(self, conversation: Hashable, prompt: int, reply: int) -> None:
        request = ScriptedRequest(conversation, prompt, reply, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        await request.done

    def clear_cache(self) -> None:
        self._cached.clear()
        self._cached_tokens = 0

    async def _work(self) -> None:
        """It keeps its own clock, so that a late wake-up on a busy machine does not slow the GPU down."""
        clock = now()
        while self._waiting or self._running:
            seconds = self._prefill() + self._decode()
            clock, self.busy_seconds = clock + seconds, self.busy_seconds + seconds
            await wait(clock - now())
            for request in [request for request in self._running if not request.to_decode]:
                self._running.remove(request)
                self._cached[request.conversation] = request.context
                self._cached_tokens += request.context
                request.done.set_result(None)

    def _prefill(self) -> float:
        """Admits the first request that waits, if it has room, and returns the seconds that its prompt takes."""
        if not self._waiting or len(self._running) == self.speeds.batch:
            return 0.0
        request = self._waiting[0]
        room = self.speeds.cache_tokens - sum(one.context + one.to_decode for one in (*self._running, request))
        if room < 0:
            return 0.0
        self._running.append(self._waiting.popleft())
        known = self._cached.pop(request.conversation, 0)
        self._cached_tokens -= known
        while (excess := self._cached_tokens - room) > 0:
            oldest, tokens = next(iter(self._cached.items()))
            self._cached_tokens -= min(tokens, excess)
            if tokens > excess:
                self._cached[oldest] -= excess  # a history loses its end first
            else:
                del self._cached[oldest]
        return max(request.context - known, 1) / self.speeds.prefill_per_second

    def _decode(self) -> float:
        """Decodes until a request ends or a round is over, or for one step if another request can join the batch."""
        context = sum(request.context for request in self._running)
        step = self.speeds.weights_seconds + context / self.speeds.context_per_second
        may_join = self._waiting and len(self._running) < self.speeds.batch
        may_join = may_join and context + self._waiting[0].context < self.speeds.cache_tokens
        steps = min(1 if may_join else int(LONGEST_ROUND / step), *(request.to_decode for request in self._running))
        for request in self._running:
            request.context += steps
            request.to_decode -= steps
        return steps * step
