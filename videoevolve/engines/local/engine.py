"""The async face of a model that runs on one thread of its own."""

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
from videoevolve.engines.scoring import check_choices
from videoevolve.settings import ModelSettings

if TYPE_CHECKING:
    from videoevolve.engines.local.runner import Runner, Work


@dataclass(slots=True, eq=False)
class Request:
    """One that runs `alone` waits for all before it, and holds back all after it."""

    begin: Callable[["Runner"], "Work | None"]
    future: asyncio.Future[Any]
    alone: bool = False
    work: "Work | None" = None
    error: Exception | None = None

    @property
    def over(self) -> bool:
        return bool(self.error) or self.work is None or not any(line.job.wanted for line in self.work.lines)

    def settle(self, result: object) -> None:
        if self.future.done():  # the caller has left
            return
        if isinstance(result, Exception):
            self.future.set_exception(result)
        else:
            self.future.set_result(result)


class TransformersEngine:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._card: ModelCard | None = None
        self._runner: Runner | None = None
        self._thread = ThreadPoolExecutor(1, "engine")
        self._waiting: deque[Request] = deque()
        self._running: list[Request] = []
        self._driver: asyncio.Task[None] | None = None

    async def describe(self) -> ModelCard:
        if self._card is None:
            config = await asyncio.to_thread(read_config, self._settings.name)
            image_tokens = image_tokens_of(config)
            self._card = self._card or ModelCard(
                self._settings.name,
                self._settings.context or context_of(config),
                self._settings.max_output,
                sees_images=image_tokens > 0,
                image_tokens=image_tokens,
                gives_tokens=True,
                concurrency=self._settings.concurrency,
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
        if self._driver:
            self._driver.cancel()
        for request in (*self._running, *self._waiting):
            request.settle(Unavailable("The model was closed"))
        await asyncio.to_thread(self._thread.shutdown)
        self._runner = None

    async def _submit(self, begin: Callable[["Runner"], "Work | None"], *, alone: bool = False) -> Any:
        await self.describe()
        request = Request(begin, asyncio.get_running_loop().create_future(), alone)
        self._waiting.append(request)
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())
        return await request.future

    async def _drive(self) -> None:
        """Callers run between passes, so one that is answered can send its next prompt in time for the next pass."""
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

    def _admit(self) -> list[Request]:
        joining = []
        while self._waiting and len(self._running) < self._settings.concurrency:
            if self._running and (self._waiting[0].alone or self._running[0].alone):
                break
            if not (request := self._waiting.popleft()).future.done():
                self._running.append(request)
                joining.append(request)
        return joining

    def _step(self, joining: list[Request], running: list[Request]) -> dict[Request, object]:
        """On the model's thread: one forward pass. Returns the result or the error of each request that ended."""
        if not running:
            return {}
        if self._runner is None:
            import_transformers()
            from videoevolve.engines.local.runner import Runner

            self._runner = Runner(self._settings, cast(ModelCard, self._card).context)
        for request in joining:
            try:
                request.work = request.begin(self._runner)
            except Exception as error:
                request.error = error
        self._runner.batch.step([line for request in running if request.work for line in request.work.lines])
        return {
            request: request.error or (request.work and request.work.result()) for request in running if request.over
        }
