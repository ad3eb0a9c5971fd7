"""Teacher trajectories for one stage, each saved as it ends so that collection resumes."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random

import msgspec

from videoevolve.core.codec import content_id
from videoevolve.core.concurrency import map_bounded
from videoevolve.core.construction.augment import augment
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.errors import BadReply, ContextOverflow, Damaged, TooLarge
from videoevolve.core.generation import Message, ModelCard
from videoevolve.core.memory.versions import Memory, load_memory
from videoevolve.core.ports import Services
from videoevolve.core.ports.rollouts import Task
from videoevolve.core.retrieval.answers import Episode, Question
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.core.retrieval.strict import answer_strictly
from videoevolve.core.retrieval.teaching import demonstrate, replaying
from videoevolve.services.rollouts.groups import CANDIDATE_TTL
from videoevolve.settings import Settings
from videoevolve.trainer.coldstart.filters import Chat, TrajectoryReview, judge
from videoevolve.trainer.coldstart.grading import is_right
from videoevolve.trainer.config import Stage
from videoevolve.trainer.pools import Subject
from videoevolve.trainer.state import read_json, write_json

Demonstrator = Callable[[Services, str, Question, RetrievalOptions, ModelCard], Awaitable[Episode]]
"""Plays one question on one memory version in the format of a student with this card. It is told no answer."""

PASSED_OVER: dict[type[Exception], str] = {
    ContextOverflow: "too long for the teacher",
    TooLarge: "too long for the teacher",
    BadReply: "refused by the teacher's server",
    Damaged: "damaged video",
}
"""Failures that no retry would mend. They drop one question, with this reason, and do not stop the rest."""


async def served_teacher(
    services: Services, version_id: str, question: Question, options: RetrievalOptions, _: ModelCard
) -> Episode:
    return await answer_strictly(services, version_id, question, replace(options, policy="agent"))


async def guided_teacher(
    services: Services, version_id: str, question: Question, options: RetrievalOptions, card: ModelCard
) -> Episode:
    """The guided policy answers, and its calls are then made again as the agent would write them."""
    guided = await answer_question(services, version_id, question, replace(options, policy="guided"))
    return await demonstrate(services, version_id, question, options, card, replaying(guided.answer))


class Collection:
    def __init__(
        self, services: Services, settings: Settings, stage: Stage, card: ModelCard, teacher: Demonstrator, folder: Path
    ) -> None:
        self._services, self._settings, self._stage = services, settings, stage
        self._card, self._teacher, self._folder = card, teacher, folder

    async def collect(self, video: Subject) -> list[TrajectoryReview]:
        verdicts = []
        store, modes = self._services.store, (False, True) if self._stage.memory_only else (False,)
        base = (await load_memory(store, await store.get_version(video.base_version))).base
        draws, strategies = Random(f"conditions {video.video_id}"), self._stage.strategies
        for strategy in (draws.choice(strategies),) if self._stage.draw_one else strategies:
            budget = self._stage.frame_budget or self._settings.augment.frame_budget
            options = replace(self._settings.augment, strategy=strategy, frame_budget=budget)
            memory = Memory(base, (await augment(self._services, base, options)).delta)
            version = await index_memory(self._services, memory, ttl=CANDIDATE_TTL)
            if self._stage.draw_one:
                jobs = [(version.id, task, draws.choice(modes)) for task in video.tasks]
            else:
                jobs = [(version.id, task, mode) for task, mode in product(video.tasks, modes)]
            # Of near-duplicates the first is kept, so a fixed order would leave one mode with only its odd cases.
            Random(video.video_id).shuffle(jobs)
            verdicts += await map_bounded(lambda job: self._demonstrate(*job), jobs, 8)
        return verdicts

    async def _demonstrate(self, version_id: str, task: Task, memory_only: bool) -> TrajectoryReview:
        question = replace(task.question, memory_only=memory_only)
        options = replace(self._settings.retrieval, extended_tools=False, abstain_early=False)
        name = content_id(version_id, question, task.answers, options, self._card)
        path = self._folder / f"{name}.json"
        if not path.exists():
            try:
                episode = await self._teacher(self._services, version_id, question, options, self._card)
                right = await is_right(self._services.policy, task, episode.answer)
            except tuple(PASSED_OVER) as error:
                flaw = next(flaw for kind, flaw in PASSED_OVER.items() if isinstance(error, kind))
                return TrajectoryReview(name, "", question.text, (), flaw)
            # Each decision repeats the history, pictures and all, so a message is stored once.
            places: dict[Message, int] = {}
            said = [(*one.messages, Message.of("assistant", one.reply.text)) for one in episode.decisions]
            chats = [[places.setdefault(_compact(message), len(places)) for message in chat] for chat in said]
            self._folder.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".msgpack").write_bytes(msgspec.msgpack.encode((list(places), chats)))
            write_json(path, judge(name, task, episode, right))
        return read_json(path, TrajectoryReview)


def read_chats(folder: Path, name: str) -> Sequence[Chat]:
    """The decisions of a trajectory that a `Collection` saved in `folder`."""
    shared, chats = msgspec.msgpack.decode(
        (folder / f"{name}.msgpack").read_bytes(), type=tuple[list[Message], list[list[int]]]
    )
    return [tuple(shared[index] for index in chat) for chat in chats]


def _compact(message: Message) -> Message:
    """The reply as the student must write it. A served teacher may put spaces where the grammar allows none."""
    if message.role == "assistant":
        with suppress(msgspec.DecodeError):
            return Message.of("assistant", msgspec.json.format(message.parts[0].text, indent=-1))
    return message
