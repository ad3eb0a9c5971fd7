"""Calls to the Writer's generative model. Replies are greedy and cached, and a bad one is asked for once more."""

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
"""A trivial prompt that shows whether the server is up."""
REPAIR = "Your last reply could not be used: {problem}. Write the whole JSON object again, and nothing else."


@dataclass(frozen=True, slots=True)
class _Usable:
    """A reply that parsed, and how many times its prompt was sent. A Delta is charged for frames each time."""

    text: str
    deliveries: int


class WriterModel:
    def __init__(self, engine: Engine, cache: Cache) -> None:
        self._engine, self._cache = engine, cache

    async def card(self) -> ModelCard:
        return await self._engine.describe()

    async def seeing_card(self) -> ModelCard:
        """The model's card. Raises ModelRejected if the model cannot see pictures."""
        card = await self.card()
        if not card.sees_images:
            raise ModelRejected(f"{card.model} takes text only, and the Writer needs a model that sees pictures")
        return card

    async def check(self) -> str:
        return await check_served_model(await self.card(), self._engine.sample, needs_pictures=True)

    async def say(self, video_id: str, prompt: Prompt, parse: Callable[[Reply], str]) -> str:
        """Asks for plain text, and returns what `parse` keeps of it. `parse` raises BadReply if that is nothing."""

        async def compute() -> str:
            return parse(await self._sample(prompt))

        return await self._cache.get(video_id, ((await self.card()).model, prompt), str, compute)

    async def fill(
        self, video_id: str, prompt: Prompt, parse: Callable[[str], T], tighter: Constraint, *, may_repair: bool = True
    ) -> tuple[T, int]:
        """Asks for JSON. Returns what `parse` makes of it, and how many times the prompt was sent.

        `parse` raises ValueError for a reply that cannot be used, which is then asked for once more. If that reply was
        cut off, the second try runs under the `tighter` constraint.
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
        """Samples a reply, and tells two failures apart with `PROBE`.

        A server that is down raises Unavailable, which stops the build. One that fails twice on this prompt alone
        raises BadReply, which leaves a gap in the memory.
        """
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
    """The prompt with a note at its end. The failed reply is left out, since the context may already be full."""
    *earlier, last = prompt.messages
    return replace(prompt, messages=(*earlier, Message(last.role, (*last.parts, Part(f"\n{note}")))))
