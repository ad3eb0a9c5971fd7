"""Cold start: for each stage, collect, filter and train, from the checkpoint of the stage before."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from videoevolve.core.codec import content_id
from videoevolve.core.errors import Conflict, InputError, TooLarge
from videoevolve.engines import open_engine
from videoevolve.engines.template import Template
from videoevolve.evaluation.items import Item
from videoevolve.evaluation.questions import read_questions
from videoevolve.settings import ModelSettings, Settings
from videoevolve.trainer.bases import build_bases
from videoevolve.trainer.coldstart.collect import Collection, Demonstrator, guided_teacher, read_chats, served_teacher
from videoevolve.trainer.coldstart.filters import TrajectoryReview, strict_pool
from videoevolve.trainer.coldstart.imitation import chat_row, has_progress, imitate, work_folder
from videoevolve.trainer.config import Stage, TrainConfig
from videoevolve.trainer.pools import read_videos, require_files, split
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.run import claimed
from videoevolve.trainer.state import read_json, write_json
from videoevolve.wiring import exclusive, wire

ID_PREFIX = re.compile(r"^(ytb|v)_")
"""LLaVA-Video and ActivityNet put these before a YouTube id, which the benchmarks use bare."""

Samples = list[tuple[str, int]]
"""The decisions to train on, each as its trajectory's name and its turn."""


@dataclass(frozen=True, slots=True)
class StageSummary:
    stage: str
    checkpoint: str
    videos: int
    trajectories: int
    decisions: int
    dropped: dict[str, int]
    recipe: str
    """An id of the stage's inputs, which changes with the model, the teacher and the stage's settings."""


async def cold_start(config: TrainConfig, tracker: Tracker, teacher: Demonstrator | None = None) -> list[StageSummary]:
    """Runs the cold start's stages in order, except those whose checkpoint exists."""
    stages, videos = config.coldstart.active, read_stages(config)
    teacher = teacher or (served_teacher if config.coldstart.teacher else guided_teacher)
    summaries = []
    with claimed(config.coldstart_folder):
        for index, stage in enumerate(stages):
            folder = config.stage_folder(index)
            model = str(config.stage_folder(index - 1)) if index else config.untrained_model("retrieval")
            if not folder.is_dir():
                await _run_stage(config, stage, videos[index], teacher, model, folder, tracker)
            summaries.append(read_json(folder.with_suffix(".json"), StageSummary))
            if summaries[-1].recipe != _recipe(config, stage, model):
                raise Conflict(f"{folder} was trained with other settings; delete it, or set another coldstart.out")
    return summaries


def read_stages(config: TrainConfig) -> list[list[list[Item]]]:
    """Each stage's videos with their questions. Open questions need a teacher model, which also grades the answers."""
    if not config.coldstart.active:
        raise InputError("the config has no coldstart.stages")
    videos = [read_videos(stage, open_ended=bool(config.coldstart.teacher)) for stage in config.coldstart.active]
    require_files([items for stage in videos for items in stage])
    check_overlap(config, {items[0].video.stem for stage in videos for items in stage})
    return videos


def check_start(config: TrainConfig) -> None:
    """Checks that the cold start is finished, and used none of this run's held-out videos.

    Several runs may share one cold start, each with a probe and a test of its own.
    """
    taught: set[str] = set()
    for folder in map(config.stage_folder, range(len(config.coldstart.active))):
        if not folder.is_dir():
            raise InputError(f"{folder} is missing: run `videoevolve coldstart` first")
        taught |= read_json(folder.with_suffix(".videos.json"), set[str])
    if taught:
        check_overlap(config, taught)


def _recipe(config: TrainConfig, stage: Stage, model: str) -> str:
    teacher = config.coldstart.teacher.name if config.coldstart.teacher else ""
    # A stage that was finished before `draw_one` existed keeps its id.
    ignored = {"save_every"} if stage.draw_one else {"save_every", "draw_one"}
    return content_id(model, teacher, stage.model_dump(mode="json", exclude=ignored))


def check_overlap(config: TrainConfig, taught: set[str]) -> None:
    """Checks that no video of the cold start is also held out.

    Videos are compared by their files' names, so those of the evaluation sets need not be at hand.
    """
    pools = split(config.data, config.seed)
    held = {items[0].video.stem for name, pool in pools.items() if name != "train" for items in pool}
    for source in config.coldstart.held_out:  # a publisher's faulty row must not stop this
        held |= {item.video.stem for item in read_questions(source.questions, source.benchmark, source.videos).items}
    if shared := {name for name in taught if name in held or ID_PREFIX.sub("", name) in held}:
        raise InputError(f"{len(shared)} cold-start videos are also in an evaluation set, such as {min(shared)}")


async def _run_stage(
    config: TrainConfig,
    stage: Stage,
    videos: Sequence[Sequence[Item]],
    teacher: Demonstrator,
    model: str,
    folder: Path,
    tracker: Tracker,
) -> None:
    """Training that has begun goes on with its own samples.

    Collecting again could give others, since a Base with gaps and a question that the teacher refused are tried anew.
    """
    source = content_id(teacher.__name__, teaching_settings(config, stage).models.retrieval.name)[:8]
    saved, chosen = config.coldstart_folder / f"trajectories-{source}", work_folder(folder) / "samples.json"
    begun = has_progress(folder) and chosen.exists()
    if begun and read_json(folder.with_suffix(".json"), StageSummary).recipe == _recipe(config, stage, model):
        samples = read_json(chosen, Samples)
    else:
        samples = await _collect_samples(config, stage, videos, teacher, model, folder, saved, tracker)
        write_json(chosen, samples)
    await imitate(config, stage, model, samples, lambda at: read_chats(saved, at[0])[at[1]], folder, tracker)


async def _collect_samples(
    config: TrainConfig,
    stage: Stage,
    videos: Sequence[Sequence[Item]],
    teacher: Demonstrator,
    model: str,
    folder: Path,
    saved: Path,
    tracker: Tracker,
) -> Samples:
    """Has the teacher's trajectories played into `saved`, filters them, and writes the stage's summary."""
    settings = teaching_settings(config, stage)
    student = open_engine(ModelSettings(name=config.untrained_model("retrieval")))
    card = await student.describe()
    card = replace(card, context=min(card.context, stage.context))
    await student.close()
    with exclusive(settings):
        async with wire(settings) as wiring:
            subjects = await build_bases(wiring, videos, config.data.subtitles, tracker, skip_unusable=True)
            collection = Collection(wiring.services, settings, stage, card, teacher, saved)
            verdicts = await tracker.map(f"{stage.name} teacher", collection.collect, subjects, config.concurrency)
    template = Template(model)

    def measured(verdict: TrajectoryReview) -> TrajectoryReview:
        try:
            for chat in () if verdict.flaw else read_chats(saved, verdict.name):
                chat_row(template, chat, stage.context)
        except TooLarge:
            return replace(verdict, flaw="longer than the stage's context")
        return verdict

    played = [verdict for video in verdicts for verdict in video]
    played = await tracker.map("length check", lambda verdict: asyncio.to_thread(measured, verdict), played, 2)
    kept, dropped = strict_pool(played, config.coldstart.jaccard)
    if not kept:
        raise InputError(f"stage {stage.name}: no teacher trajectory passed the filters ({dropped})")
    samples = [(verdict.name, turn) for verdict in kept for turn in range(len(verdict.path) + 1)]
    counts = len({one.video_id for one in kept}), len(kept), len(samples)
    summary = StageSummary(stage.name, str(folder), *counts, dropped, _recipe(config, stage, model))
    write_json(folder.with_suffix(".json"), summary)
    write_json(folder.with_suffix(".videos.json"), [items[0].video.stem for items in videos])
    return samples


def teaching_settings(config: TrainConfig, stage: Stage) -> Settings:
    """Settings in which the teacher takes the retrieval policy's place, and is called from this process."""
    settings = config.base_settings()
    if not (teacher := config.coldstart.teacher):
        return settings
    if not teacher.url and teacher.name == settings.models.writer.name:
        teacher = settings.models.writer
    elif teacher.url == settings.model_url and not teacher.api_key:
        teacher = teacher.model_copy(update={"api_key": settings.model_api_key})
    # The agent loop plans for its model's context, and the student's must hold what the teacher's did.
    teacher = teacher.model_copy(update={"context": min(teacher.context or stage.context, stage.context)})
    models = settings.models.model_copy(update={"retrieval": teacher})
    return settings.model_copy(
        update={"models": models, "services": settings.services.model_copy(update={"policy": ""})}
    )
