"""Plays one rollout: a group of candidate Deltas or of retrieval episodes, each scored as it ends (3.4, A.4)."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import product

from videoevolve.core import rewards
from videoevolve.core.codec import content_id
from videoevolve.core.concurrency import map_bounded
from videoevolve.core.construction.augment import augment
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.errors import Conflict, InputError
from videoevolve.core.generation import Decision, Decoding, Role
from videoevolve.core.memory.versions import Memory, load_memory
from videoevolve.core.ports import Services
from videoevolve.core.ports.rollouts import Rollout, Task, Trajectory, Turn
from videoevolve.core.retrieval.answers import Episode
from videoevolve.core.retrieval.strict import answer_strictly

CANDIDATE_TTL = 3600.0
"""How many seconds a candidate memory stays in the store."""
CONCURRENCY = 32
REMEMBERED_SCORES = 20_000

Scores = OrderedDict[str, tuple[bool, ...]]
"""A cache of which tasks a memory gets right, keyed by a hash of everything that decides that."""


class RolloutGroup:
    """Plays the episodes of one rollout, and hands each finished trajectory to `emit`."""

    def __init__(
        self, services: Services, rollout: Rollout, scores: Scores, emit: Callable[[Trajectory], None]
    ) -> None:
        self._services = services
        self._rollout = rollout
        # Unpinned weights may change between jobs, so then scores are shared only inside this one.
        self._scores = scores if rollout.retrieval_version else Scores()
        self._emit = emit
        self._scoring: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def play(self) -> None:
        """Plays every episode. A technical failure is raised, and stops the others."""
        rollout, store = self._rollout, self._services.store
        if rollout.kind == "construction":
            reference = await load_memory(store, await store.get_version(rollout.version_id))
            await map_bounded(lambda seed: self._construct(reference, seed), rollout.seeds, CONCURRENCY)
            return
        tasks = rollout.tasks
        if rollout.kind == "probe":
            tasks = tuple(_asked(task, memory_only) for task in tasks for memory_only in (True, False))
        await map_bounded(lambda pair: self._retrieve(*pair), product(tasks, rollout.seeds), CONCURRENCY)

    async def _construct(self, reference: Memory, seed: int) -> None:
        """Has the Controller build one Delta, and rewards it by how it changes the answers to the tasks."""
        rollout = self._rollout
        decoding = Decoding(rollout.temperature, seed, rollout.want_tokens)
        built = await augment(self._services, reference.base, rollout.augment, decoding, corrections=False)
        turns, images = self._turns("controller", built.decisions)
        memory = Memory(reference.base, built.delta)
        cost = rewards.construction_cost(built.frames, built.frame_budget, built.tokens, rollout.augment.token_budget)

        async def index() -> str:
            return (await index_memory(self._services, memory, ttl=CANDIDATE_TTL)).id

        async def published() -> str:
            return rollout.version_id

        unscored = Trajectory(seed, rollout.version_id, built.valid, 0.0, 0.0, cost, False, built.frames)
        if rollout.tasks:
            scorings = [(reference, published), (memory, index)]
            old, new = await map_bounded(lambda scoring: self._score(*scoring), scorings, 2)
            reward = rewards.construction_reward(
                new, old, built.valid, rollout.regression_penalty, rollout.invalid_penalty
            )
            eligible = built.valid and sum(new) >= sum(old) and reward >= 0
            trajectory = replace(unscored, accuracy=sum(new) / len(new), reward=reward, eligible=eligible)
        else:
            trajectory = replace(unscored, version_id=await index())
        self._emit(replace(trajectory, turns=turns, images=images))

    async def _score(self, memory: Memory, version: Callable[[], Awaitable[str]]) -> tuple[bool, ...]:
        """Which tasks the retrieval policy gets right from a memory alone. `version` indexes it, if it must be asked.

        The scorer has one seed and reads only records, so memories with equal records are scored only once.
        """
        rollout, scores = self._rollout, self._scores
        decoding = Decoding(rollout.scorer_temperature, rollout.scorer_seed)
        records = memory.delta.records if memory.delta else ()
        scorer = (rollout.retrieval_version, rollout.retrieval, decoding)
        key = content_id(memory.base.id, records, rollout.tasks, scorer)

        async def right(task: Task) -> bool:
            episode = await self._answer(version_id, _asked(task, memory_only=True), decoding)
            return episode.answer.option in task.answers

        async with self._scoring[key]:
            if key not in scores:
                version_id = await version()
                scores[key] = tuple(await map_bounded(right, rollout.tasks, CONCURRENCY))
                if len(scores) > REMEMBERED_SCORES:
                    scores.popitem(last=False)
            return scores[key]

    async def _retrieve(self, task: Task, seed: int) -> None:
        """Has the retrieval policy answer one task, and rewards it."""
        rollout, options = self._rollout, self._rollout.retrieval
        episode = await self._answer(rollout.version_id, task, Decoding(rollout.temperature, seed, rollout.want_tokens))
        correct, usage = episode.answer.option in task.answers, episode.answer.usage
        turns, images = self._turns("retrieval", episode.decisions)
        self._emit(
            Trajectory(
                seed=seed,
                version_id=rollout.version_id,
                valid=episode.valid,
                accuracy=float(correct),
                reward=rewards.retrieval_reward(correct, episode.valid, rollout.invalid_penalty),
                cost=rewards.retrieval_cost(
                    usage.tool_calls, options.slots, usage.raw_frames, options.frames_per_question
                ),
                eligible=correct and episode.valid,
                frames=usage.raw_frames,
                task_id=task.id,
                memory_only=task.question.memory_only,
                turns=turns,
                images=images,
            )
        )

    async def _answer(self, version_id: str, task: Task, decoding: Decoding) -> Episode:
        episode = await answer_strictly(self._services, version_id, task.question, self._rollout.retrieval, decoding)
        _check_version("retrieval", episode.decisions, self._rollout.retrieval_version)
        return episode

    def _turns(self, role: Role, decisions: Sequence[Decision]) -> tuple[tuple[Turn, ...], tuple[bytes, ...]]:
        """The decisions as training turns, and their pictures.

        Each picture is listed once, however many prompts hold it.
        """
        if role == "controller":
            _check_version(role, decisions, self._rollout.controller_version)
        if not self._rollout.want_tokens:
            return (), ()
        places: dict[bytes, int] = {}
        turns = []
        for decision in decisions:
            if (reply := decision.reply).tokens is None:
                raise InputError(f"the {role} model's engine gives no token ids; RL needs transformers or vLLM")
            jpegs = [part.jpeg for message in decision.messages for part in message.parts if part.jpeg]
            images = tuple(places.setdefault(jpeg, len(places)) for jpeg in jpegs)
            turns.append(Turn(reply.text, reply.tokens, reply.weight_version, images))
        return tuple(turns), tuple(places)


def _asked(task: Task, memory_only: bool) -> Task:
    return replace(task, question=replace(task.question, memory_only=memory_only))


def _check_version(role: Role, decisions: Sequence[Decision], wanted: str | None) -> None:
    """Raises Conflict if any reply came from other weights than those wanted."""
    for decision in decisions:
        if wanted is not None and (got := decision.reply.weight_version) != wanted:
            raise Conflict(f"the {role} policy replied with weights {got!r}, not {wanted!r}; the group is refused")
