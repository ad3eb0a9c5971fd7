"""Which teacher trajectories are learned from (A.3)."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from videoevolve.core.generation import Message
from videoevolve.core.ports.rollouts import Task
from videoevolve.core.retrieval.answers import Episode


@dataclass(frozen=True, slots=True)
class TrajectoryReview:
    """What the filters need of a trajectory. `flaw` keeps it out of the strict pool; `path` is the tools it called."""

    name: str
    video_id: str
    question: str
    path: tuple[str, ...]
    flaw: str | None


Chat = tuple[Message, ...]
"""One decision: its history, and last the reply that is supervised."""


def judge(name: str, task: Task, episode: Episode, right: bool) -> TrajectoryReview:
    """Reviews a trajectory. Its `flaw` is the first that it has, or None."""
    answer = episode.answer
    path = tuple(step.call.tool for step in answer.steps if step.call)
    flaws = {
        "wrong answer": not right,
        "no tool call": not path,
        "invalid action": not episode.valid or not all(decision.valid for decision in episode.decisions),
        "no citation": not answer.citations,
    }
    return TrajectoryReview(name, answer.video_id, task.question.text, path, next(filter(flaws.get, flaws), None))


def strict_pool(
    verdicts: Iterable[TrajectoryReview], jaccard: float = 0.8
) -> tuple[list[TrajectoryReview], dict[str, int]]:
    """The trajectories without flaws or near-duplicates, and how many were dropped for each reason.

    A near-duplicate has the same video and tool calls as an earlier one, and nearly the same words in its question.
    """
    kept: list[TrajectoryReview] = []
    dropped: Counter[str] = Counter()
    asked: dict[tuple[str, tuple[str, ...]], list[set[str]]] = {}
    for verdict in verdicts:
        words = set(re.findall(r"\w+", verdict.question.casefold()))
        earlier = asked.setdefault((verdict.video_id, verdict.path), [])
        if verdict.flaw:
            dropped[verdict.flaw] += 1
        elif any(len(words & other) / max(len(words | other), 1) >= jaccard for other in earlier):
            dropped["near-duplicate"] += 1
        else:
            earlier.append(words)
            kept.append(verdict)
    return kept, dict(dropped)
