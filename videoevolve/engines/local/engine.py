"""The `Engine` for a model in this process. Callers are async, and the model runs on a thread of its own."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from videoevolve.core.errors import Forbidden, Unavailable
from videoevolve.core.generation import Message, ModelCard, Prompt, Reply, Weights
from videoevolve.engines.checkpoints import context_of, image_tokens_of, read_config
from videoevolve.engines.hub import import_transformers
from videoevolve.engines.resident import IDLE_SECONDS, return_memory
from videoevolve.engines.scoring import check_choices
from videoevolve.settings import ModelSettings

if TYPE_CHECKING:
    from videoevolve.engines.local.runner import Runner, Work

BATCHED_MODEL_TYPES = {
    *("llama", "qwen2", "qwen3", "qwen3_moe", "qwen3_5_text"),
    *("qwen3_vl", "qwen3_vl_moe", "qwen3_5", "qwen3_5_moe", "smolvlm"),
}
"""The architectures whose attention and picture handling the batching engine knows. Others run with `generate`."""


@dataclass(slots=True, eq=False)
class PendingCall:
    """A call that is waiting or running. `begin` turns it into work, on the model's thread.

    A call that runs `alone`, such as a change of weights, waits for all calls before it and holds back all after it.
    """

    begin: Callable[["Runner"], "Work | None"]
    future: asyncio.Future[Any]
    alone: bool = False
    work: "Work | None" = None
    error: Exception | None = None

    @property
    def over(self) -> bool:
        return bool(self.error) or self.work is None or not any(sequence.job.wanted for sequence in self.work.sequences)

    def settle(self, result: object) -> None:
        """Hands the caller its result, or raises it there if it is an exception."""
        if self.future.done():  # the caller has left
            return
        if isinstance(result, Exception):
            self.future.set_exception(result)
        else:
            self.future.set_result(result)


class TransformersEngine:
    """Loads its model at the first call. Unless the model is trainable, it is released after `idle_seconds`."""

    def __init__(self, settings: ModelSettings, idle_seconds: float = IDLE_SECONDS) -> None:
        self._settings, self._idle_seconds = settings, idle_seconds
        self._idle_timer: asyncio.TimerHandle | None = None
        self._card: ModelCard | None = None
        self._runner: Runner | None = None
        self._thread = ThreadPoolExecutor(1, "engine")
        self._waiting: deque[PendingCall] = deque()
        self._running: list[PendingCall] = []
        self._driver: asyncio.Task[None] | None = None

    async def describe(self) -> ModelCard:
        if self._card is None:
            config = await asyncio.to_thread(read_config, self._settings.name)
            image_tokens = image_tokens_of(config)
            # Training needs token ids, which only the batching engine gives. It refuses a model that it cannot run.
            batched = self._settings.trainable or config.get("model_type") in BATCHED_MODEL_TYPES
            self._card = self._card or ModelCard(
                self._settings.name,
                self._settings.context or context_of(config),
                self._settings.max_output,
                sees_images=image_tokens > 0,
                image_tokens=image_tokens,
                gives_tokens=batched,
                concurrency=self._settings.concurrency if batched else 1,
            )
        return self._card

    async def sample(self, prompt: Prompt) -> Reply:
        return cast(Reply, await self._submit(lambda runner: runner.sample(prompt)))

    async def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> tuple[float, ...]:
        check_choices(choices)
        return cast(tuple[float, ...], await self._submit(lambda runner: runner.score(messages, prefill, choices)))

    async def update_weights(self, weights: Weights) -> None:
        if not self._settings.trainable:
            raise Forbidden(f"{self._settings.name} refuses new weights, since it is not set to be `trainable`")

        def load(runner: "Runner") -> None:
            runner.load(weights)
            self._card = self._card and replace(self._card, weight_version=weights.version)

        await self._submit(load, alone=True)

    async def close(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._driver:
            self._driver.cancel()
        for request in (*self._running, *self._waiting):
            request.settle(Unavailable("The model was closed"))
        await asyncio.to_thread(self._thread.shutdown)
        self._runner = None

    async def _submit(self, begin: Callable[["Runner"], "Work | None"], *, alone: bool = False) -> Any:
        await self.describe()
        request = PendingCall(begin, asyncio.get_running_loop().create_future(), alone)
        self._waiting.append(request)
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())
        return await request.future

    async def _drive(self) -> None:
        """Runs forward passes until no call is left.

        It yields to the event loop between passes, so a caller that was just answered can join the very next one.
        """
        if self._idle_timer:
            self._idle_timer.cancel()
        while self._running or self._waiting:
            self._running = [request for request in self._running if not request.future.done()]
            joining = self._admit()
            try:
                results = await asyncio.wrap_future(self._thread.submit(self._step, joining, self._running))
            except Exception as error:
                results = dict.fromkeys(self._running, error)
            for request, result in results.items():
                request.settle(result)
            await asyncio.sleep(0)
        if not self._settings.trainable:  # a trainable model may hold newer weights than those that it would load
            loop = asyncio.get_running_loop()
            self._idle_timer = loop.call_later(self._idle_seconds, self._thread.submit, self._release)

    def _release(self) -> None:
        """Frees the model. This runs on the model's thread, so never during a forward pass."""
        self._runner = None
        return_memory()

    def _admit(self) -> list[PendingCall]:
        """Moves waiting calls into the running ones while there is room, and returns those that it moved."""
        joining = []
        while self._waiting and len(self._running) < cast(ModelCard, self._card).concurrency:
            if self._running and (self._waiting[0].alone or self._running[0].alone):
                break
            if not (request := self._waiting.popleft()).future.done():
                self._running.append(request)
                joining.append(request)
        return joining

    def _step(self, joining: list[PendingCall], running: list[PendingCall]) -> dict[PendingCall, object]:
        """On the model's thread: one forward pass. Returns the result or the error of each request that ended."""
        if not running:
            return {}
        if self._runner is None:
            import_transformers()
            from videoevolve.engines.local.generate import GenerateRunner
            from videoevolve.engines.local.runner import Runner

            card = cast(ModelCard, self._card)
            kind = Runner if card.gives_tokens else GenerateRunner
            self._runner = kind(self._settings, card.context)
        for request in joining:
            try:
                request.work = request.begin(self._runner)
            except Exception as error:
                request.error = error
        self._runner.step([sequence for request in running if request.work for sequence in request.work.sequences])
        return {
            request: request.error or (request.work and request.work.result()) for request in running if request.over
        }
