"""Putting every question to its video's memory, by the paper's protocol (A.8)."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TypeVar

from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential

from videoevolve.core.clock import time_range
from videoevolve.core.codec import content_id
from videoevolve.core.concurrency import map_bounded
from videoevolve.core.errors import (
    ContextOverflow,
    DiskFull,
    InputError,
    ModelRejected,
    TechnicalError,
    Unavailable,
    VideoEvolveError,
)
from videoevolve.core.generation import Decoding
from videoevolve.core.media import Media, Transcript
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.evaluation.baseline import answer_from_view, uniform_view
from videoevolve.evaluation.formats import OWN
from videoevolve.evaluation.items import Item, QuestionSet
from videoevolve.evaluation.journal import Journal, System, Trace
from videoevolve.evaluation.memories import build_memory
from videoevolve.evaluation.preflight import missing_file
from videoevolve.evaluation.subtitles import read_subtitles
from videoevolve.library.library import Files
from videoevolve.settings import Settings

T = TypeVar("T")
Answerer = Callable[[Question, int], Awaitable[Trace]]
OnProgress = Callable[[int, int, str], None]
"""Gets the answers given, the answers wanted, and the name of a video whose build begins now, if one does."""

FATAL = (ModelRejected, DiskFull)
OUTAGE = 20
"""Failures in a row to reach a service, after which the run stops instead of failing every other question too."""


class Asking:
    """One run. `traces` ends with an entry for each system, seed and question, failed or not."""

    def __init__(
        self,
        services: Services,
        settings: Settings,
        files: Files,
        journal: Journal,
        namespace: str,
        systems: Sequence[System],
        on_progress: OnProgress,
    ) -> None:
        self.traces: dict[tuple[System, int, str], Trace] = {}
        self.notes: list[str] = []
        self._services, self._settings, self._files = services, settings, files
        self._journal, self._namespace, self._systems, self._on_progress = journal, namespace, systems, on_progress
        self._protocol = settings.evaluation
        self._options = settings.answering.options
        self._seeds = tuple(dict.fromkeys(self._protocol.seeds))
        self._builders = max(self._protocol.builders, settings.server.builders)
        self._building = asyncio.Semaphore(self._builders)
        self._answering = asyncio.Semaphore(self._protocol.concurrency)
        # One video can come with several subtitle files, and they take turns at its pointer.
        self._videos: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._wanted = self._unreachable = 0

    async def run(self, questions: QuestionSet) -> None:
        self._wanted = len(questions.items) * len(self._seeds) * len(self._systems)
        sharing = defaultdict(list)
        for item in questions.items:
            sharing[item.video, (item.subtitles, item.subtitle_offset) if self._protocol.subtitles else ()].append(item)
        work = partial(self._video, published=questions.benchmark != OWN)
        await map_bounded(work, sharing.values(), self._protocol.concurrency + self._builders)

    async def _video(self, items: Sequence[Item], published: bool) -> None:
        try:
            if problem := missing_file(items[0], self._protocol.subtitles):
                raise InputError(problem)
            media = await self._retrying(lambda: self._files.link(items[0].video))
            subtitles = await self._retrying(lambda: self._subtitles(items[0], media, published))
        except VideoEvolveError as error:
            self._fail(items, self._systems, self._seeds, error)
            return
        async with self._videos[media.id]:
            for system in self._systems:
                prepare = self._memory if system == "memory" else self._uniform
                try:
                    source, answerer = await self._retrying(partial(prepare, items[0], media, subtitles))
                except VideoEvolveError as error:
                    self._fail(items, [system], self._seeds, error)
                else:
                    ask = partial(self._ask, system, source, answerer)
                    await map_bounded(ask, product(self._seeds, items), self._protocol.concurrency)

    async def _subtitles(self, item: Item, media: Media, published: bool) -> Transcript | None:
        if not self._protocol.subtitles:
            return Transcript()
        try:
            return await read_subtitles(self._services.frames, item, media.duration)
        except InputError as error:
            if not published:
                raise
            # A publisher's empty or broken file is not the user's to mend.
            self.notes.append(f"{item.video.name} was evaluated without its subtitle file: {error}")
            return None

    async def _memory(self, item: Item, media: Media, subtitles: Transcript | None) -> tuple[str, Answerer]:
        async with self._building:
            self._on_progress(len(self.traces), self._wanted, item.video.name)
            memory = await build_memory(
                self._services, self._settings, media, item.video.name, subtitles, self._namespace
            )
        self.notes += [f"{item.video.name} has a gap at {time_range(g.start, g.end)}: {g.reason}" for g in memory.gaps]

        async def answer(question: Question, seed: int) -> Trace:
            asked = replace(question, memory_only=self._protocol.memory_only)
            episode = await answer_question(
                self._services,
                memory.version_id,
                asked,
                self._settings.retrieval,
                Decoding(temperature=0.0, seed=seed),
                answering=self._options,
            )
            given = episode.answer
            return Trace(
                option=given.option if episode.valid and not given.abstained else None,
                answer=given.answer,
                abstained=given.abstained and episode.valid,
                valid=episode.valid,
                citations=given.citations,
                steps=given.steps,
                replies=tuple(decision.reply.text for decision in episode.decisions),
                usage=given.usage,
                confidence=given.confidence,
                check=given.check,
            )

        return memory.version_id, answer

    async def _uniform(self, item: Item, media: Media, subtitles: Transcript | None) -> tuple[str, Answerer]:
        view = await uniform_view(self._services.frames, media, subtitles, self._settings.sampling.long_edge)
        source = content_id(media.id, subtitles)
        return source, lambda question, seed: answer_from_view(self._services.policy, view, question)

    async def _ask(self, system: System, source: str, answerer: Answerer, task: tuple[int, Item]) -> None:
        seed, item = task
        key = content_id(source, item.question)
        trace = self._journal.find(item.id, system, seed, key)
        if trace is None:
            try:
                async with self._answering:
                    trace = await self._retrying(lambda: answerer(item.question, seed))
            except VideoEvolveError as error:
                self._fail([item], [system], [seed], error)
                return
            self._unreachable = 0
            trace = self._journal.add(replace(trace, id=item.id, system=system, seed=seed, key=key))
        self._done(trace)

    def _fail(
        self, items: Sequence[Item], systems: Sequence[System], seeds: Sequence[int], error: VideoEvolveError
    ) -> None:
        self._unreachable += isinstance(error, Unavailable)
        if isinstance(error, FATAL) or self._unreachable >= OUTAGE:
            raise error
        for item, system, seed in product(items, systems, seeds):
            self._done(self._journal.add(Trace(item.id, system, seed, error=str(error))))

    def _done(self, trace: Trace) -> None:
        self.traces[trace.system, trace.seed, trace.id] = trace
        self._on_progress(len(self.traces), self._wanted, "")

    async def _retrying(self, work: Callable[[], Awaitable[T]]) -> T:
        """Runs the work, and again after a technical failure. Wrong answers, abstentions and invalid endings stand."""
        async for attempt in AsyncRetrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(self._protocol.attempts),
            wait=wait_exponential(multiplier=0.1, exp_base=10, max=30),
            reraise=True,
        ):
            with attempt:
                result = await work()
        return result


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, TechnicalError) and not isinstance(error, (*FATAL, ContextOverflow))
