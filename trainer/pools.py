"""The question pools of a run (A.3): a seeded split by video into training and probe, and the test sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from videoevolve.core.errors import InputError
from videoevolve.core.ports.rollouts import Task
from videoevolve.evaluation.items import Item
from videoevolve.evaluation.questions import read_questions
from videoevolve.trainer.config import Data, QuestionSource

UNLABELLED = "unlabelled"


@dataclass(frozen=True, slots=True)
class Subject:
    """A training video with its Base and its questions. `capabilities` has a label for each task."""

    video_id: str
    name: str
    base_version: str
    tasks: tuple[Task, ...]
    capabilities: tuple[str, ...]


Pools = dict[str, tuple[Subject, ...]]
"""The videos of each pool, by its name: `train`, `probe`, and where they are set `test` and each control."""


def read_videos(source: QuestionSource, drop: Sequence[str] = (), open_ended: bool = False) -> list[list[Item]]:
    """Each video's questions, in order of the videos' paths. A faulty row stops everything, before any work.

    With `open_ended`, a question may have accepted answers in place of options.
    """
    found = read_questions(source.questions, source.benchmark, source.videos)
    if found.faults:
        more = f" (and {len(found.faults) - 1} more faulty rows)" if len(found.faults) > 1 else ""
        raise InputError(found.faults[0].message + more)
    videos: dict[Path, list[Item]] = {}
    for item in found.items:
        if not (item.answers or (open_ended and item.short_answers)):
            raise InputError(f"{source.questions}: question {item.id} has no right option, which a reward needs")
        if set(item.capabilities).isdisjoint(drop):
            videos.setdefault(item.video, []).append(item)
    return [videos[path] for path in sorted(videos)]


def split(data: Data, seed: int) -> dict[str, list[list[Item]]]:
    """The videos of every pool."""
    videos = read_videos(data, data.drop_capabilities)
    if data.questions_per_video:
        videos = [items for items in videos if len(items) == data.questions_per_video]
    wanted = data.train_videos + data.probe_videos
    if len(videos) < wanted:
        raise InputError(
            f"{data.questions}: {len(videos)} videos have all their questions left, and data.train_videos "
            f"and data.probe_videos ask for {wanted}"
        )
    Random(seed).shuffle(videos)
    pools = {"train": videos[data.probe_videos : wanted], "probe": videos[: data.probe_videos]}
    if reserved := {"train", "probe", "test"} & data.controls.keys():
        raise InputError(f"a control cannot be named {min(reserved)!r}")
    sources = ({"test": data.test} if data.test else {}) | data.controls
    pools |= {name: read_videos(source) for name, source in sources.items()}
    require_files([items for pool in pools.values() for items in pool])
    return pools


def require_files(videos: Sequence[Sequence[Item]]) -> None:
    if missing := [items[0].video for items in videos if not items[0].video.is_file()]:
        raise InputError(f"{len(missing)} videos are missing, such as {missing[0]}")


def subject(items: Sequence[Item], video_id: str, base_version: str) -> Subject:
    return Subject(
        video_id,
        items[0].video.name,
        base_version,
        tuple(Task(item.id, item.question, item.answers or item.short_answers) for item in items),
        tuple(item.capabilities[0] if item.capabilities else UNLABELLED for item in items),
    )


def check_apart(pools: Pools) -> None:
    """Refuses pools that share a video. Ids come from the bytes, so it also finds one video under two names."""
    seen: dict[str, str] = {}
    for name, subjects in pools.items():
        for video in subjects:
            if video.video_id in seen:
                raise InputError(f"{video.name} of the {name} pool is the same video as {seen[video.video_id]}")
            if name in ("train", "probe"):
                seen[video.video_id] = f"{video.name} of the {name} pool"
