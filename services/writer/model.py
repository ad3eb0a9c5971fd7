"""The Writer's generative model: greedy, cached, and with one repair of a reply that cannot be used."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from videoevolve.core.errors import BadReply, ModelRejected, Unavailable
from videoevolve.core.generation import Constraint, Message, ModelCard, Part, Prompt, Reply
from videoevolve.core.ports import Engine
from videoevolve.engines.checkup import check_served_model
from videoevolve.services.writer.cache import Cache

T = TypeVar("T")

PROBE = Prompt((Message.of("user", "Say OK."),), max_tokens=16)
REPAIR = "Your last reply could not be used: {problem}. Write the whole JSON object again, and nothing else."


@dataclass(frozen=True, slots=True)
class _Usable:
    text: str
    deliveries: int


class WriterModel:
    def __init__(self, engine: Engine, cache: Cache) -> None:
        self._engine, self._cache = engine, cache

    async def card(self) -> ModelCard:
        return await self._engine.describe()

    async def seeing_card(self) -> ModelCard:
        card = await self.card()
        if not card.sees_images:
            raise ModelRejected(f"{card.model} takes text only, and the Writer needs a model that sees pictures")
        return card

    async def check(self) -> str:
        return await check_served_model(await self.card(), self._engine.sample, needs_pictures=True)

    async def say(self, video_id: str, prompt: Prompt, parse: Callable[[Reply], str]) -> str:
        """Plain text. `parse` raises BadReply where there is none to keep."""

        async def compute() -> str:
            return parse(await self._sample(prompt))

        return await self._cache.get(video_id, ((await self.card()).model, prompt), str, compute)

    async def fill(
        self, video_id: str, prompt: Prompt, parse: Callable[[str], T], tighter: Constraint, *, may_repair: bool = True
    ) -> tuple[T, int]:
        """What `parse` makes of the reply, and how many times the prompt was delivered. It raises ValueError.

        The repair of a reply that was cut off runs under the `tighter` constraint.
        """

        def problem_with(reply: Reply) -> str:
            if reply.cut_off:
                return "it was cut off at the length limit, so it must be much shorter"
            try:
                parse(reply.text)
            except ValueError as error:
                return " ".join(str(error).split())[:200]
            return ""

        async def compute() -> _Usable:
            reply, deliveries = await self._sample(prompt), 1
            if (problem := problem_with(reply)) and may_repair:
                again = replace(prompt, constraint=tighter) if reply.cut_off else prompt
                reply, deliveries = await self._sample(_with_note(again, REPAIR.format(problem=problem))), 2
                problem = problem_with(reply)
            if problem:
                cause = "was cut off at its length limit" if reply.cut_off else f"was malformed ({problem})"
                raise BadReply(f"The Writer's reply {cause}")
            return _Usable(reply.text, deliveries)

        usable = await self._cache.get(video_id, ((await self.card()).model, prompt), _Usable, compute)
        if usable.deliveries > 1 and not may_repair:
            raise BadReply("The Writer's reply needed a repair")
        return parse(usable.text), usable.deliveries

    async def _sample(self, prompt: Prompt) -> Reply:
        """A server that is down stops the build. One that fails on this prompt alone leaves a gap."""
        try:
            return await self._engine.sample(prompt)
        except Unavailable:
            await self._engine.sample(PROBE)
        try:
            return await self._engine.sample(prompt)
        except Unavailable as error:
            await self._engine.sample(PROBE)
            raise BadReply(f"The model server fails on this part alone: {error}") from error


def _with_note(prompt: Prompt, note: str) -> Prompt:
    """The failed reply is not sent back: the prompt may already fill the context."""
    *earlier, last = prompt.messages
    return replace(prompt, messages=(*earlier, Message(last.role, (*last.parts, Part(f"\n{note}")))))
