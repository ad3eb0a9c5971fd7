"""Puts questions to single videos on behalf of one question to the library, and keeps one trace of it all."""

import time
from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.answering.guided import quote_topic
from videoevolve.core.answering.library.videos import LibraryVideo
from videoevolve.core.answering.options import AnsweringOptions
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.answers import Answer, Citation, Question, Step, Usage
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.core.retrieval.episode_state import EpisodeState, OnStep
from videoevolve.core.retrieval.evidence import ToolCall
from videoevolve.core.retrieval.options import RetrievalOptions


class VideoAsker:
    """Each video's episode has the whole budget of slots and frames, and `usage` is their sum."""

    def __init__(
        self, services: Services, options: RetrievalOptions, answering: AnsweringOptions, on_step: OnStep | None
    ) -> None:
        self.services, self.options, self.answering = services, options, answering
        self._on_step = on_step
        self._steps: list[Step] = []
        self._usage = Usage()
        self._episodes = 0
        self._began = time.monotonic()

    async def ask(self, video: LibraryVideo, question: Question) -> Answer:
        """The configured policy's answer from one video."""
        prefix, on_step = self._begin(video)
        episode = await answer_question(
            self.services, video.version_id, question, self.options, on_step=on_step, answering=self.answering
        )
        return self._end(video, prefix, episode.answer)

    async def quote(self, video: LibraryVideo, topic: str) -> Answer:
        """What one video says on a topic, in its own words."""
        prefix, on_step = self._begin(video)
        overview = await self.services.tools.overview(video.version_id)
        state = EpisodeState(self.services.tools, overview, Question(topic), self.options, on_step)
        return self._end(video, prefix, (await quote_topic(self.services, state, self.answering)).answer)

    def note_search(self, call: ToolCall, summary: str) -> None:
        """Adds a step for a search over many videos."""
        self.charge(Usage(tool_calls=1))
        self._add(Step(0, call, summary))

    def charge(self, usage: Usage) -> None:
        self._usage += usage

    def answer(self, text: str, citations: Sequence[Citation], confidence: float, abstained: bool = False) -> Answer:
        """A finished answer that belongs to no single video."""
        given = Answer(text, None, abstained, self.options.policy, tuple(citations), (), Usage(), "", "")
        return self.finish(replace(given, confidence=round(confidence, 3)))

    def finish(self, answer: Answer) -> Answer:
        """The answer with the steps and the usage of all that was done for it."""
        usage = replace(self._usage, seconds=round(time.monotonic() - self._began, 3))
        return replace(answer, steps=tuple(self._steps), usage=usage)

    def _begin(self, video: LibraryVideo) -> tuple[str, OnStep]:
        """Every episode numbers its evidence from `ev_1`, so the ids of those after the first get a prefix."""
        self._episodes += 1
        prefix = f"v{self._episodes}_" if self._episodes > 1 else ""
        label = f"{video.name}: " if self._steps else ""

        def on_step(step: Step) -> None:
            self._add(replace(step, summary=label + step.summary, evidence=tuple(prefix + it for it in step.evidence)))

        return prefix, on_step

    def _end(self, video: LibraryVideo, prefix: str, answer: Answer) -> Answer:
        self.charge(answer.usage)
        cited = (replace(each, id=prefix + each.id, video_name=video.name) for each in answer.citations)
        return replace(answer, citations=tuple(cited))

    def _add(self, step: Step) -> None:
        self._steps.append(replace(step, index=len(self._steps) + 1))
        if self._on_step:
            self._on_step(self._steps[-1])
